package provider

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const (
	recipientVariablesField = "X-Mailgun-Recipient-Variables"
	smtpAPIField            = "X-SMTPAPI"
)

// relayFields are the header fields by which a message asks a provider's SMTP relay for more than delivery.
type relayFields struct{ smtpAPI, recipientVariables, deliverBy string }

func readRelayFields(raw []byte) (asked relayFields) {
	for f := range mimetree.Fields(raw) {
		switch {
		case f.Is(smtpAPIField):
			asked.smtpAPI = cmp.Or(asked.smtpAPI, f.Text())
		case f.Is(recipientVariablesField):
			asked.recipientVariables = f.Text()
		case f.Is("X-Mailgun-Deliver-By"):
			asked.deliverBy = f.Text()
		}
	}
	return asked
}

// ReadRelayed does to a message that came over SMTP what its header asks of SendGrid or
// Mailgun: a copy for each recipient, or a later time. It returns nil if it asks for neither.
func ReadRelayed(raw []byte, envelope inbox.Envelope, options Options) *Call {
	asked := readRelayFields(raw)
	if asked == (relayFields{}) {
		return nil
	}
	c := &Call{options: options, room: options.CallBytes}
	l := letter{raw: raw, from: contact{Email: envelope.From}, to: contacts(envelope.To...)}
	if asked.recipientVariables != "" || asked.deliverBy != "" {
		c.api = mailgun()
		return c.finish(addMailgun(c, l, asked.deliverBy, asked.recipientVariables))
	}
	var header smtpAPI
	if json.Unmarshal([]byte(asked.smtpAPI), &header) != nil || !header.changesMail() {
		return nil
	}
	c.api = sendGrid()
	return c.finish(header.add(c, l))
}

// smtpAPI is SendGrid's X-SMTPAPI header.
type smtpAPI struct {
	To         list[string]
	Sub        map[string]list[scalar]
	Section    object
	UniqueArgs object       `json:"unique_args"`
	SendAt     scalar       `json:"send_at"`
	SendEachAt list[scalar] `json:"send_each_at"`
	// settings is the header without what it says of each recipient, which no copy may show.
	settings string
}

// UnmarshalJSON takes the empty array that PHP writes for an empty object.
func (h *smtpAPI) UnmarshalJSON(data []byte) error {
	type plain smtpAPI
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "[]" })
	data, _ = json.Marshal(fields)
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool {
		return !slices.Contains([]string{"asm_group_id", "filters", "category"}, name)
	})
	if len(fields) > 0 {
		settings, _ := json.Marshal(fields)
		h.settings = string(settings)
	}
	return json.Unmarshal(data, (*plain)(h))
}

func (h smtpAPI) changesMail() bool { return len(h.To) > 0 || len(h.Sub) > 0 || h.SendAt != "" }

// add adds a mail for each address of the header's list, which takes the place of the envelope's.
func (h smtpAPI) add(c *Call, shared letter) *Refusal {
	if h.SendAt != "" && len(h.SendEachAt) > 0 {
		return invalid("send_at", `X-SMTPAPI has "send_at" or "send_each_at", not both.`)
	}
	shared.about.Metadata = metadata(pairs(h.UniqueArgs))
	shared.about.TraceID = shared.about.Metadata[traceKey]
	for i := range max(len(h.To), 1) {
		l, at := shared, h.SendAt
		if len(h.To) > 0 {
			l.to = contacts(h.To[i])
			addresses, _ := parseContacts("to", l.to...)
			l.require("to", len(addresses) > 0)
			l.headers = []pair{{"To", scalar(compose.Addresses(addresses))}}
		}
		if i < len(h.SendEachAt) {
			at = h.SendEachAt[i]
		}
		seconds, _ := strconv.ParseInt(string(at), 10, 64) // SendGrid promises nothing for another type
		c.scheduleSendGrid(&l, seconds, "")
		h.personalize(c, &l, i)
		if c.add(l); c.stopped() {
			break
		}
	}
	return nil
}

// personalize fills in the values of the i-th recipient. A value may name a section, which may have tags again.
func (h smtpAPI) personalize(c *Call, l *letter, i int) {
	values := object{}
	for tag, each := range h.Sub {
		if i < len(each) {
			values[tag] = each[i]
		}
	}
	if len(values) == 0 && len(l.headers) == 0 {
		return
	}
	l.headers = append(l.headers, pair{smtpAPIField, scalar(h.settings)})
	c.personalize(l, pairs(values))
	if len(h.Section) > 0 {
		c.personalize(l, pairs(h.Section))
		c.personalize(l, pairs(values))
	}
}
