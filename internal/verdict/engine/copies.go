package engine

import (
	"slices"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// Copies returns the IDs of the strays that repeat one of a run's own messages: a fresh trace ID
// excuses nothing. The strays' evidence may show that they are for separate events. The input gives the settings.
func Copies(own, strays Seen, in diagnose.Input) []string {
	isOwn, served := map[string]bool{}, map[string]bool{}
	for _, m := range own.Messages {
		isOwn[m.ID] = true
		for _, to := range m.Recipients() {
			served[to] = true
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(strays.Messages), func(m inbox.Message) bool {
		return isOwn[m.ID] || !slices.ContainsFunc(m.Recipients(), func(to string) bool { return served[to] })
	})
	if len(candidates) == 0 {
		return nil
	}
	in.Messages = slices.Concat(own.Messages, candidates)
	in.Attempts = slices.Concat(own.Attempts, strays.Attempts)
	in.Evidence = slices.Concat(own.Evidence, strays.Evidence)
	var copies []string
	for _, group := range diagnose.Duplicates(in) {
		if slices.ContainsFunc(group.Messages, func(id string) bool { return isOwn[id] }) {
			copies = append(copies, slices.DeleteFunc(slices.Clone(group.Messages), func(id string) bool { return isOwn[id] })...)
		}
	}
	return copies
}
