package harness

import (
	"context"

	"github.com/sentproof/sentproof/internal/transport/control"
)

// Control is for sentproof's own scenario runner. What it returns is internal, and may change in any release.
func (r *Run) Control() control.Run {
	return control.Run{
		ActUnseen: func() { r.actsUnseen = true },
		Conceal:   func(hide func(string) string) { r.conceal = hide },
		Now:       r.now, Offset: r.clockOffset, Env: r.env, NoteHazard: r.noteHazard, CheckApp: r.checkApp, StopApp: r.stopApp,
		Trigger: func(ctx context.Context, send func() bool) {
			r.trigger(ctx, func() (bool, bool) {
				failed := send()
				return failed, failed
			})
		},
	}
}
