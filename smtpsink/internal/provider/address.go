package provider

import (
	"net/mail"
	"strings"

	"github.com/sentproof/sentproof/internal/text/wording"
)

// contact is an address as a request gives it. Without a Name, Email may be a whole address list.
type contact struct{ Email, Name string }

func contacts(texts ...string) []contact {
	var all []contact
	for _, text := range texts {
		all = append(all, contact{Email: text})
	}
	return all
}

// parseContacts returns the addresses that can be read, and a refusal for the first that cannot.
func parseContacts(field string, given ...contact) (addresses []*mail.Address, refusal *Refusal) {
	for _, c := range given {
		text := strings.TrimSpace(c.Email)
		if text == "" && c.Name == "" {
			continue
		}
		parsed, err := mail.ParseAddressList(text)
		if name, address, ok := strings.Cut(text, "<"); err != nil && ok && !strings.Contains(name, "@") {
			// Providers take a display name with unquoted punctuation, such as "Shop, Inc. <a@b>".
			if parsed, err = mail.ParseAddressList("<" + address); len(parsed) > 0 {
				parsed[0].Name = strings.Trim(name, `" `)
			}
		}
		if err != nil && refusal == nil {
			refusal = invalid(field, "The %q field has an invalid address: %.200q.", field, text)
			refusal.Address = wording.Shorten(text, 200)
		}
		if len(parsed) == 1 && c.Name != "" {
			parsed[0].Name = c.Name
		}
		addresses = append(addresses, parsed...)
	}
	return addresses, refusal
}
