package web

import (
	"regexp"
	"slices"
	"strings"
)

var (
	optsOut = regexp.MustCompile(`(?i)unsub|opt.?out|\bstop\b|\bremove\b|abmelden|abbestellen|austragen|d[ée]sabonn|d[ée]sinscri|baja\b|cancelar|disiscri|annulla|afmelden|uitschrijven|отпис|配信停止|退订`)
	optsIn  = regexp.MustCompile(`(?i)subscribe|undo|\bkeep\b|\bstay\b|\bcancel\b|mistake|sign.?(in|up|out)|log.?(in|out)|search|feedback|anmelden|abonn|suscrib`)
	negates = regexp.MustCompile(`(?i)^(no\b|don.?t|do not|undo)`)
)

// OptOut returns how to confirm on the page behind an unsubscribe link. It
// returns false if there is nothing to confirm, as when the link alone has
// done it and the page offers only a way back.
func (p *Page) OptOut() (Input, bool) {
	var neutral []*control
	for _, form := range p.forms() {
		for _, button := range form.where((*control).submits) {
			switch {
			case negates.MatchString(button.label):
			case optsOut.MatchString(button.label):
				return Input{Button: button.label}, true
			case !optsIn.MatchString(button.label) && strings.EqualFold(form.element.AttrOr("method", ""), "post"):
				neutral = append(neutral, button)
			}
		}
	}
	if len(neutral) == 0 {
		return Input{}, false
	}
	// Of several that say nothing, none is picked, so that filling in the form lists them.
	if slices.ContainsFunc(neutral, func(c *control) bool { return c.label != neutral[0].label }) {
		return Input{}, true
	}
	return Input{Button: neutral[0].label}, true
}
