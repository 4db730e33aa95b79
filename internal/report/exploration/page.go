package exploration

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path"
	"path/filepath"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/report/view"
	"github.com/sentproof/sentproof/internal/verdict/hazard"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

//go:embed page.html
var pageTemplate embed.FS

//go:embed page.css
var pageStyle string

// What a report folder holds.
const (
	// PageFile is the HTML page.
	PageFile     = "index.html"
	documentFile = "report.json"
	junitFile    = "junit.xml"
	trialsFolder = "trials"
)

type page struct {
	State    record.State
	Style    template.CSS
	Sections []section
}

type section struct {
	Summary
	Table table
	Found []found
	Pairs []cell
	// IDs has the anchor of each trial that failed.
	IDs map[*hazard.Trial]string
}

// found is a failure with the trials that show it.
type found struct {
	Failure
	YAML string
	Runs []shownTrial
}

type shownTrial struct {
	view.Run
	ID, Label, Folder string
}

// Write makes dir the report folder of the results. An older one there is replaced, and nothing else is touched.
// Call it before the first trial too, so that an exploration that is killed leaves no older, green report behind.
func Write(dir string, results []*Result) error {
	if err := write(dir, results); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

func write(dir string, results []*Result) error {
	if saved.ReadJSON(filepath.Join(dir, documentFile), documentKind, new(saved.Head)) != nil {
		for _, name := range []string{PageFile, documentFile, junitFile, trialsFolder} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return fmt.Errorf("%s is not the report of an exploration, and its %s would be overwritten: name another folder", dir, name)
			}
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	doc := NewDocument(results)
	asJSON, err := saved.Marshal(doc)
	if err := errors.Join(err, saved.Replace(filepath.Join(dir, documentFile), asJSON), os.RemoveAll(filepath.Join(dir, trialsFolder))); err != nil {
		return err
	}
	p, room := page{State: doc.State, Style: template.CSS(view.Style + pageStyle)}, view.NewPage()
	for i, r := range results {
		s, err := newSection(dir, fmt.Sprint(i+1), r, room)
		if err != nil {
			return err
		}
		p.Sections = append(p.Sections, s)
	}
	var html bytes.Buffer
	asXML, err := junit(results)
	if err := errors.Join(err, view.Templates(pageTemplate, "page.html", nil).ExecuteTemplate(&html, "page.html", p)); err != nil {
		return err
	}
	return errors.Join(saved.Replace(filepath.Join(dir, junitFile), asXML), saved.Replace(filepath.Join(dir, PageFile), html.Bytes()))
}

// newSection also saves the trials that failed, which the page links to.
func newSection(dir, number string, r *Result, room *view.Page) (section, error) {
	s := section{Summary: r.Summary(), Table: newTable(r.Trials), IDs: map[*hazard.Trial]string{}}
	for _, t := range r.Trials {
		if len(t.Hazards) > 1 && t.Ran() {
			s.Pairs = append(s.Pairs, cell{t})
		}
	}
	for i, failure := range r.Failures {
		f := found{Failure: s.Failures[i], YAML: secrets.Of(failure.Trial.Record, nil).Text(string(r.Written[i].YAML))}
		for _, t := range append([]*hazard.Trial{failure.Trial}, failure.Others...) {
			id := fmt.Sprintf("%s-%d-%s", number, len(s.IDs)+1, slug(t.Name()))
			folder := path.Join(trialsFolder, id)
			if err := saved.WriteRun(filepath.Join(dir, folder), t.Record, t.Verdict); err != nil {
				return s, err
			}
			run := room.Run(t.Record, t.Verdict, func(mail int) string { return path.Join(folder, saved.MailFile(mail)) })
			s.IDs[t], f.Runs = id, append(f.Runs, shownTrial{run, id, t.Name(), folder})
		}
		s.Found = append(s.Found, f)
	}
	return s, nil
}
