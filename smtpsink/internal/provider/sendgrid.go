package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func sendGrid() API {
	return API{
		Name: "sendgrid", paths: []string{"/v3/mail/send"}, maxRecipients: maxList,
		maxBytes: 30 << 20, queries: sendGridQueries(),
		read: readSendGrid, success: sendGridSuccess, failure: sendGridFailure,
	}
}

// sendGridAhead is how far ahead SendGrid schedules, and how long it keeps a paused mail past its time.
const sendGridAhead = 72 * time.Hour

// sendGridShared is what a personalization can override.
type sendGridShared struct {
	From       contact
	Subject    string
	Headers    map[string]string
	CustomArgs map[string]string `json:"custom_args"`
	SendAt     int64             `json:"send_at"`
}

type sendGridPersonalization struct {
	sendGridShared
	To, Cc, Bcc   list[contact]
	Substitutions map[string]string
	TemplateData  json.RawMessage `json:"dynamic_template_data"`
}

// sendGridContent is base64 on one line.
type sendGridContent binary

func (c *sendGridContent) UnmarshalJSON(data []byte) error {
	if bytes.Contains(data, []byte(`\n`)) || bytes.Contains(data, []byte(`\r`)) {
		return errors.New("an attachment must be base64 without line breaks")
	}
	return (*binary)(c).UnmarshalJSON(data)
}

type sendGridSetting struct {
	Enable bool `json:"enable"`
}

type sendGridRequest struct {
	sendGridShared
	Personalizations list[sendGridPersonalization]
	ReplyTo          *contact      `json:"reply_to"`
	ReplyToList      list[contact] `json:"reply_to_list"`
	Content          list[struct{ Type, Value string }]
	Attachments      list[struct {
		Content                     sendGridContent
		Type, Filename, Disposition string
		ContentID                   string `json:"content_id"`
	}]
	TemplateID string `json:"template_id"`
	BatchID    string `json:"batch_id"`
	Categories list[string]
	IPPool     string `json:"ip_pool_name"`
	ASM        *struct {
		Group  *int64      `json:"group_id"`
		Groups list[int64] `json:"groups_to_display"`
	}
	MailSettings struct {
		SandboxMode       sendGridSetting `json:"sandbox_mode"`
		BypassAll         sendGridSetting `json:"bypass_list_management"`
		BypassSpam        sendGridSetting `json:"bypass_spam_management"`
		BypassBounce      sendGridSetting `json:"bypass_bounce_management"`
		BypassUnsubscribe sendGridSetting `json:"bypass_unsubscribe_management"`
		Footer            struct {
			sendGridSetting
			Text, HTML string
		}
	} `json:"mail_settings"`
	Tracking struct {
		// These are read only so that a value of another type is refused.
		Click     sendGridSetting `json:"click_tracking"`
		Open      sendGridSetting `json:"open_tracking"`
		Analytics sendGridSetting `json:"ganalytics"`

		Subscription struct {
			sendGridSetting
			Tag string `json:"substitution_tag"`
		} `json:"subscription_tracking"`
	} `json:"tracking_settings"`
}

func readSendGrid(c *Call, _ *http.Request, body []byte) *Refusal {
	if !utf8.Valid(body) {
		return &Refusal{Status: http.StatusUnsupportedMediaType, Text: "The request body is not valid UTF-8."}
	}
	var request sendGridRequest
	if refusal := decode(body, &request); refusal != nil {
		return refusal
	}
	if len(request.Personalizations) == 0 {
		return missing("personalizations")
	}
	if request.MailSettings.SandboxMode.Enable {
		c.DryRun = "sandbox_mode"
	}
	shared := request.letter(c.options.NewID())
	recipients := 0
	for _, p := range request.Personalizations {
		if recipients += len(p.To) + len(p.Cc) + len(p.Bcc); recipients > maxList {
			return invalid("personalizations", "The request has more than %d recipients.", maxList)
		}
		l := p.letter(shared, request.sendGridShared)
		c.scheduleSendGrid(&l, cmp.Or(p.SendAt, request.SendAt), request.BatchID)
		c.personalize(&l, pairs(p.Substitutions))
		l.about.Metadata = merged(request.CustomArgs, p.CustomArgs) // they take no substitutions
		if c.add(l); c.stopped() {
			break
		}
	}
	return nil
}

func (c *Call) scheduleSendGrid(l *letter, at int64, batch string) {
	if at == 0 {
		return
	}
	l.schedule("send_at", strconv.FormatInt(at, 10), time.Unix(min(max(at, 0), maxUnix), 0), c.options.Now, sendGridAhead)
	if batch != "" {
		l.queue = sendGridQueue(batch)
	}
}

// letter returns what all personalizations share.
func (r sendGridRequest) letter(id string) letter {
	l := letter{replyTo: r.ReplyToList, about: inbox.Provider{MessageID: id, Template: r.TemplateID, Tags: r.Categories}}
	if r.ReplyTo != nil {
		l.replyTo = append(l.replyTo, *r.ReplyTo)
	}
	tracking := r.Tracking.Subscription
	l.about.Unsubscribes = r.ASM != nil || tracking.Enable
	if tracking.Enable {
		l.about.UnsubscribeTag = tracking.Tag
	}
	footers := map[string]string{}
	if footer := r.MailSettings.Footer; footer.Enable {
		footers = map[string]string{"text/plain": "\n" + footer.Text, "text/html": footer.HTML}
	}
	for _, content := range r.Content {
		l.addBody(content.Type, content.Value+footers[content.Type])
		delete(footers, content.Type)
	}
	for _, file := range r.Attachments {
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.Type, Filename: file.Filename, ContentID: file.ContentID, Inline: file.Disposition == "inline", Content: file.Content,
		})
	}
	r.checkSenders(&l)
	r.checkContent(&l)
	r.checkSettings(&l)
	return l
}

func (p sendGridPersonalization) letter(l letter, shared sendGridShared) letter {
	l.from, l.subject = cmp.Or(p.From, shared.From), cmp.Or(p.Subject, shared.Subject)
	l.to, l.cc, l.bcc = p.To, p.Cc, p.Bcc
	l.about.TemplateData = p.TemplateData
	l.headers = pairs(merged(shared.Headers, p.Headers))
	arguments := merged(shared.CustomArgs, p.CustomArgs)
	l.about.TraceID = arguments[traceKey]
	p.check(&l, arguments)
	return l
}

func sendGridSuccess(c *Call) Response {
	if c.DryRun != "" {
		return Response{Status: http.StatusOK}
	}
	return Response{Status: http.StatusAccepted, Header: http.Header{"X-Message-Id": {c.Mails[0].Provider.MessageID}}}
}

func sendGridFailure(r Refusal) Response {
	type problem struct {
		Message string  `json:"message"`
		Field   *string `json:"field"`
		Help    *string `json:"help"`
	}
	p := problem{Message: r.Text}
	if r.Field != "" {
		p.Field = &r.Field
	}
	return jsonResponse(cmp.Or(r.Status, http.StatusBadRequest), map[string][]problem{"errors": {p}})
}
