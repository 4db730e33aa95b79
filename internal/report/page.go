package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/text/wording"
)

var (
	//go:embed page.html
	pageTemplate embed.FS
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

const (
	// maxUnfolded is how many runs the page opens with.
	maxUnfolded = 3
	// maxPlain is the most runs that a page holds as plain HTML. With more, it packs all but the first few.
	maxPlain = 80
	// maxBrief is how many of a packed run's checks are there without unpacking, for searching and printing.
	maxBrief = 3
	// maxCauses is how many kinds of failure the summary lists.
	maxCauses = 12
)

type page struct {
	Document
	Style  template.CSS
	Script template.JS
	// ScriptHash lets the page's policy allow its own script and no other.
	ScriptHash string
	Shares     []share
	Causes     []cause
	MoreCauses int
	Started    time.Time
	Took       time.Duration
	// Repeated says that the statistics are worth showing.
	Repeated bool
	Shown    []pageRun
}

type pageRun struct {
	view.Run
	ID, Label, Scenario, File, Folder string
	// Fault is the headline without what was seen.
	Fault    string
	Unfolded bool
	Reviews  []pageReview
	// Packed, if set, is the run's HTML in gzip and base64, and Brief the checks that stand for it until it is unfolded.
	Packed string
	Brief  []view.Check
}

type pageReview struct {
	ID, Question string
	About        *view.Mail
}

// cause is the runs that went wrong in the same way.
type cause struct {
	State record.State
	Fault string
	Runs  int
	// First is the ID of the first run, and Scenarios names a few.
	First     string
	Scenarios []string
}

func pageTemplates() *template.Template {
	return view.Templates(pageTemplate, "page.html", template.FuncMap{
		"chance":   chance,
		"headline": Repeats.headline,
		"percent":  func(p float64) int { return int(p*100 + 0.5) },
		"seconds":  func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) },
		"few":      func(names []string) string { return wording.And(names, 2) },
	})
}

// writePage writes the HTML report, the worst runs first.
func (s *Suite) writePage(dir string, doc Document) error {
	runs, templates, hash := s.results(), pageTemplates(), sha256.Sum256([]byte(pageScript))
	p := page{
		Document: doc, Style: template.CSS(view.Style + pageStyle), Shares: shares(runs), Repeated: anyRepeated(doc.Scenarios),
		Script: template.JS(pageScript), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	p.Started, p.Took = span(runs)

	room := view.NewPage()
	room.Scripted, room.Frames = true, math.MaxInt
	for place, i := range worstRunsFirst(runs) {
		run := runs[i]
		unfolded := len(runs) == 1 || len(runs) <= maxPlain && place < maxUnfolded && run.Record != nil && run.Verdict.State != record.Complete
		room.Folded = !unfolded
		shown := newPageRun(room, run, doc.Runs[i].Folder)
		shown.ID, shown.Label, shown.Unfolded = fmt.Sprint("run-", i+1), run.label(p.Repeated), unfolded
		if len(runs) > maxPlain && place >= maxUnfolded {
			var err error
			if shown, err = pack(templates, shown); err != nil {
				return err
			}
		}
		p.Shown = append(p.Shown, shown)
	}
	causes := causesOf(p.Shown)
	p.Causes, p.MoreCauses = causes[:min(len(causes), maxCauses)], max(0, len(causes)-maxCauses)
	return writeFile(filepath.Join(dir, PageFile), func(w io.Writer) error { return templates.ExecuteTemplate(w, "page.html", p) })
}

func worstRunsFirst(runs []Run) []int {
	order := make([]int, len(runs))
	for i := range order {
		order[i] = i
	}
	states := worstFirst()
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(slices.Index(states, runs[a].Verdict.State), slices.Index(states, runs[b].Verdict.State))
	})
	return order
}

func newPageRun(room *view.Page, run Run, folder string) pageRun {
	href := func(mail int) string { return path.Join(folder, saved.MailFile(mail)) }
	shown := pageRun{Run: room.RunWith(run.Record, run.Verdict, run.cache, href), Scenario: run.label(false), File: run.File, Folder: folder}
	if shown.Fault = shown.Headline; len(shown.Open) > 0 {
		shown.Fault = shown.Open[0].Fault
	}
	for _, step := range shown.Steps {
		if step.Kind == record.StepReview && !step.Blocked && step.Answer == nil {
			shown.Reviews = append(shown.Reviews, pageReview{reviewID(shown.TraceID, step.Number), question(step.Step), step.About})
		}
	}
	return shown
}

// pack keeps a large page small, and its document tree too.
func pack(templates *template.Template, run pageRun) (pageRun, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := cmp.Or(templates.ExecuteTemplate(zip, "result", run), zip.Close()); err != nil {
		return run, err
	}
	run.Packed = base64.RawURLEncoding.EncodeToString(packed.Bytes())
	for _, check := range run.Open[:min(len(run.Open), maxBrief)] {
		if !check.Blocked {
			run.Brief = append(run.Brief, check)
		}
	}
	run.Run = view.Run{Verdict: run.Verdict, Headline: run.Headline, Caveats: run.Caveats, Recorded: run.Recorded, Took: run.Took}
	return run, nil
}

func causesOf(runs []pageRun) []cause {
	var causes []cause
	for _, run := range runs {
		if run.State == record.Complete {
			continue
		}
		i := slices.IndexFunc(causes, func(c cause) bool { return c.State == run.State && c.Fault == run.Fault })
		if i < 0 {
			i, causes = len(causes), append(causes, cause{State: run.State, Fault: run.Fault, First: run.ID})
		}
		if causes[i].Runs++; !slices.Contains(causes[i].Scenarios, run.Scenario) {
			causes[i].Scenarios = append(causes[i].Scenarios, run.Scenario)
		}
	}
	return causes
}

// span returns when the first run started, and how much later the last one ended.
func span(runs []Run) (started time.Time, took time.Duration) {
	var ended time.Time
	for _, run := range runs {
		if rec := run.Record; rec != nil {
			if started.IsZero() || rec.Started.Before(started) {
				started = rec.Started
			}
			if end := rec.Started.Add(run.took()); end.After(ended) {
				ended = end
			}
		}
	}
	return started, max(ended.Sub(started), 0)
}
