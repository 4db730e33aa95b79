package provider

import (
	"cmp"
	"net/http"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

func ses() API {
	return API{
		Name: "ses", paths: []string{"/v2/email/outbound-emails"}, maxRecipients: 50,
		read: readSES, success: sesSuccess, failure: sesFailure,
	}
}

type sesText struct{ Data string }

// sesExtras is what simple and templated content have in common.
type sesExtras struct {
	Headers     list[pair]
	Attachments list[struct {
		RawContent                                           binary
		FileName, ContentType, ContentID, ContentDisposition string
	}]
}

type sesRequest struct {
	FromEmailAddress string
	Destination      struct{ ToAddresses, CcAddresses, BccAddresses list[string] }
	ReplyToAddresses list[string]
	EmailTags        list[pair]
	Content          struct {
		Simple *struct {
			sesExtras
			Subject *sesText
			Body    struct{ Text, HTML sesText }
		}
		Raw      *struct{ Data binary }
		Template *struct {
			sesExtras
			TemplateName, TemplateArn, TemplateData string
		}
	}
}

func readSES(c *Call, _ *http.Request, body []byte) *Refusal {
	var request sesRequest
	if refusal := decode(body, &request); refusal != nil {
		return refusal
	}
	to := request.Destination
	l := letter{
		from: contact{Email: request.FromEmailAddress}, replyTo: contacts(request.ReplyToAddresses...),
		to: contacts(to.ToAddresses...), cc: contacts(to.CcAddresses...), bcc: contacts(to.BccAddresses...),
		about: inbox.Provider{MessageID: newUUID(), TraceID: traceOf(request.EmailTags)},
	}
	var extras sesExtras
	switch simple, raw, template := request.Content.Simple, request.Content.Raw, request.Content.Template; {
	case simple != nil:
		extras, l.subject = simple.sesExtras, cmp.Or(simple.Subject, &sesText{}).Data
		l.addBody("text/plain", simple.Body.Text.Data)
		l.addBody("text/html", simple.Body.HTML.Data)
		l.require("Content.Simple.Subject", simple.Subject != nil)
	case raw != nil:
		l.raw = raw.Data
		l.require("Content.Raw.Data", len(raw.Data) > 0)
	case template != nil:
		// A template sent along with the request is rendered by SES too.
		extras, l.about.Template = template.sesExtras, cmp.Or(template.TemplateName, template.TemplateArn, "(inline)")
		l.about.TemplateData = templateData(template.TemplateData)
	default:
		l.require("Content", false)
	}
	l.headers = extras.Headers
	for _, file := range extras.Attachments {
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.FileName, ContentID: file.ContentID, Inline: file.ContentDisposition == "INLINE", Content: file.RawContent,
		})
	}
	c.add(l)
	return nil
}

func sesResponse(status int, key, value string) Response {
	response := jsonResponse(status, map[string]string{key: value})
	response.Header.Set("X-Amzn-Requestid", newUUID())
	return response
}

func sesSuccess(c *Call) Response {
	return sesResponse(http.StatusOK, "MessageId", c.Mails[0].Provider.MessageID)
}

func sesFailure(r Refusal) Response {
	kind := "BadRequestException"
	switch {
	case r.Reason == Rejected:
		kind = "MessageRejected"
	case r.Status == http.StatusTooManyRequests:
		kind = "TooManyRequestsException"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		kind = "AccessDeniedException"
	case r.Status == http.StatusNotFound:
		kind = "NotFoundException"
	case r.Status >= http.StatusInternalServerError:
		kind = "InternalServiceErrorException"
	}
	response := sesResponse(cmp.Or(r.Status, http.StatusBadRequest), "message", r.Text)
	response.Header.Set("X-Amzn-Errortype", kind)
	return response
}
