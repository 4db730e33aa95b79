package mailbox

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"go.uber.org/goleak"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const raw = "Subject: Hi\r\n\r\nHello\r\n"

func open(t *testing.T, options *imapclient.Options) (*Mailbox, *imapclient.Client) {
	box, err := Open(func() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }, time.Now)
	testkit.Must(t, err)
	client, err := imapclient.DialInsecure(box.IMAPAddr(), options)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, box.Close()); client.Close() })
	testkit.Must(t, client.Login("anyone", "anything").Wait())
	_, err = client.Select("inbox", nil).Wait()
	testkit.Must(t, err)
	return box, client
}

func put(t *testing.T, box *Mailbox) *Item {
	item, err := box.Put([]byte(raw))
	testkit.Must(t, err)
	return item
}

func TestOnlyWhatIsFetchedOrMovedIsRead(t *testing.T) {
	box, client := open(t, nil)
	first, second, third := put(t, box), put(t, box), put(t, box)
	testkit.Must(t, client.Noop().Wait())
	testkit.Must(t, client.Fetch(imap.SeqSet{{Start: 1}}, &imap.FetchOptions{Flags: true}).Close())
	fetched, err := client.Fetch(imap.SeqSetNum(2), &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{{}}}).Collect()
	testkit.Must(t, err)
	testkit.Equal(t, "the mail", string(fetched[0].BodySection[0].Bytes), raw)
	_, err = client.Move(imap.UIDSetNum(3), "Archive").Wait()
	testkit.Must(t, err)
	// This folder's first message is not the inbox's.
	_, err = client.Select("Archive", nil).Wait()
	testkit.Must(t, err)
	testkit.Must(t, client.Fetch(imap.UIDSetNum(1), &imap.FetchOptions{Envelope: true}).Close())
	unread := []bool{first.ReadAt().IsZero(), second.ReadAt().IsZero(), third.ReadAt().IsZero()}
	testkit.Equal(t, "unread", unread, []bool{true, false, false})
}

func TestIdleTellsOfMailBeforeAndDuringIt(t *testing.T) {
	counts := make(chan uint32, 8)
	box, client := open(t, &imapclient.Options{UnilateralDataHandler: &imapclient.UnilateralDataHandler{
		Mailbox: func(data *imapclient.UnilateralDataMailbox) { counts <- *data.NumMessages },
	}})
	put(t, box)
	idle, err := client.Idle()
	testkit.Must(t, err)
	testkit.Equal(t, "before", <-counts, 1)
	put(t, box)
	testkit.Equal(t, "during", <-counts, 2)
	testkit.Must(t, idle.Close())
}

func TestBothProtocolsShowTheSameMailAndNoOther(t *testing.T) {
	box, client := open(t, nil)
	put(t, box)
	put(t, box)
	own := client.Append(inboxName, int64(len(raw)), nil)
	io.WriteString(own, raw)
	own.Close()
	_, err := own.Wait()
	testkit.Refused(t, err, "only the mail that the test sends")
	_, err = box.Put([]byte("Subject: Hi\r\nno field\r\n\r\nHello\r\n"))
	testkit.Refused(t, err, "no field")

	list, err := maildrop{box}.List()
	testkit.Must(t, err)
	testkit.Must(t, maildrop{box}.Delete([]string{list[0].ID}))
	selected, err := client.Select(inboxName, nil).Wait()
	testkit.Must(t, err)
	testkit.Equal(t, "listed, and left", []int{len(list), int(selected.NumMessages)}, []int{2, 1})
}
