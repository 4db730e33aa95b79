package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
)

const sesMaxRecipients = 50

// ses is version 2 of Amazon's API.
func ses() API {
	return API{
		Name: "ses", paths: []string{"/v2/email/outbound-emails", "/v2/email/outbound-bulk-emails"},
		queries:       map[string]query{"GET /v2/email/account": sesAccount},
		maxRecipients: sesMaxRecipients, maxBytes: 40 << 20, asciiOnly: true,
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

type sesBody struct{ Text, HTML sesText }

type sesSimple struct {
	sesExtras
	Subject *sesText
	Body    *sesBody
}

type sesRaw struct{ Data binary }

type sesContent struct {
	Simple   *sesSimple
	Raw      *sesRaw
	Template *sesTemplate
}

type sesDestination struct{ ToAddresses, CcAddresses, BccAddresses list[string] }

// sesRequest is SendEmail or SendBulkEmail. A request of version 1 is read into it too.
type sesRequest struct {
	FromEmailAddress      string
	ReplyToAddresses      list[string]
	ConfigurationSetName  string
	ListManagementOptions *struct{}

	Destination sesDestination
	EmailTags   list[pair]
	Content     sesContent

	DefaultEmailTags list[pair]
	DefaultContent   struct{ Template *sesTemplate }
	BulkEmailEntries list[sesEntry]
}

type sesEntry struct {
	Destination                         sesDestination
	ReplacementTags, ReplacementHeaders list[pair]
	ReplacementEmailContent             struct {
		ReplacementTemplate struct{ ReplacementTemplateData string }
	}
}

func readSES(c *Call, r *http.Request, body []byte) *Refusal {
	var request sesRequest
	if refusal := decode(body, &request); refusal != nil {
		return refusal
	}
	c.batch = strings.Contains(r.URL.Path, "bulk")
	return request.add(c)
}

func (r sesRequest) add(c *Call) *Refusal {
	if !c.batch {
		c.add(r.letter(c, ""))
		return nil
	}
	if r.DefaultContent.Template == nil {
		return missing("DefaultContent.Template")
	}
	if r.FromEmailAddress == "" {
		return missing("FromEmailAddress")
	}
	refusal := cmp.Or(batchSize(len(r.BulkEmailEntries), sesMaxRecipients), sesHeaderCount(r.DefaultContent.Template.Headers))
	for _, entry := range r.BulkEmailEntries {
		refusal = cmp.Or(refusal, sesHeaderCount(entry.ReplacementHeaders))
	}
	if refusal != nil {
		return refusal
	}
	c.Partial = true
	for _, entry := range r.BulkEmailEntries {
		template := *r.DefaultContent.Template
		template.Headers = overridden(template.Headers, entry.ReplacementHeaders)
		one := r
		one.Destination, one.Content = entry.Destination, sesContent{Template: &template}
		one.EmailTags = overridden(r.DefaultEmailTags, entry.ReplacementTags)
		if c.add(one.letter(c, entry.ReplacementEmailContent.ReplacementTemplate.ReplacementTemplateData)); c.stopped() {
			break
		}
	}
	return nil
}

func overridden(defaults, own []pair) []pair {
	kept := slices.DeleteFunc(slices.Clone(defaults), func(d pair) bool {
		return slices.ContainsFunc(own, func(o pair) bool { return o.Name == d.Name })
	})
	return append(kept, own...)
}

// letter returns the request's one mail. The replacement is template data that goes before the template's own.
func (r sesRequest) letter(c *Call, replacement string) letter {
	to := r.Destination
	l := letter{
		from: contact{Email: r.FromEmailAddress}, replyTo: contacts(r.ReplyToAddresses...),
		to: contacts(to.ToAddresses...), cc: contacts(to.CcAddresses...), bcc: contacts(to.BccAddresses...),
		about: inbox.Provider{
			MessageID: newUUID(), Metadata: metadata(r.EmailTags), Stream: r.ConfigurationSetName,
			Unsubscribes: r.ListManagementOptions != nil,
		},
	}
	var extras sesExtras
	switch simple, raw, template := r.Content.Simple, r.Content.Raw, r.Content.Template; {
	case simple != nil && (raw != nil || template != nil), raw != nil && template != nil:
		l.refusal = invalid("Content", "The content is one of Simple, Raw and Template.")
	case simple != nil:
		extras, l.subject = simple.sesExtras, cmp.Or(simple.Subject, &sesText{}).Data
		body := cmp.Or(simple.Body, &sesBody{})
		l.addBody("text/plain", body.Text.Data)
		l.addBody("text/html", body.HTML.Data)
		l.require("Body", simple.Body != nil)
		l.require("Subject", simple.Subject != nil)
	case raw != nil:
		l.raw = raw.Data
		l.require("Raw.Data", len(raw.Data) > 0)
		checkSESRaw(&l)
	case template != nil:
		extras = template.sesExtras
		template.fill(c, &l, replacement)
		l.require("FromEmailAddress", r.FromEmailAddress != "")
	default:
		l.require("Content", false)
	}
	l.headers = extras.Headers
	for _, file := range extras.Attachments {
		l.attachments = append(l.attachments, compose.Part{
			MediaType: file.ContentType, Filename: file.FileName, ContentID: file.ContentID, Inline: file.ContentDisposition == "INLINE", Content: file.RawContent,
		})
	}
	if !c.batch {
		l.refusal = cmp.Or(l.refusal, sesHeaderCount(extras.Headers))
	}
	extras.check(&l)
	r.check(&l)
	return l
}

func sesResponse[T any](status int, body T) Response {
	response := jsonResponse(status, body)
	response.Header.Set("X-Amzn-Requestid", newUUID())
	return response
}

// sesQuota is high enough that a sender which throttles itself by it, as django-ses does, never waits.
type sesQuota struct{ Max24HourSend, MaxSendRate, SentLast24Hours int }

func newSESQuota() sesQuota { return sesQuota{Max24HourSend: 100_000_000, MaxSendRate: 100_000} }

func sesAccount(*Call, *http.Request, []byte) (Response, *Refusal) {
	return sesResponse(http.StatusOK, struct {
		SendQuota                               sesQuota
		EnforcementStatus                       string
		SendingEnabled, ProductionAccessEnabled bool
	}{newSESQuota(), "HEALTHY", true, true}), nil
}

// sesResult is the outcome of one mail of a bulk request.
type sesResult struct {
	Status    string
	Error     string `json:",omitempty" xml:",omitempty"`
	MessageID string `json:"MessageId,omitempty" xml:"MessageId,omitempty"`
}

// sesResults lists the outcomes, under the names that a version of the API has for them.
func sesResults(c *Call, sent, rejected, invalid string) (results []sesResult) {
	for _, m := range c.Mails {
		switch {
		case m.Refusal == nil:
			results = append(results, sesResult{Status: sent, MessageID: m.Provider.MessageID})
		case m.Refusal.Reason == Rejected:
			results = append(results, sesResult{Status: rejected, Error: m.Refusal.Text})
		default:
			results = append(results, sesResult{Status: invalid, Error: m.Refusal.Text})
		}
	}
	return results
}

func sesSuccess(c *Call) Response {
	if c.batch {
		return sesResponse(http.StatusOK, map[string][]sesResult{"BulkEmailEntryResults": sesResults(c, "SUCCESS", "MESSAGE_REJECTED", "INVALID_PARAMETER")})
	}
	return sesResponse(http.StatusOK, map[string]string{"MessageId": c.Mails[0].Provider.MessageID})
}

func sesStatus(r Refusal) int {
	if r.Status == 0 || r.Reason == TooLarge {
		return http.StatusBadRequest
	}
	return r.Status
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
	response := sesResponse(sesStatus(r), map[string]string{"message": r.Text})
	response.Header.Set("X-Amzn-Errortype", kind)
	return response
}
