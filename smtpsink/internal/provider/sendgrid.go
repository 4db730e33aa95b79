package provider

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func sendGrid() API {
	return API{
		Name: "sendgrid", paths: []string{"/v3/mail/send"}, maxRecipients: maxList,
		read: readSendGrid, success: sendGridSuccess, failure: sendGridFailure,
	}
}

// sendGridShared is what a personalization can override.
type sendGridShared struct {
	From       contact
	Subject    string
	Headers    map[string]scalar
	CustomArgs map[string]scalar `json:"custom_args"`
	SendAt     scalar            `json:"send_at"`
}

type sendGridPersonalization struct {
	sendGridShared
	To, Cc, Bcc   list[contact]
	Substitutions map[string]scalar
	TemplateData  json.RawMessage `json:"dynamic_template_data"`
}

type sendGridRequest struct {
	sendGridShared
	Personalizations list[sendGridPersonalization]
	ReplyTo          contact       `json:"reply_to"`
	ReplyToList      list[contact] `json:"reply_to_list"`
	Content          list[struct{ Type, Value string }]
	Attachments      list[struct {
		Content                     binary
		Type, Filename, Disposition string
		ContentID                   string `json:"content_id"`
	}]
	TemplateID   string `json:"template_id"`
	MailSettings struct {
		SandboxMode struct{ Enable bool } `json:"sandbox_mode"`
	} `json:"mail_settings"`
}

func readSendGrid(c *Call, _ *http.Request, body []byte) *Refusal {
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
	shared := letter{
		replyTo: append(request.ReplyToList, request.ReplyTo),
		about:   inbox.Provider{MessageID: c.options.NewID(), Template: request.TemplateID},
	}
	for _, content := range request.Content {
		shared.addBody(content.Type, content.Value)
	}
	shared.require("content", len(shared.bodies) > 0 || shared.hosted())
	for _, file := range request.Attachments {
		shared.require("attachments.filename", file.Filename != "")
		shared.attachments = append(shared.attachments, compose.Part{
			MediaType: file.Type, Filename: file.Filename, ContentID: file.ContentID, Inline: file.Disposition == "inline", Content: file.Content,
		})
	}
	recipients := 0
	for _, p := range request.Personalizations {
		if recipients += len(p.To) + len(p.Cc) + len(p.Bcc); recipients > maxList {
			return invalid("personalizations", "The request has more than %d recipients.", maxList)
		}
		l := p.letter(shared, request.sendGridShared)
		c.personalize(&l, pairs(p.Substitutions))
		if c.add(l); c.stopped() {
			break
		}
	}
	return nil
}

func (p sendGridPersonalization) letter(l letter, shared sendGridShared) letter {
	l.from, l.subject = cmp.Or(p.From, shared.From), cmp.Or(p.Subject, shared.Subject)
	l.to, l.cc, l.bcc = p.To, p.Cc, p.Bcc
	l.about.TraceID = string(cmp.Or(p.CustomArgs[traceKey], shared.CustomArgs[traceKey]))
	l.about.TemplateData = p.TemplateData
	if at := cmp.Or(p.SendAt, shared.SendAt); at != "0" {
		l.about.Scheduled = string(at)
	}
	headers := map[string]scalar{}
	maps.Copy(headers, shared.Headers)
	maps.Copy(headers, p.Headers)
	l.headers = pairs(headers)

	l.require("from", l.from.Email != "")
	l.require("personalizations.to", len(p.To) > 0)
	l.require("subject", l.subject != "" || l.hosted())
	seen := map[string]bool{}
	for _, recipient := range slices.Concat(p.To, p.Cc, p.Bcc) {
		address := strings.ToLower(recipient.Email)
		if seen[address] {
			l.refusal = invalid("personalizations", "A personalization names %.200q more than once among to, cc and bcc.", recipient.Email)
		}
		seen[address] = true
	}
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
