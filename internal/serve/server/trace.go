package server

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/serve/store"
	"github.com/sentproof/sentproof/internal/serve/traces"
	"github.com/sentproof/sentproof/internal/verdict/diagnose"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

type trace struct {
	TraceID string       `json:"trace_id"`
	State   record.State `json:"state"`
	// Joined are the other traces that are judged with this one.
	Joined     []string           `json:"joined"`
	Verdict    record.Verdict     `json:"verdict"`
	Duplicates []record.Duplicate `json:"duplicates"`
	Chain      []record.Node      `json:"chain"`
	Evidence   []record.Evidence  `json:"evidence"`
	Messages   []summary          `json:"messages"`
	Attempts   []inbox.Attempt    `json:"attempts"`
}

func (s *Server) showTrace(x *exchange) error {
	id, drained, requireEvidence := x.r.PathValue("id"), x.flag("drained"), x.flag("require_evidence")
	if x.err != nil {
		return x.err
	}
	rec, err := s.traces.Record(x.r.Context(), id, drained)
	if err != nil {
		return err
	}
	if traces.IsEmpty(rec) {
		return problemf(http.StatusNotFound, "no mail and no evidence has the trace ID %q", id)
	}
	rec.Policy.RequireEvidence = rec.Policy.RequireEvidence || requireEvidence
	rec.Policy.Waive = append(rec.Policy.Waive, x.params["waive"]...)
	decoded := new(lineage.Cache)
	verdict := judge.JudgeWith(rec, decoded)
	doc := trace{
		TraceID: id, State: verdict.State, Joined: orEmpty(rec.Adopted), Verdict: verdict, Duplicates: orEmpty(verdict.Duplicates),
		Chain:    orEmpty(diagnose.Timeline(diagnose.Input{Graph: lineage.New(rec, decoded), Window: diagnose.DefaultWindow})),
		Evidence: rec.Evidence, Messages: []summary{}, Attempts: rec.Attempts,
	}
	for _, m := range rec.Messages {
		items, err := s.store.ItemsAt(x.r.Context(), m.Cursor)
		if err != nil {
			return err
		}
		doc.Messages = append(doc.Messages, s.summary(s.finder.Mail(store.Mail{Message: m, Flags: first(items).Flags, Tags: first(items).Tags})))
	}
	return answer(x, doc)
}

func (s *Server) addEvidence(x *exchange) error {
	log, err := x.body(maxLogBody)
	if err != nil {
		return err
	}
	receipt, err := s.traces.AddLog(x.r.Context(), log)
	switch {
	case errors.Is(err, traces.ErrCompressed):
		return problemf(http.StatusUnsupportedMediaType, "%v", err)
	case err != nil:
		return fmt.Errorf("none of the lines was stored: %w", err)
	case len(receipt.Malformed) == 0:
		return answer(x, receipt)
	}
	bad := receipt.Malformed[0]
	reply(x.w, http.StatusUnprocessableEntity, struct {
		Error string
		traces.Receipt
	}{fmt.Sprintf("line %d: %s; the sound lines were stored, so do not send them again", bad.Line, bad.Error), receipt})
	return nil
}

func (s *Server) addRun(x *exchange) error {
	packed, err := x.body(maxLogBody)
	if err == nil {
		err = s.traces.AddRun(x.r.Context(), packed)
	}
	if errors.Is(err, traces.ErrNotARun) {
		return problemf(http.StatusBadRequest, "%v", err)
	}
	if err != nil {
		return err
	}
	return answer(x, traces.Receipt{Stored: 1, Malformed: []traces.Malformed{}})
}
