package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Deleting is a write too, so a folder must keep room for it. It does so in two ways.
//
// A reserve file holds room on the disk, and is given up when a write fails. And
// the folder makes its own checkpoints, since SQLite hides a failed one, and would
// let the write-ahead log take all the room that is left. From either failure on,
// no mail is taken until the log is folded in and the reserve is whole again.
const (
	reserveFile = "sentproof.reserve"
	// The log is folded in at a quarter of the database's size, within these bounds.
	minLogBytes = 128 << 10
	maxLogBytes = 4 << 20
	// commitOverhead is what a commit writes to the log beside its records, and rowOverhead for each changed row, roughly.
	commitOverhead = 20 << 10
	rowOverhead    = 1 << 10
	// shrinkPages is how many free pages one commit gives back on a full disk.
	shrinkPages = 32
)

// space is what a folder knows of the room on its disk. Only the writer uses it.
type space struct {
	// full is why no mail is taken, or nil.
	full error
	// isFull says the same to the text index.
	isFull atomic.Bool
	// logged is roughly what was written since the last checkpoint, and logLimit when the next is due.
	logged, logLimit int64
	reserved         int64
	// refused is the size of the last write that failed for want of room.
	refused int64
}

func (f *folder) setFull(err error) {
	f.space.full = err
	f.space.isFull.Store(err != nil)
}

func (f *folder) commit(ch *change) error {
	var added int64
	for _, r := range ch.put {
		added += r.weight()
	}
	for _, e := range ch.ledger {
		added += int64(len(e.value))
	}
	written := commitOverhead + added + int64(len(ch.filter)+rowOverhead*(len(ch.remove)+len(ch.marked)))
	if added > 0 {
		if err := f.ready(); err != nil {
			return err
		}
		if err := f.reserveFor(added); err != nil {
			return err
		}
	} else if f.space.full != nil {
		f.releaseReserve()
	}
	write := func() error { return f.explain(f.transact(func() error { return f.writeRows(ch) })) }
	err := write()
	if errors.Is(err, ErrFull) {
		f.setFull(err)
		f.space.refused = min(added, maxLogBytes)
		f.releaseReserve()
		_ = f.checkpoint("TRUNCATE") // the log may hold the failed write
		if added == 0 {
			err = write()
		}
	}
	if err != nil {
		return err
	}
	// The change is safe in the log, whatever happens to it from here on.
	f.space.logged += written
	emptied := len(ch.remove) > 0 && ch.count[kindMessage] == 0
	if f.space.full != nil || emptied {
		f.setFull(f.giveBack())
	} else if f.space.logged >= f.space.logLimit {
		f.setFull(f.foldLog("PASSIVE"))
	}
	return nil
}

// ready looks for room again if there was none.
func (f *folder) ready() error {
	if f.space.full != nil {
		f.setFull(f.makeRoom())
	}
	return f.space.full
}

// giveBack shrinks the database. A folder that was full stays so until it is asked again.
func (f *folder) giveBack() error { return cmp.Or(f.shrink(), f.foldLog("TRUNCATE"), f.space.full) }

// makeRoom returns nil if the folder can take mail and still delete it.
func (f *folder) makeRoom() error {
	if err := f.foldLog("TRUNCATE"); err != nil {
		f.releaseReserve()
		if err = cmp.Or(f.shrink(), f.foldLog("TRUNCATE")); err != nil {
			return err
		}
	}
	if err := f.reserveFor(0); err != nil {
		if err = cmp.Or(f.shrink(), f.foldLog("TRUNCATE"), f.reserveFor(0)); err != nil {
			return err
		}
	}
	return f.probe()
}

// probe makes a write like the one that was refused, and undoes it.
func (f *folder) probe() error {
	if f.space.refused == 0 {
		return nil
	}
	err := f.transact(func() error {
		_, err := f.writer.Exec("INSERT INTO contents VALUES (0, '', randomblob(?)); DELETE FROM contents WHERE cursor = 0",
			min(f.space.refused, 2*f.space.logLimit))
		return err
	})
	if err = cmp.Or(f.explain(err), f.foldLog("TRUNCATE")); err == nil {
		f.space.refused = 0
	}
	return err
}

// shrink gives the database's free pages back to the disk, if its file allows that.
func (f *folder) shrink() error {
	for pages, before := shrinkPages, -1; ; {
		var free int
		if err := f.writer.QueryRow("PRAGMA freelist_count").Scan(&free); err != nil || free == 0 || free == before {
			return f.explain(err)
		}
		if before = free; f.space.full == nil {
			pages = free
		}
		if err := f.vacuum(pages); err != nil {
			return f.explain(err)
		}
		// It may fail until the database has shrunk to the size of its file.
		_ = f.checkpoint("TRUNCATE")
	}
}

// vacuum reads its statement to the end, since SQLite frees one page for each row.
func (f *folder) vacuum(pages int) error {
	rows, err := f.writer.Query(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", pages))
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more; {
		more = rows.Next()
	}
	return rows.Err()
}

func (f *folder) checkpoint(mode string) error {
	_, err := f.writer.Exec("PRAGMA wal_checkpoint(" + mode + ")")
	return err
}

// foldLog makes a checkpoint, and works out when the next is due.
func (f *folder) foldLog(mode string) error {
	var size int64
	err := cmp.Or(f.checkpoint(mode), f.writer.QueryRow("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").Scan(&size))
	f.space.logged, f.space.logLimit = 0, min(max(size/4, minLogBytes), maxLogBytes)
	return f.explain(err)
}

// reserveFor grows the reserve until it covers a checkpoint that follows a write of this size.
func (f *folder) reserveFor(write int64) error {
	want := 2*f.space.logLimit + write
	if f.space.reserved >= want {
		return nil
	}
	want += f.space.logLimit / 2 // so that it grows seldom
	file, err := os.OpenFile(filepath.Join(f.dir, reserveFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		// Zeros would take no room on a disk that compresses.
		_, err = io.CopyN(file, rand.Reader, want-f.space.reserved)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		f.releaseReserve()
		f.setFull(f.explain(fmt.Errorf("%w: %w", ErrFull, err)))
		f.space.refused = write
		return f.space.full
	}
	f.space.reserved = want
	return nil
}

func (f *folder) releaseReserve() {
	_ = os.Remove(filepath.Join(f.dir, reserveFile)) // there may be none
	f.space.reserved = 0
}
