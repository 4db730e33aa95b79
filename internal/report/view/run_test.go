package view

import (
	"fmt"
	"testing"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
)

func manyMails(n int) *record.Record {
	rec := new(record.Record)
	for i := range n {
		id := fmt.Sprint(i)
		rec.Messages = append(rec.Messages, inbox.Message{ID: id, Raw: []byte("Content-Type: text/html\r\n\r\n<p>Order " + id)})
		rec.Attempts = append(rec.Attempts, inbox.Attempt{ID: id})
	}
	return rec
}

func noHref(int) string { return "" }

func TestALargeRunShowsWhatMattersFirst(t *testing.T) {
	rec := manyMails(100)
	rec.Attempts[99].Failures = []inbox.Failure{{At: inbox.StageAck}}
	run := NewPage().Run(rec, record.Verdict{Duplicates: []record.Duplicate{{Messages: []string{"98", "99"}}}}, noHref)

	if last := run.Mails[len(run.Mails)-1]; len(run.Mails) != maxMails || run.MoreMails != 100-maxMails || last.ID != "99" || !last.Copy {
		t.Errorf("%d mails and %d more, the last being %s", len(run.Mails), run.MoreMails, last.ID)
	}
	if last := run.Attempts[len(run.Attempts)-1]; len(run.Attempts) != maxAttempts || run.MoreAttempts != 100-maxAttempts || last.ID != "99" {
		t.Errorf("%d attempts and %d more, the last being %s", len(run.Attempts), run.MoreAttempts, last.ID)
	}
	if piece := run.Chain[2]; piece.Count != 100 || piece.More() != 100-maxEntries {
		t.Errorf("the piece %s counts %d and %d more", piece.Name, piece.Count, piece.More())
	}
}

func TestAFullPageShowsMailAsText(t *testing.T) {
	for _, page := range []*Page{{Frames: 1, Bytes: 1 << 20}, {Frames: 9, Bytes: 500}} {
		mails := page.Run(manyMails(2), record.Verdict{}, noHref).Mails
		if mails[0].Frame == "" || mails[1].Frame != "" || mails[1].Visible != "Order 1" {
			t.Errorf("frames of %d and %d bytes, and the text %q", len(mails[0].Frame), len(mails[1].Frame), mails[1].Visible)
		}
	}
}
