package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/sentproof/sentproof/internal/report/exploration"
	"github.com/sentproof/sentproof/internal/scenario/explore"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
	"github.com/sentproof/sentproof/internal/scenario/runner"
	"github.com/sentproof/sentproof/internal/text/term"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
)

// exploreCrash explores a scenario that passes although its notifier has a bug, and says whether just that bug was found.
func exploreCrash(ctx context.Context, r *runner.Runner, files fs.FS, dir string, out io.Writer) (bool, error) {
	s, err := trial{bug: notifier.MarksBeforeSending, file: "two-contacts.yaml"}.load(r, files)
	if err != nil {
		return false, err
	}
	fmt.Fprint(out, "\nA bug that no step looks for: the scenario passes, and sentproof explore finds it\n\n")
	term.Status(out, "exploring")
	result := explore.Run(ctx, r, s, explore.Config{Depth: 1, Parallel: parallel})
	term.Status(out, "")
	folder := exploration.Folder{Dir: filepath.Join(dir, "_exploration")}
	if err := cmp.Or(ctx.Err(), folder.Save(result)); err != nil {
		return false, err
	}
	result.WriteText(out)
	found := len(result.Failures) == 1 && result.Failures[0].Cause == hazard.CrashLoss
	if !found {
		fmt.Fprintf(out, "\nUNEXPECTED: wanted one failure, with the cause %s\n", hazard.CrashLoss)
	}
	return found, nil
}
