package report

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/report/view"
)

//go:embed page.html
var pageTemplate embed.FS

//go:embed page.css
var pageStyle string

// maxUnfolded is how many runs the page opens with.
const maxUnfolded = 3

type page struct {
	Document
	Style   template.CSS
	Shares  []share
	Started time.Time
	Took    time.Duration
	// Repeated says that the statistics are worth showing.
	Repeated bool
	Shown    []pageRun
}

type pageRun struct {
	view.Run
	Label, File, Folder string
	// Fault names the check that decided the state.
	Fault    string
	Unfolded bool
	Reviews  []pageReview
}

type pageReview struct{ ID, Question string }

// writePage writes the HTML report, the worst runs first.
func (s *Suite) writePage(dir string, doc Document) error {
	runs := s.results()
	p := page{Document: doc, Style: template.CSS(view.Style + pageStyle), Shares: shares(runs), Repeated: anyRepeated(doc.Scenarios)}
	p.Started, p.Took = span(runs)
	reviews := map[*record.Record][]pageReview{}
	for _, r := range s.openReviews() {
		reviews[r.run.Record] = append(reviews[r.run.Record], pageReview{r.id, r.question()})
	}

	order := make([]int, len(runs))
	for i := range order {
		order[i] = i
	}
	states := worstFirst()
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(slices.Index(states, runs[a].Verdict.State), slices.Index(states, runs[b].Verdict.State))
	})
	room := view.NewPage()
	for place, i := range order {
		run, folder := runs[i], doc.Runs[i].Folder
		shown := pageRun{
			Run:   room.Run(run.Record, run.Verdict, func(mail int) string { return path.Join(folder, saved.MailFile(mail)) }),
			Label: run.label(p.Repeated), File: run.File, Folder: folder, Reviews: reviews[run.Record],
		}
		if shown.State != record.Complete {
			shown.Fault = firstFault(shown.Verdict)
		}
		shown.Unfolded = len(runs) == 1 || shown.Fault != "" && shown.Recorded && place < maxUnfolded
		p.Shown = append(p.Shown, shown)
	}
	templates := view.Templates(pageTemplate, "page.html", template.FuncMap{
		"chance":   chance,
		"headline": Repeats.headline,
		"percent":  func(p float64) int { return int(p*100 + 0.5) },
		"seconds":  func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) },
	})
	return writeFile(filepath.Join(dir, PageFile), func(w io.Writer) error { return templates.ExecuteTemplate(w, "page.html", p) })
}

// span returns when the first run started, and how much later the last one ended.
func span(runs []Run) (started time.Time, took time.Duration) {
	var ended time.Time
	for _, run := range runs {
		if rec := run.Record; rec != nil {
			if started.IsZero() || rec.Started.Before(started) {
				started = rec.Started
			}
			if rec.Closed.After(ended) {
				ended = rec.Closed
			}
		}
	}
	return started, max(ended.Sub(started), 0)
}
