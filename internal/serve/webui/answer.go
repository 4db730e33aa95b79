package webui

import (
	"net/http"
	"slices"
)

// answerButton sends one of a recipient's answers.
type answerButton struct {
	// Name is the button's value, and Route the API's name for it.
	Name, Route, Label string
	kind               string
	auto               bool
}

func allAnswers() []answerButton {
	return []answerButton{
		{Name: "reply", Route: "reply", Label: "Reply"},
		{Name: "away", Route: "reply", Label: "Out of office", auto: true},
		{Name: "hard", Route: "bounce", Label: "Hard bounce", kind: "hard"},
		{Name: "soft", Route: "bounce", Label: "Soft bounce", kind: "soft"},
		{Name: "complain", Route: "complain", Label: "Complain"},
		{Name: "delivered", Route: "delivered", Label: "Delivered"},
	}
}

// Answers are those that the server has an address for.
func (o offers) Answers() []answerButton {
	return slices.DeleteFunc(allAnswers(), func(b answerButton) bool { return !slices.Contains(o.Actions, b.Route) })
}

// CanReply says whether an answer can have a text.
func (o offers) CanReply() bool { return slices.Contains(o.Actions, "reply") }

func (p *inboxPage) answer(w http.ResponseWriter, r *http.Request) error {
	i := slices.IndexFunc(allAnswers(), func(b answerButton) bool { return b.Name == r.FormValue("answer") })
	if i < 0 {
		return refusal{http.StatusBadRequest, "the form names no answer"}
	}
	button := allAnswers()[i]
	request := struct {
		Recipient, Text, Kind string
		All, Auto             bool
	}{r.FormValue("recipient"), r.FormValue("text"), button.kind, r.FormValue("all") != "" && !button.auto, button.auto}
	receipt := struct{ Label, Person, Via, Answer string }{Label: button.Label}
	if err := p.call(r.Context(), "POST "+apiPath(r.PathValue("id"), button.Route), request, &receipt); err != nil {
		return err
	}
	return p.render(w, http.StatusOK, "receipt", receipt)
}
