package provider

import (
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const sesNamespace = "http://ses.amazonaws.com/doc/2010-12-01/"

// sesV1 is the first version of Amazon's API: a form that names its action, answered in XML.
func sesV1() API {
	return API{
		Name: "ses", paths: []string{""}, maxRecipients: sesMaxRecipients, maxBytes: 10 << 20, asciiOnly: true,
		read: readSESV1, success: sesV1Success, failure: sesV1Failure,
	}
}

// sesForm reads the query protocol, in which the items of a list are Name.member.1, Name.member.2 and so on.
type sesForm struct{ url.Values }

func member(list string, n int) string { return list + ".member." + strconv.Itoa(n) }

func (f sesForm) strings(list string) (items []string) {
	for n := 1; f.Has(member(list, n)); n++ {
		items = append(items, f.Get(member(list, n)))
	}
	return items
}

func (f sesForm) tags(list string) (tags []pair) {
	for n := 1; f.Has(member(list, n) + ".Name"); n++ {
		tags = append(tags, pair{f.Get(member(list, n) + ".Name"), scalar(f.Get(member(list, n) + ".Value"))})
	}
	return tags
}

func (f sesForm) destination(name string) sesDestination {
	return sesDestination{f.strings(name + ".ToAddresses"), f.strings(name + ".CcAddresses"), f.strings(name + ".BccAddresses")}
}

func (f sesForm) entries() (entries []sesEntry) {
	last := 0 // an entry with no recipient may have no field at all, and does not end the list
	for key := range f.Values {
		if rest, ok := strings.CutPrefix(key, "Destinations.member."); ok {
			digits, _, _ := strings.Cut(rest, ".")
			n, _ := strconv.Atoi(digits)
			last = max(last, n)
		}
	}
	for n := 1; n <= min(last, maxList); n++ {
		name := member("Destinations", n)
		entry := sesEntry{Destination: f.destination(name + ".Destination"), ReplacementTags: f.tags(name + ".ReplacementTags")}
		entry.ReplacementEmailContent.ReplacementTemplate.ReplacementTemplateData = f.Get(name + ".ReplacementTemplateData")
		entries = append(entries, entry)
	}
	return entries
}

func readSESV1(c *Call, r *http.Request, body []byte) *Refusal {
	values, err := url.ParseQuery(r.URL.RawQuery + "&" + strings.ReplaceAll(string(body), ";", "%3B"))
	f := sesForm{values}
	c.action = f.Get("Action")
	if err != nil && c.action != "" {
		return &Refusal{Reason: Malformed, Text: "The request body is not a valid form: " + err.Error() + "."}
	}
	request := sesRequest{
		FromEmailAddress: f.Get("Source"), ReplyToAddresses: f.strings("ReplyToAddresses"),
		Destination: f.destination("Destination"), EmailTags: f.tags("Tags"), ConfigurationSetName: f.Get("ConfigurationSetName"),
	}
	template := &sesTemplate{TemplateName: f.Get("Template"), TemplateArn: f.Get("TemplateArn"), TemplateData: f.Get("TemplateData")}
	switch c.action {
	case "SendEmail":
		simple := new(sesSimple)
		if f.Has("Message.Subject.Data") {
			simple.Subject = &sesText{f.Get("Message.Subject.Data")}
		}
		// A form cannot tell an empty body from none.
		simple.Body = &sesBody{sesText{f.Get("Message.Body.Text.Data")}, sesText{f.Get("Message.Body.Html.Data")}}
		request.Content.Simple = simple
	case "SendRawEmail":
		raw, err := base64.StdEncoding.DecodeString(f.Get("RawMessage.Data"))
		if err != nil {
			return invalid("RawMessage.Data", "The raw message is not base64: %v.", err)
		}
		request.Content.Raw, request.Destination.ToAddresses = &sesRaw{raw}, f.strings("Destinations")
	case "SendTemplatedEmail":
		if !f.Has("TemplateData") {
			return missing("TemplateData")
		}
		request.Content.Template = template
	case "SendBulkTemplatedEmail":
		c.batch, template.TemplateData = true, f.Get("DefaultTemplateData")
		request.DefaultContent.Template, request.DefaultEmailTags, request.BulkEmailEntries = template, f.tags("DefaultTags"), f.entries()
	case "GetSendQuota":
		c.answer(sesV1Result(c.action, newSESQuota()), nil)
		return nil
	default:
		return readUnserved(c, r, body)
	}
	return request.add(c)
}

func xmlResponse[T any](status int, root, requestID string, body T) Response {
	var text strings.Builder
	// The types are ours, and all have an XML form.
	_ = xml.NewEncoder(&text).EncodeElement(body, xml.StartElement{Name: xml.Name{Space: sesNamespace, Local: root}})
	return Response{Status: status, Header: http.Header{"Content-Type": {"text/xml"}, "X-Amzn-Requestid": {requestID}}, Body: []byte(text.String())}
}

// xmlElement is a value under a name that is known only when it is written.
type xmlElement[T any] struct {
	name  string
	value T
}

func (e xmlElement[T]) MarshalXML(encoder *xml.Encoder, _ xml.StartElement) error {
	return encoder.EncodeElement(e.value, xml.StartElement{Name: xml.Name{Local: e.name}})
}

func sesV1Result[T any](action string, result T) Response {
	id := newUUID()
	return xmlResponse(http.StatusOK, action+"Response", id, struct {
		Result    xmlElement[T]
		RequestID string `xml:"ResponseMetadata>RequestId"`
	}{xmlElement[T]{action + "Result", result}, id})
}

func sesV1Success(c *Call) Response {
	if c.batch {
		return sesV1Result(c.action, struct {
			Status []sesResult `xml:"Status>member"`
		}{sesResults(c, "Success", "MessageRejected", "InvalidParameterValue")})
	}
	return sesV1Result(c.action, struct {
		MessageID string `xml:"MessageId"`
	}{c.Mails[0].Provider.MessageID})
}

func sesV1Failure(r Refusal) Response {
	party, code := "Sender", "InvalidParameterValue"
	switch {
	case r.Reason == Rejected:
		code = "MessageRejected"
	case r.Reason == Malformed:
		code = "MalformedInput"
	case r.Status == http.StatusTooManyRequests:
		code = "Throttling"
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		code = "AccessDenied"
	case r.Status == http.StatusNotFound:
		code = "InvalidAction"
	case r.Status == http.StatusServiceUnavailable:
		party, code = "Receiver", "ServiceUnavailable"
	case r.Status >= http.StatusInternalServerError:
		party, code = "Receiver", "InternalFailure"
	}
	type problem struct{ Type, Code, Message string }
	id := newUUID()
	return xmlResponse(sesStatus(r), "ErrorResponse", id, struct {
		Error     problem
		RequestID string `xml:"RequestId"`
	}{problem{party, code, r.Text}, id})
}
