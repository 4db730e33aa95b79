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
// A reserve file holds room on the disk, and is given up for a deletion. And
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
	// shrinkPages is how many free pages one commit gives back, and fullShrinkPages how many on a full disk.
	shrinkPages     = 256
	fullShrinkPages = 32
	// A folder that was full takes mail again once it has room for headroom bytes, and for as many more of the write that failed.
	headroom = 256 << 10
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
	err := f.try(ch, added)
	if errors.Is(err, ErrFull) && f.space.full == nil {
		// Folding the log in may be enough. If it is not, a deletion has the reserve's room.
		f.setFull(err)
		f.space.refused = added
		if err = f.try(ch, added); errors.Is(err, ErrFull) {
			f.setFull(err)
		}
	}
	// A change that was committed is safe in the log, whatever happens from here on.
	f.space.logged += written
	switch emptied := len(ch.remove) > 0 && ch.count[kindMessage] == 0; {
	case f.space.full != nil && added == 0:
		f.setFull(f.makeRoom())
	case err != nil:
	case emptied:
		f.setFull(cmp.Or(f.shrink(), f.foldLog("TRUNCATE")))
	case f.space.logged >= f.space.logLimit:
		f.setFull(f.foldLog("PASSIVE"))
	}
	return err
}

func (f *folder) try(ch *change, added int64) error {
	if added > 0 {
		if err := f.ready(); err != nil {
			return err
		}
		if err := f.reserveFor(added); err != nil {
			return err
		}
	} else if f.space.full != nil {
		f.releaseReserve()
		_ = f.checkpoint("TRUNCATE") // the log may hold a write that failed
	}
	if err := f.setSynced(len(ch.put)+len(ch.remove)+len(ch.ledger) > 0 || ch.clears); err != nil {
		return f.explain(err)
	}
	return f.explain(f.transact(func() error { return f.writeRows(ch) }))
}

// ready looks for room again if there was none.
func (f *folder) ready() error {
	if f.space.full != nil {
		f.setFull(f.makeRoom())
	}
	return f.space.full
}

// makeRoom returns nil if the folder can take mail and still delete it. Either way it holds all of the reserve that it can.
func (f *folder) makeRoom() error {
	err := f.foldLog("TRUNCATE")
	if free, _ := f.freePages(); err != nil || f.space.full != nil && free > 0 && f.space.reserved == 0 {
		f.releaseReserve()
		err = cmp.Or(f.shrink(), f.foldLog("TRUNCATE"))
	}
	if err = cmp.Or(err, f.reserveFor(0)); err == nil {
		err = f.probe()
	}
	if err == nil {
		return nil
	}
	if compacted, compactErr := f.compactIfEmptied(); !compacted {
		return cmp.Or(compactErr, err)
	}
	return f.makeRoom()
}

func (f *folder) freePages() (free int, err error) {
	err = f.writer.QueryRow("PRAGMA freelist_count").Scan(&free)
	return free, err
}

// probe makes a write in a folder that was full, and undoes it.
func (f *folder) probe() error {
	if f.space.full == nil {
		return nil
	}
	_, err := f.writer.Exec("REPLACE INTO contents VALUES (0, '', randomblob(?))", headroom+min(f.space.refused, headroom))
	if err != nil {
		return f.explain(err)
	}
	err = f.checkpoint("TRUNCATE")
	_, undoErr := f.writer.Exec("DELETE FROM contents WHERE cursor = 0")
	return f.explain(cmp.Or(err, undoErr))
}

// shrink gives the database's free pages back to the disk, if its file allows that.
func (f *folder) shrink() error {
	pages := shrinkPages
	if f.space.full != nil {
		pages = fullShrinkPages
	}
	for before := -1; ; {
		free, err := f.freePages()
		if err != nil || free == 0 || free == before {
			return f.explain(err)
		}
		before = free
		if err := f.vacuum(pages); err != nil {
			return f.explain(err)
		}
		if f.space.full != nil {
			_ = f.checkpoint("TRUNCATE") // it may fail until the database has shrunk to the size of its file
		}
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
	// It takes more than that, so that it grows seldom.
	if err := f.growReserve(want + f.space.logLimit/2); f.space.reserved < want {
		return f.explain(fmt.Errorf("%w: %w", ErrFull, err))
	}
	return nil
}

// growReserve keeps what room it gets, even if that is not all.
func (f *folder) growReserve(size int64) error {
	file, err := os.OpenFile(filepath.Join(f.dir, reserveFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// Zeros would take no room on a disk that compresses.
	n, err := io.CopyN(file, rand.Reader, max(size-f.space.reserved, 0))
	f.space.reserved += n
	return cmp.Or(err, file.Close())
}

func (f *folder) releaseReserve() {
	_ = os.Remove(filepath.Join(f.dir, reserveFile)) // there may be none
	f.space.reserved = 0
}
