package answer

import (
	"cmp"
	"errors"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
	"github.com/sentproof/sentproof/internal/message/htmltext"
)

// Reply is what a recipient answers.
type Reply struct {
	Content
	// All answers the other recipients too, and Auto makes it an out-of-office reply.
	All, Auto bool
}

const outOfOffice = "I am out of the office, and will read your message when I am back."

var (
	replyPrefix = regexp.MustCompile(`(?i)^re\s*:`)
	bracketedID = regexp.MustCompile(`<[^<>\s]+>`)
)

// Reply writes an answer to the mail's Reply-To, or else to its From.
func (w Writer) Reply(o Original, r Reply) (Letter, error) {
	original := o.Decode()
	m := compose.Message{
		From: []*mail.Address{o.person()}, To: Addresses(o.Raw, "Reply-To"),
		Subject: original.Subject, Attachments: r.Attachments,
	}
	if len(m.To) == 0 {
		m.To = Addresses(o.Raw, "From")
	}
	if len(m.To) == 0 {
		return Letter{}, errors.New("the mail has neither Reply-To nor From, so it cannot be answered")
	}
	if r.All {
		m.Cc = o.others(m.To)
	}
	m.InReplyTo, m.References = o.MessageID(), o.thread()

	said := r.plain()
	if r.Auto {
		// Such a reply quotes nothing, and says what it is (RFC 3834).
		said = cmp.Or(said, outOfOffice)
		m.Subject, m.Bodies = "Automatic reply: "+m.Subject, []compose.Part{compose.Text(said)}
		m.Fields = []compose.Field{{Name: "Auto-Submitted", Value: "auto-replied"}, {Name: "X-Auto-Response-Suppress", Value: "All"}}
		if r.HTML != "" {
			m.Bodies = append(m.Bodies, compose.HTML(r.HTML))
		}
	} else {
		if !replyPrefix.MatchString(m.Subject) {
			m.Subject = "Re: " + m.Subject
		}
		m.Bodies = quoting(said, r.HTML, w.attribution(o, original), original)
	}
	letter, err := w.write(m, said)
	letter.Others = Bare(m.Cc)
	return letter, err
}

// others returns the mail's visible recipients, but for the one who answers and those who are answered.
func (o Original) others(answered []*mail.Address) []*mail.Address {
	seen := append(Bare(answered), o.Recipient)
	var others []*mail.Address
	for _, address := range Addresses(o.Raw, "To", "Cc") {
		if !slices.ContainsFunc(seen, func(s string) bool { return strings.EqualFold(s, address.Address) }) {
			seen = append(seen, address.Address)
			others = append(others, address)
		}
	}
	return others
}

// thread returns the References of an answer (RFC 5322, 3.6.4).
func (o Original) thread() []string {
	header := o.Header()
	ids := bracketedID.FindAllString(cmp.Or(header.Get("References"), header.Get("In-Reply-To")), -1)
	if id := o.MessageID(); id != "" {
		ids = append(ids, id)
	}
	return ids
}

func (w Writer) attribution(o Original, original inbox.Content) string {
	author := "you"
	if from := Addresses(o.Raw, "From"); len(from) > 0 {
		author = strings.Join(strings.Fields(from[0].Name+" <"+from[0].Address+">"), " ")
	}
	date := cmp.Or(original.Date, o.Received, w.Now)
	return "On " + date.Format("Mon, Jan 2, 2006 at 3:04 PM") + " " + author + " wrote:"
}

// quoting puts the original under the answer, as Gmail does.
func quoting(text, markup, attribution string, original inbox.Content) []compose.Part {
	quoted := strings.TrimRight(cmp.Or(original.Text, original.Visible), "\n")
	var plain strings.Builder
	plain.WriteString(strings.TrimRight(text, "\r\n") + "\n\n" + attribution + "\n\n")
	for line := range strings.SplitSeq(quoted, "\n") {
		if line != "" && line[0] != '>' {
			line = " " + line
		}
		plain.WriteString(">" + line + "\n")
	}
	bodies := []compose.Part{compose.Text(plain.String())}
	if markup == "" {
		return bodies
	}
	inner := strings.ReplaceAll(html.EscapeString(quoted), "\n", "<br>")
	if original.HTML != "" {
		inner, _ = goquery.NewDocumentFromNode(htmltext.Parse(original.HTML)).Find("body").Html() // memory cannot fail
	}
	return append(bodies, compose.HTML(`<div dir="ltr">`+markup+`</div>`+quoteStart+
		`<div dir="ltr" class="gmail_attr">`+html.EscapeString(attribution)+`<br></div>`+
		`<blockquote class="gmail_quote" type="cite">`+inner+`</blockquote></div>`))
}

const quoteStart = `<br><div class="gmail_quote">`

// Unquoted returns the HTML of a reply without the original.
func Unquoted(markup string) string {
	own, _, _ := strings.Cut(markup, quoteStart)
	return own
}
