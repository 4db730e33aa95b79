package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type sesTemplate struct {
	sesExtras
	TemplateName, TemplateArn, TemplateData string
	TemplateContent                         *struct{ Subject, Text, HTML string }
}

var (
	handlebarsTag = regexp.MustCompile(`\{\{\{[^{}]*\}\}\}|\{\{[^{}]*\}\}`)
	plainVariable = regexp.MustCompile(`^[\pL\pN_-]+(?:\.[\pL\pN_-]+)*$`)
)

// fill gives a letter the template's content, or its name if SES hosts it.
func (t sesTemplate) fill(c *Call, l *letter, replacement string) {
	// Each entry of a bulk request reads the template again, which costs time even if its mail is refused.
	c.room -= len(t.TemplateData)
	if content := t.TemplateContent; content != nil {
		c.room -= len(content.Subject) + len(content.Text) + len(content.HTML)
	}
	var defaults, own map[string]json.RawMessage
	notJSON := json.Unmarshal([]byte(cmp.Or(t.TemplateData, "{}")), &defaults) != nil || json.Unmarshal([]byte(cmp.Or(replacement, "{}")), &own) != nil
	l.forbid(notJSON, "TemplateData", "The template data is not a JSON object.")
	l.forbid(max(utf8.RuneCountInString(t.TemplateData), utf8.RuneCountInString(replacement)) > sesMaxTemplateData,
		"TemplateData", "The template data has more than %d characters.", sesMaxTemplateData)
	data := merged(defaults, own)
	l.about.TemplateData = templateData(t.TemplateData)
	if replacement != "" {
		l.about.TemplateData, _ = json.Marshal(data)
	}
	content := t.TemplateContent
	if content == nil {
		l.about.Template = cmp.Or(t.TemplateName, t.TemplateArn)
		l.require("TemplateName, TemplateArn or TemplateContent", l.hosted())
		return
	}
	values := object{}
	variables := flatten(data)
	for _, tag := range handlebarsTag.FindAllString(content.Subject+"\n"+content.Text+"\n"+content.HTML, -1) {
		name := strings.TrimSpace(strings.Trim(tag, "{}"))
		value, given := variables[name]
		switch {
		case !plainVariable.MatchString(name): // a block or a helper, which we do not render
			l.about.Template, l.dropped = "(inline)", ""
			return
		case given:
			values[tag] = value // SES does not escape HTML
		case name != "amazonSESUnsubscribeUrl":
			l.dropped = fmt.Sprintf("the template data has no %.200q, so SES accepts the mail and then fails to render it", name)
		}
	}
	l.subject = content.Subject
	l.addBody("text/plain", content.Text)
	l.addBody("text/html", content.HTML)
	c.personalize(l, pairs(values))
}

// flatten returns template data by dotted names.
func flatten(data map[string]json.RawMessage) object {
	const maxDepth = 8 // each level reads its bytes again
	values := object{}
	var add func(prefix string, data map[string]json.RawMessage, depth int)
	add = func(prefix string, data map[string]json.RawMessage, depth int) {
		for name, text := range data {
			var value scalar
			var nested map[string]json.RawMessage
			if depth < maxDepth && len(name) < 200 && text[0] == '{' && json.Unmarshal(text, &nested) == nil {
				add(prefix+name+".", nested, depth+1)
			} else if json.Unmarshal(text, &value) == nil {
				values[prefix+name] = value
			}
		}
	}
	add("", data, 0)
	return values
}
