package webui

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/serve/traces"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

type trace struct {
	view.Run
	ID string
}

func (p *inboxPage) trace(r *http.Request, s *screen) error {
	id := r.PathValue("id")
	rec, err := p.Trace(r.Context(), id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err != nil || traces.IsEmpty(rec) {
		return fmt.Errorf("the trace %q is %w. It will show here when its mail or its evidence arrives", wording.Shorten(id, maxLabel), store.ErrNotFound)
	}
	decoded := new(lineage.Cache)
	verdict := judge.JudgeWith(rec, decoded)
	run := view.NewPage().RunWith(rec, verdict, decoded, func(i int) string { return messagePath(rec.Messages[i].ID) })
	s.Title = "Trace " + id
	s.Trace = &trace{run, id}
	return nil
}
