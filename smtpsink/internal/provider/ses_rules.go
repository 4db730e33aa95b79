package provider

import (
	"net/mail"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/mimetree"
)

const (
	// sesReserved lists the header fields that only raw mail may set.
	sesReserved = "bcc cc content-disposition content-type date from message-id mime-version reply-to return-path subject to"
	// sesSingle lists the header fields that SES takes only once.
	sesSingle = "accept-language acceptlanguage archived-at auto-submitted bounces-to comments content-alternative content-base " +
		"content-class content-description content-disposition content-duration content-id content-language content-length " +
		"content-location content-md5 content-transfer-encoding content-type date delivered-to disposition-notification-options " +
		"disposition-notification-to dkim-signature domainkey-signature errors-to from importance in-reply-to keywords list-archive " +
		"list-help list-id list-owner list-post list-subscribe list-unsubscribe list-unsubscribe-post message-context message-id " +
		"mime-version organization original-from original-message-id original-recipient original-subject precedence priority " +
		"references reply-to return-path return-receipt-to sender sensitivity solicitation subject thread-index thread-topic user-agent vbr-info"
	// sesForbidden lists the file extensions that SES does not send. Resend's are the same, but for .ade.
	sesForbidden    = "ade " + resendForbidden
	resendForbidden = "adp app asp bas bat cer chm cmd com cpl crt csh der exe fxp gadget hlp hta inf ins isp its js jse ksh lib lnk " +
		"mad maf mag mam maq mar mas mat mau mav maw mda mdb mde mdt mdw mdz msc msh msh1 msh1xml msh2 msh2xml mshxml msi msp mst " +
		"ops pcd pif plg prf prg ps1 ps1xml ps2 ps2xml psc1 psc2 reg scf scr sct shb shs sys tmp url " +
		"vb vbe vbs vps vsmacros vss vst vsw vxd ws wsc wsf wsh xnk"

	sesMaxHeaders, sesMaxTemplateData = 15, 256 << 10
)

func (r sesRequest) check(l *letter) {
	to := r.Destination
	addresses := slices.Concat(to.ToAddresses, to.CcAddresses, to.BccAddresses, r.ReplyToAddresses)
	if r.FromEmailAddress != "" {
		addresses = append(addresses, r.FromEmailAddress)
	}
	for _, text := range addresses {
		_, err := mail.ParseAddress(text)
		l.forbid(err != nil, "to", "%.200q is not one address. A name with a comma needs quotes.", text)
	}
	for _, tag := range r.EmailTags {
		name, value := strings.TrimPrefix(tag.Name, "ses:"), string(tag.Value)
		l.forbid(name == "" || len(tag.Name) > 255 || !isTagText(name, ""), "tags",
			"Invalid tag name %.200q: it has 1 to 255 ASCII letters, digits, '_' and '-'.", tag.Name)
		l.forbid(value == "" || len(value) > 255 || !isTagText(value, ".@"), "tags",
			"Invalid tag value %.200q: it has 1 to 255 ASCII letters, digits, '_', '-', '.' and '@'.", value)
	}
}

func (e sesExtras) check(l *letter) {
	var names []string
	for _, header := range e.Headers {
		value := string(header.Value)
		names = append(names, header.Name)
		l.forbid(listed(sesReserved, header.Name), "headers", "SES sets the header %q itself.", header.Name)
		l.forbid(value == "", "headers", "The header %.200q has no value.", header.Name)
		l.forbid(len(header.Name) > 126 || len(header.Name)+len(value) > 996 || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }),
			"headers", "The header %.200q is not printable ASCII, or has more than 996 characters.", header.Name)
	}
	forbidRepeatedHeader(l, names)
	for _, file := range e.Attachments {
		l.require("Attachments.FileName", file.FileName != "")
		l.forbidFile(file.FileName, sesForbidden)
		l.forbid(!slices.Contains([]string{"", "INLINE", "ATTACHMENT"}, file.ContentDisposition),
			"Attachments", `An attachment's ContentDisposition is "INLINE" or "ATTACHMENT", not %.200q.`, file.ContentDisposition)
	}
}

// sesHeaderCount refuses a list of headers that is too long. The limit holds for each list of a request, not for their sum.
func sesHeaderCount(headers []pair) *Refusal {
	if len(headers) <= sesMaxHeaders {
		return nil
	}
	return invalid("headers", "The request has %d headers in one list: the limit is %d.", len(headers), sesMaxHeaders)
}

func checkSESRaw(l *letter) {
	root := mimetree.Parse(l.raw, nil)
	l.forbid(root.Header.First("From").Raw() == "", "from", "The raw message has no From header.")
	var names []string
	for _, field := range root.Header {
		names = append(names, field.Name())
	}
	forbidRepeatedHeader(l, names)
	for parts := []*mimetree.Part{root}; len(parts) > 0; parts = parts[1:] {
		l.forbidFile(parts[0].Filename, sesForbidden)
		if parts[0].IsMultipart() {
			parts = append(parts, parts[0].Children...)
		}
	}
}

func forbidRepeatedHeader(l *letter, names []string) {
	seen := map[string]bool{}
	for _, name := range names {
		key := strings.ToLower(name)
		l.forbid(seen[key] && listed(sesSingle, key), "headers", "Duplicate header '%s'.", name)
		seen[key] = true
	}
}
