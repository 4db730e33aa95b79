package harness

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/compose"
	"github.com/sentproof/sentproof/internal/transport/answer"
	"github.com/sentproof/sentproof/internal/transport/wayback"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

func (Reply) kind() record.StepKind     { return record.StepReply }
func (Bounce) kind() record.StepKind    { return record.StepBounce }
func (Complain) kind() record.StepKind  { return record.StepComplain }
func (Delivered) kind() record.StepKind { return record.StepDelivered }
func (SendMail) kind() record.StepKind  { return record.StepSendMail }

func (r Reply) do(ctx context.Context, a *stepRun) {
	if a.Step.Name = "reply"; r.Auto {
		a.Step.Name = "reply automatically"
	}
	content := a.written(r.Text, r.HTML, r.Attachments)
	a.answerMail(ctx, sending{repetition{r.Times, r.Together}, r.Again, r.Within}, func(original answer.Original) (*wayback.Parcel, error) {
		return a.back.Reply(original, answer.Reply{Content: content, All: r.All, Auto: r.Auto})
	})
}

func (b Bounce) do(ctx context.Context, a *stepRun) {
	kind, err := wayback.BounceKind(b.Kind)
	if err != nil {
		a.misused("%v", err)
		return
	}
	a.Step.Name = judge.SentName(kind)
	a.report(ctx, kind, sending{repetition{b.Times, b.Together}, b.Again, b.Within})
}

func (c Complain) do(ctx context.Context, a *stepRun) {
	a.report(ctx, record.SentComplaint, sending{repetition{c.Times, c.Together}, c.Again, c.Within})
}

func (d Delivered) do(ctx context.Context, a *stepRun) {
	a.report(ctx, record.SentDelivered, sending{repetition{d.Times, d.Together}, d.Again, d.Within})
}

func (a *stepRun) report(ctx context.Context, kind record.SentKind, s sending) {
	a.answerMail(ctx, s, func(original answer.Original) (*wayback.Parcel, error) {
		a.addInput(original.Recipient)
		return a.back.Report(kind, original)
	})
}

// answerMail sends what the recipient of the last mail makes of it.
func (a *stepRun) answerMail(ctx context.Context, s sending, write func(answer.Original) (*wayback.Parcel, error)) {
	if a.mail == nil {
		a.misused(noMailYet)
		return
	}
	a.sendBack(ctx, s, func() (*wayback.Parcel, error) { return write(answer.To(a.mail.recipient, a.mail.Message)) })
}

func (m SendMail) do(ctx context.Context, a *stepRun) {
	a.Step.Name = "send a mail"
	var letter answer.Letter
	if !m.Again {
		var err error
		if letter, err = m.letter(a); err != nil {
			a.misused("%v", err)
			return
		}
	}
	a.sendBack(ctx, sending{repetition{m.Times, m.Together}, m.Again, m.Within}, func() (*wayback.Parcel, error) {
		return a.back.Mail(record.SentMail, answer.Original{}, letter)
	})
}

func (m SendMail) letter(a *stepRun) (answer.Letter, error) {
	if m.Raw == nil {
		if len(m.To) == 0 && a.back.Address() != "" {
			m.To = []string{a.back.Address()}
		}
		m.From = cmp.Or(m.From, a.Address("sender"))
		a.addInput(strings.Join(append([]string{m.From, m.Subject}, m.To...), "\n"))
		return a.back.Writer().Mail(m.From, m.To, m.Subject, a.written(m.Text, m.HTML, m.Attachments))
	}
	if m.Subject+m.Text+m.HTML != "" || len(m.Attachments) > 0 {
		return answer.Letter{}, errors.New("a saved mail is sent as it is: give it no subject, text, html or attachments")
	}
	letter, err := answer.Saved(m.Raw, m.From, m.To)
	subject := inbox.Message{Raw: letter.Raw}.Header().Get("Subject")
	a.addInput(strings.Join([]string{letter.From, subject, letter.Said}, "\n"))
	return letter, err
}

// written returns what a person wrote, and notes it as the step's input. What a reply quotes is the application's own.
func (a *stepRun) written(text, html string, files []File) answer.Content {
	content := answer.Content{Text: text, HTML: html}
	a.addInput(text + "\n" + html)
	for _, file := range files {
		content.Attachments = append(content.Attachments, compose.Part{Filename: file.Filename, MediaType: file.ContentType, Content: file.Data})
		if a.addInput(file.Filename); len(file.Data) <= maxInputFile && utf8.Valid(file.Data) {
			a.addInput(string(file.Data))
		}
	}
	return content
}

// maxInputFile is the largest attachment whose text counts as a step's input.
const maxInputFile = 64 << 10

// sending is how a step sends its parcel.
type sending struct {
	repetition
	again  bool
	within time.Duration
}

// parcel returns what the step sends. A step that is done once more after a crash keeps its own, as a provider does.
func (a *stepRun) parcel(again bool, write func() (*wayback.Parcel, error)) (*wayback.Parcel, bool) {
	switch latest := a.back.latestOf(a.Step.Kind); {
	case again && latest.parcel == nil:
		a.misused("there is nothing to send again: no %s step has sent anything", a.Step.Kind)
		return nil, false
	case again:
		a.noteHazard(record.HazardReplay)
		return latest.parcel, true
	case latest.by == a:
		return latest.parcel, true
	}
	parcel, err := write()
	if _, unset := errors.AsType[*wayback.UnsetError](err); unset {
		a.misused("%v", err)
	} else if err != nil {
		a.unknown("something to send", err.Error())
	} else {
		a.back.keep(a.Step.Kind, keptParcel{parcel, a})
	}
	return parcel, err == nil
}

// sendBack sends a parcel as often as the step asks.
func (a *stepRun) sendBack(ctx context.Context, s sending, write func() (*wayback.Parcel, error)) {
	parcel, ok := a.parcel(s.again, write)
	if !ok {
		return
	}
	within := a.within(s.within)
	a.mu.Lock()
	step := len(a.steps) + 1
	a.mu.Unlock()
	a.repeat(ctx, s.repetition, func(ctx context.Context, try *stepRun) bool {
		bounded, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		receipt, err := parcel.Send(bounded)
		receipt.Step = step
		a.back.note(receipt, within)

		want := judge.WantsTaken(receipt.Sent)
		refusal, refused := errors.AsType[*wayback.RefusedError](err)
		switch {
		case refused && s.again && !refusal.Broke && receipt.Via != "mailbox":
			try.pass(want+", or refuses it as known", refusal.Answer)
			return true
		case refused:
			try.fail(want, refusal.Answer).Next = refusal.Remedy
			try.broke = refusal.Broke
			return !refusal.Broke
		case err != nil:
			try.noAnswer(ctx, want, within, err)
			return false
		default:
			try.pass(want, receipt.Answer)
			return true
		}
	})
}
