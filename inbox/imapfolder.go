package inbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
)

const (
	// One FETCH asks for up to this many messages and bytes.
	imapChunkMessages = 100
	imapChunkBytes    = 16 << 20
	imapMaxMessage    = 100 << 20
	// The newest imapOldMessages of a folder are known by their size and first imapOldBytes.
	imapOldMessages = 100
	imapOldBytes    = 1024
)

// imapFolder is how far a folder has been read.
type imapFolder struct {
	name     string
	junk     bool
	validity uint32
	// listed is the watermark: mail up to this UID is old, fetched or pending.
	listed  imap.UID
	pending []listing
	// count is how many messages the folder had when it was last listed.
	count uint32
	// copies holds the UIDs that have the same bytes.
	copies map[digest][]imap.UID

	// UIDs mean nothing once a folder is renumbered. Then mail from before the start is known
	// by old, which counts the newest of it, or by a date before oldBefore.
	old, oldToSkip map[fingerprint]int
	oldBefore      time.Time
}

type listing struct {
	uid  imap.UID
	size int64
}

type digest [sha256.Size]byte

type fingerprint struct {
	size  int64
	start digest
}

func fingerprintOf(size int64, raw []byte) fingerprint {
	return fingerprint{size, sha256.Sum256(raw[:min(len(raw), imapOldBytes)])}
}

// deliveries counts how often the same bytes were delivered: the most copies that one folder has had.
// So a message that is moved, filed in two folders or renumbered stays one delivery.
type deliveries struct {
	count int
	home  *imapFolder
	moved bool
}

