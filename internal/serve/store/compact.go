package store

import (
	"errors"
	"fmt"
)

// A file of format 1 cannot give back the room of deleted mail until it has been copied once, which takes
// room for what is still in it. A folder that was migrated on a full disk is copied once its mail is deleted.

// maxLateCompaction bounds a copy that senders may be waiting behind.
const maxLateCompaction = 64 << 20

func (f *folder) compact() error {
	_, err := f.writer.Exec("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
	return errors.Join(err, f.checkpoint("TRUNCATE"))
}

// compactIfEmptied is for a folder that is full. It fails if the file is mostly unused, and there is no room to copy the rest.
func (f *folder) compactIfEmptied() (compacted bool, err error) {
	var shrinks bool
	var used, unused int64
	err = f.writer.QueryRow(`SELECT auto_vacuum > 0, (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_auto_vacuum, pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&shrinks, &used, &unused)
	if err != nil || shrinks || unused <= used || used > maxLateCompaction {
		return false, f.explain(err)
	}
	// The reserve shows whether the room may be there, for much less than a copy that fails.
	err = f.growReserve(used + headroom)
	room := f.space.reserved
	if err == nil {
		f.releaseReserve()
		if f.compact() == nil {
			return true, nil
		}
	}
	// A second copy is made among the temporary files, which may be on this disk too.
	return false, f.explain(fmt.Errorf("%w: its file is of an older format, and gives back the room of deleted mail only by a copy: "+
		"free %d MB more on the disk, and it does so by itself", ErrFull, max(2*used+headroom-room, 0)/1e6+1))
}
