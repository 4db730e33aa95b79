package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// What a report folder holds.
const (
	// PageFile is the HTML page.
	PageFile     = "index.html"
	documentFile = "report.json"
	junitFile    = "junit.xml"
	runsFolder   = "runs"
)

// Write makes dir the suite's report folder. An older report there is replaced
// whole, and nothing else is touched. Call it before the first run too: that
// finds a folder that cannot be written while nothing has been triggered, and
// a suite that is then killed leaves no older, green report behind.
func (s *Suite) Write(dir string) error {
	if err := s.write(dir); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

func (s *Suite) write(dir string) error {
	names := []string{runsFolder, junitFile, PageFile, documentFile}
	if err := checkReplaceable(dir, names); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The new report is whole before the old one is moved.
	stage, err := os.MkdirTemp(dir, ".sentproof-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := os.Mkdir(filepath.Join(stage, runsFolder), 0o755); err != nil {
		return err
	}
	for i := range s.Runs {
		s.Runs[i].cache = cmp.Or(s.Runs[i].cache, new(lineage.Cache))
	}
	doc := s.Document()
	for i, run := range s.results() {
		if run.Record != nil {
			if err := saved.WriteRunWith(filepath.Join(stage, doc.Runs[i].Folder), run.Record, run.Verdict, run.cache); err != nil {
				return err
			}
		}
	}
	if err := s.render(stage, doc); err != nil {
		return err
	}
	for _, name := range names {
		if err := swap(filepath.Join(stage, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// swap puts next in the place of current, which is left beside next.
func swap(next, current string) error {
	if err := os.Rename(current, next+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := os.Rename(next, current)
	if err != nil {
		_ = os.Rename(next+".old", current) // there may have been none
	}
	return err
}

// render writes the files that are made from the runs.
func (s *Suite) render(dir string, doc Document) error {
	return errors.Join(
		s.writePage(dir, doc),
		writeFile(filepath.Join(dir, junitFile), func(w io.Writer) error { return s.writeJUnit(w, doc) }),
		writeFile(filepath.Join(dir, documentFile), doc.Write),
	)
}

func writeFile(path string, write func(io.Writer) error) error {
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return saved.Replace(path, text.Bytes())
}

// checkReplaceable makes sure that the names are free in dir, or belong to a report.
func checkReplaceable(dir string, names []string) error {
	if saved.ReadJSON(filepath.Join(dir, documentFile), reportKind, new(saved.Head)) == nil {
		return nil
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s is not a report folder of this version, and its %s would be overwritten: name another folder", dir, name)
		}
	}
	return nil
}

var (
	notInSlug   = regexp.MustCompile(`[^a-z0-9]+`)
	isRunFolder = regexp.MustCompile(`^` + runsFolder + `/[a-z0-9-]+$`).MatchString
)

// runFolder names a run's folder in a way that every file system takes.
func runFolder(index int, run Run) string {
	slug := notInSlug.ReplaceAllString(strings.ToLower(mask.Text(run.label(false))), "-")
	return path.Join(runsFolder, strings.TrimRight(fmt.Sprintf("%03d-%.48s", index+1, strings.TrimLeft(slug, "-")), "-"))
}
