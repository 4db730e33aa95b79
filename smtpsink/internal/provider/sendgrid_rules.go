package provider

import (
	"slices"
	"strings"
)

// sendGridMaxValues bounds a personalization's custom arguments, and its substitutions, in bytes.
const sendGridMaxValues = 10_000

func (r sendGridRequest) checkSenders(l *letter) {
	l.require("from", r.From.Email != "") // even if each personalization has its own
	l.forbid(r.ReplyTo != nil && len(r.ReplyToList) > 0, "reply_to_list", `A request has "reply_to" or "reply_to_list", not both.`)
	checkSendGridAddresses(l, "reply_to", l.replyTo)
}

// checkSendGridAddresses wants each to be one address, and none to be there twice.
func checkSendGridAddresses(l *letter, field string, given []contact) {
	seen := map[string]bool{}
	for _, one := range given {
		address := strings.ToLower(one.Email)
		parsed, _ := parseContacts(field, one)
		l.forbid(len(parsed) != 1, field, `An "email" in %q is one address, not %.200q.`, field, one.Email)
		l.forbid(len(parsed) == 1 && len(parsed[0].Address) > 320, field, "An address has at most 320 characters, unlike %.200q.", one.Email)
		l.forbid(seen[address], field, "The address %.200q is in %q more than once.", one.Email, field)
		seen[address] = true
	}
}

func (r sendGridRequest) checkContent(l *letter) {
	l.require("content", len(r.Content) > 0 || l.hosted())
	afterOther := false
	for i, content := range r.Content {
		l.require("content.type", content.Type != "")
		l.require("content.value", content.Value != "")
		l.forbid(strings.ContainsAny(content.Type, ";\r\n"), "content.type", "A content type cannot have a ';' or a line break, unlike %.200q.", content.Type)
		l.forbid(content.Type == "text/plain" && i > 0 || content.Type == "text/html" && afterOther,
			"content", "The content must have text/plain first, then text/html, then any other type.")
		afterOther = afterOther || content.Type != "text/plain" && content.Type != "text/x-amp-html"
	}
	for _, file := range r.Attachments {
		l.require("attachments.filename", file.Filename != "")
		l.require("attachments.content", len(file.Content) > 0)
		l.require("attachments.content_id", file.Disposition != "inline" || file.ContentID != "")
		l.forbid(!slices.Contains([]string{"", "inline", "attachment"}, file.Disposition),
			"attachments.disposition", `An attachment's disposition is "inline" or "attachment", not %.200q.`, file.Disposition)
		l.forbid(strings.Contains(file.Type, ";"), "attachments.type", "An attachment's type cannot have a ';', unlike %.200q.", file.Type)
		l.forbid(strings.ContainsAny(file.Filename+file.Type+file.ContentID, "\r\n"),
			"attachments", "An attachment's filename, type and content_id cannot have a line break.")
	}
}

func (r sendGridRequest) checkSettings(l *letter) {
	l.forbid(len(r.Categories) > 10, "categories", "The request has %d categories: the limit is 10.", len(r.Categories))
	for i, category := range r.Categories {
		l.forbid(len(category) > 255 || !isASCII(category), "categories", "A category has at most 255 ASCII characters, unlike %.200q.", category)
		l.forbid(slices.Index(r.Categories, category) < i, "categories", "The category %.200q is there twice.", category)
	}
	l.forbid(len(r.IPPool) == 1 || len(r.IPPool) > 64, "ip_pool_name", "An IP pool's name has 2 to 64 characters.")
	if r.ASM != nil {
		l.require("asm.group_id", r.ASM.Group != nil)
		l.forbid(len(r.ASM.Groups) > 25, "asm.groups_to_display", "At most 25 unsubscribe groups can be displayed.")
	}
	s := r.MailSettings
	l.forbid(s.BypassAll.Enable && (s.BypassSpam.Enable || s.BypassBounce.Enable || s.BypassUnsubscribe.Enable),
		"mail_settings", `"bypass_list_management" cannot be combined with another bypass.`)
}

func (p sendGridPersonalization) check(l *letter, arguments map[string]string) {
	l.require("personalizations.to", len(p.To) > 0)
	l.require("personalizations.cc", p.Cc == nil || len(p.Cc) > 0)
	l.require("personalizations.bcc", p.Bcc == nil || len(p.Bcc) > 0)
	l.require("subject", l.subject != "" || l.hosted())
	checkSendGridAddresses(l, "from", []contact{l.from})
	checkSendGridAddresses(l, "personalizations", slices.Concat(p.To, p.Cc, p.Bcc))
	const reserved = "x-sg-id x-sg-eid received dkim-signature content-type content-transfer-encoding to from subject reply-to cc bcc"
	for _, header := range l.headers {
		l.forbid(listed(reserved, header.Name), "headers", "The header %q is reserved.", header.Name)
	}
	l.forbid(len(p.Substitutions) > 0 && strings.HasPrefix(l.about.Template, "d-"),
		"personalizations.substitutions", `A dynamic template takes "dynamic_template_data", not substitutions.`)
	l.forbid(len(p.TemplateData) > 0 && !strings.ContainsRune("{n", rune(p.TemplateData[0])),
		"personalizations.dynamic_template_data", `"dynamic_template_data" must be an object.`)
	l.forbid(sizeOf(arguments) > sendGridMaxValues, "custom_args", "The custom arguments have more than %d bytes.", sendGridMaxValues)
	l.forbid(sizeOf(p.Substitutions) > sendGridMaxValues, "personalizations.substitutions", "The substitutions have more than %d bytes.", sendGridMaxValues)
}

func sizeOf(values map[string]string) (bytes int) {
	for name, value := range values {
		bytes += len(name) + len(value)
	}
	return bytes
}
