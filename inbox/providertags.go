package inbox

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// ProviderTags returns the tags that the message's provider replaces before it
// delivers, such as "%unsubscribe_url%". They are no placeholders that the application forgot.
func (m Message) ProviderTags() []string {
	tags, _ := m.leftToProvider()
	return tags
}

// ProviderUnsubscribes reports whether the provider adds an unsubscribe link of its own, or fills one in.
func (m Message) ProviderUnsubscribes() bool {
	_, unsubscribes := m.leftToProvider()
	return unsubscribes
}

// leftToProvider reads what the request asked for, and the headers that ask the same over SMTP.
func (m Message) leftToProvider() (tags []string, unsubscribes bool) {
	var name string
	if p := m.Provider; p != nil {
		name, unsubscribes = p.Name, p.Unsubscribes
		tags = append(tags, p.UnsubscribeTag)
	}
	for f := range mimetree.Fields(m.Raw) {
		switch field := strings.ToLower(f.Name()); {
		case field == "x-smtpapi":
			tag, asked := sendGridUnsubscribe(f.Text())
			name, unsubscribes = "sendgrid", unsubscribes || asked
			tags = append(tags, tag)
		case field == "x-ses-list-management-options":
			name, unsubscribes = "ses", true
		case field == "x-pm-message-stream" && strings.Contains(f.Text(), "broadcast"):
			name, unsubscribes = "postmark", true
		case strings.HasPrefix(field, "x-mailgun-") && name == "":
			name = "mailgun"
		}
	}
	switch {
	case name == "mailgun":
		tags = append(tags, "%unsubscribe_url%", "%tag_unsubscribe_url%", "%mailing_list_unsubscribe_url%")
		unsubscribes = m.mentions("unsubscribe_url%")
	case name == "postmark":
		tags = append(tags, "{{{ pm:unsubscribe }}}", "{{{pm:unsubscribe}}}")
		unsubscribes = unsubscribes || m.mentions("pm:unsubscribe")
	case name == "ses" && unsubscribes:
		tags = append(tags, "{{amazonSESUnsubscribeUrl}}")
	case name == "sendgrid" && unsubscribes:
		for _, link := range []string{"group_unsubscribe", "global_unsubscribe", "preferences"} {
			tags = append(tags, "<%asm_"+link+"_raw_url%>", "<%asm_"+link+"_url%>")
		}
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }), unsubscribes
}

// mentions looks for ASCII text in the message as it was sent, across the soft line breaks of quoted-printable.
func (m Message) mentions(text string) bool {
	return bytes.Contains(bytes.ReplaceAll(m.Raw, []byte("=\r\n"), nil), []byte(text))
}

// sendGridUnsubscribe reads an X-SMTPAPI header.
func sendGridUnsubscribe(header string) (tag string, asked bool) {
	var options struct {
		Group   json.Number `json:"asm_group_id"`
		Filters struct {
			SubscriptionTrack struct {
				Settings struct {
					Enable  json.RawMessage
					Replace string
				}
			}
		}
	}
	_ = json.Unmarshal([]byte(header), &options) // values of other types are passed over
	tracking := options.Filters.SubscriptionTrack.Settings
	if enable := strings.Trim(string(tracking.Enable), `"`); enable == "1" || enable == "true" {
		return tracking.Replace, true
	}
	return "", options.Group != ""
}