// markEnds finds the folders, and sets their watermarks unless existing mail is wanted.
func (m *IMAP) markEnds() error {
	m.folders = []*imapFolder{{name: m.config.Folder}}
	if junk := m.config.JunkFolder; junk == m.config.Folder {
		m.folders[0].junk = true
	} else if junk != "" {
		m.folders = append(m.folders, &imapFolder{name: junk, junk: true})
	}
	folders, err := m.presentFolders()
	if err != nil {
		return err
	}
	for _, f := range folders {
		status, err := m.conn.examine(f.name)
		if err != nil {
			return err
		}
		f.validity = status.UIDValidity
		if !m.config.Existing {
			if err := m.markEnd(f, status); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *IMAP) markEnd(f *imapFolder, status *imap.SelectData) error {
	f.count, f.listed = status.NumMessages, max(status.UIDNext, 1)-1
	if status.NumMessages == 0 {
		return nil
	}
	newest := imap.SeqSet{{Start: max(status.NumMessages, imapOldMessages) - imapOldMessages + 1, Stop: status.NumMessages}}
	start := &imap.FetchItemBodySection{Peek: true, Partial: &imap.SectionPartial{Size: imapOldBytes}}
	found, err := m.fetch(f, newest, start)
	// With UIDNEXT the watermark stands, even if another client has just deleted one of these.
	if err != nil && (status.UIDNext == 0 || !isRefusal(err)) {
		return err
	}
	f.old = map[fingerprint]int{}
	for _, message := range found {
		f.listed = max(f.listed, message.UID)
		f.old[fingerprintOf(message.RFC822Size, sectionOf(message))]++
		if date := message.InternalDate; status.NumMessages > imapOldMessages && date.After(f.oldBefore) && date.Before(time.Now()) {
			f.oldBefore = date
		}
	}
	return nil
}

// presentFolders returns the folders to read now. Servers often make the junk folder with its first message.
func (m *IMAP) presentFolders() ([]*imapFolder, error) {
	if m.config.JunkFolder != "" {
		return m.folders, nil
	}
	options := &imap.ListOptions{ReturnSpecialUse: m.conn.caps.Has(imap.CapSpecialUse) && m.conn.caps.Has(imap.CapListExtended)}
	listed, err := m.conn.List("", "*", options).Collect()
	if err != nil {
		return nil, fmt.Errorf("cannot list the folders: %w", err)
	}
	main := m.folders[0]
	present := []*imapFolder{main}
	for _, folder := range listed {
		switch {
		case !isJunk(folder):
		case folder.Mailbox == main.name:
			main.junk = true
		case strings.EqualFold(main.name, "INBOX"):
			at := slices.IndexFunc(m.folders, func(f *imapFolder) bool { return f.name == folder.Mailbox })
			if at < 0 {
				at, m.folders = len(m.folders), append(m.folders, &imapFolder{name: folder.Mailbox, junk: true})
			}
			present = append(present, m.folders[at])
		}
	}
	return present, nil
}

func isJunk(folder *imap.ListData) bool {
	has := func(attr imap.MailboxAttr) bool { return slices.Contains(folder.Attrs, attr) }
	if has(imap.MailboxAttrNoSelect) || has(imap.MailboxAttrNonExistent) {
		return false
	}
	name := strings.ToLower(folder.Mailbox)
	for _, parent := range []string{"inbox", "[gmail]"} {
		name = strings.TrimPrefix(name, parent+string(folder.Delim))
	}
	return has(imap.MailboxAttrJunk) || slices.Contains([]string{"junk", "spam", "junk email", "junk e-mail", "junk mail", "bulk mail"}, name)
}

// look fetches what is new in each folder. Unless upTo asks for all, it stops there or after a chunk's worth of bytes.
func (m *IMAP) look(upTo Cursor) error {
	folders, err := m.presentFolders()
	if err != nil {
		return err
	}
	before := m.found.added
	room := func() int {
		if end := m.found.end(); end < upTo && (upTo == imapAll || m.found.added-before < imapChunkBytes) {
			return int(min(upTo-end, imapChunkMessages))
		}
		return 0
	}
	for _, f := range folders {
		if err := m.list(f); err != nil {
			return err
		}
		for len(f.pending) > 0 && room() > 0 {
			if err := m.fetchChunk(f, room()); err != nil {
				return err
			}
		}
	}
	return nil
}

// list opens a folder and adds what lies past its watermark to the pending mail.
func (m *IMAP) list(f *imapFolder) error {
	status, err := m.conn.examine(f.name)
	if err != nil {
		return err
	}
	renumbered := status.UIDValidity != f.validity
	listed := f.listed
	if renumbered {
		listed = 0
	}
	var found []*imapclient.FetchMessageBuffer
	if status.NumMessages > 0 {
		if found, err = m.fetch(f, imap.UIDSet{{Start: listed + 1}}); err != nil {
			return err
		}
	}
	if renumbered {
		f.validity, f.listed, f.pending, f.copies, f.oldToSkip = status.UIDValidity, 0, nil, nil, maps.Clone(f.old)
	}
	f.count = status.NumMessages
	for _, message := range found {
		// "n:*" also names the newest message when its UID is below n.
		if message.UID <= f.listed {
			continue
		}
		f.listed = message.UID
		if !renumbered || !message.InternalDate.Before(f.oldBefore) {
			f.pending = append(f.pending, listing{message.UID, message.RFC822Size})
		}
	}
	return nil
}

// fetch asks for nothing that the server must parse, since one answer that cannot be read ends the connection.
func (m *IMAP) fetch(f *imapFolder, set imap.NumSet, sections ...*imap.FetchItemBodySection) ([]*imapclient.FetchMessageBuffer, error) {
	found, err := m.conn.Fetch(set, &imap.FetchOptions{UID: true, RFC822Size: true, InternalDate: true, BodySection: sections}).Collect()
	if err != nil {
		return nil, fmt.Errorf("cannot fetch from the folder %q: %w", f.name, err)
	}
	slices.SortFunc(found, func(a, b *imapclient.FetchMessageBuffer) int { return cmp.Compare(a.UID, b.UID) })
	return found, nil
}

// sectionOf returns the bytes that were fetched, or nil if the server sent none.
func sectionOf(message *imapclient.FetchMessageBuffer) []byte {
	if len(message.BodySection) == 0 {
		return nil
	}
	return message.BodySection[0].Bytes
}

// fetchChunk takes up to limit messages off the pending ones.
func (m *IMAP) fetchChunk(f *imapFolder, limit int) error {
	if next := f.pending[0]; next.size > imapMaxMessage {
		m.found.addLoss(fmt.Sprintf("%s has %d bytes, and no message over %d is read", f.place(next.uid), next.size, imapMaxMessage))
		f.pending = f.pending[1:]
		return nil
	}
	var uids []imap.UID
	var size int64
	for _, next := range f.pending[:min(limit, len(f.pending))] {
		if size += next.size; len(uids) > 0 && size > imapChunkBytes {
			break
		}
		uids = append(uids, next.uid)
	}
	found, err := m.fetch(f, imap.UIDSetNum(uids...), &imap.FetchItemBodySection{Peek: true})
	if err != nil {
		return err
	}
	for _, uid := range uids {
		at := slices.IndexFunc(found, func(message *imapclient.FetchMessageBuffer) bool {
			return message.UID == uid && sectionOf(message) != nil
		})
		if at >= 0 {
			err = m.take(f, found[at])
		} else if left, lookErr := m.remaining(f, uid); lookErr != nil {
			err = lookErr
		} else if len(left) > 0 {
			err = fmt.Errorf("the server lists %s but does not send it", f.place(uid))
		}
		if err != nil {
			return err
		}
		f.pending = f.pending[1:]
	}
	return nil
}

// remaining returns those of the UIDs that the open folder still has.
func (m *IMAP) remaining(f *imapFolder, uids ...imap.UID) ([]imap.UID, error) {
	found, err := m.fetch(f, imap.UIDSetNum(uids...))
	var left []imap.UID
	for _, message := range found {
		left = append(left, message.UID)
	}
	return left, err
}

// take adds a fetched message to the source, unless it is old or a delivery that is already there.
func (m *IMAP) take(f *imapFolder, message *imapclient.FetchMessageBuffer) error {
	raw := sectionOf(message)
	if old := fingerprintOf(message.RFC822Size, raw); f.oldToSkip[old] > 0 {
		f.oldToSkip[old]--
		return nil
	}
	sum := digest(sha256.Sum256(raw))
	known := cmp.Or(m.delivered[sum], &deliveries{home: f})
	known.moved = known.moved || known.home != f
	copies := f.copies[sum]
	if known.moved && len(copies) > 0 {
		// It may have been moved away and back.
		var err error
		if copies, err = m.remaining(f, copies...); err != nil {
			return err
		}
	}
	if f.copies == nil {
		f.copies = map[digest][]imap.UID{}
	}
	f.copies[sum], m.delivered[sum] = append(copies, message.UID), known
	if len(f.copies[sum]) > known.count {
		known.count++
		m.found.addMessage(Message{
			ID: fmt.Sprintf("imap-%d", m.found.end()+1), Raw: raw, Received: message.InternalDate,
			Via: ViaIMAP, Location: f.place(message.UID), Junk: f.junk,
		})
	}
	return nil
}

func (f *imapFolder) place(uid imap.UID) string { return fmt.Sprintf("%s UID %d", f.name, uid) }
