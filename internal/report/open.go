package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/report/saved"
	"github.com/sentproof/sentproof/internal/verdict/judge"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
)

// maxDepth is how far below a named folder saved runs are looked for.
const maxDepth = 16

// folder is a report, or the one run that a Go test saved.
type folder struct {
	dir    string
	single bool
	suite  *Suite
}

// Archive is saved runs, judged again.
type Archive struct {
	// Suite is all of them as one.
	*Suite
	folders []folder
}

// Open reads reports and the runs that Go tests saved, each in or below one of
// the folders, judges every run again, and merges them.
func Open(dirs ...string) (*Archive, error) { return OpenFor("", dirs...) }

// OpenFor is [Open] for a merge into the folder out. An earlier merge there is no input
// unless it is named, since its runs could pass for a shard that is missing now.
func OpenFor(out string, dirs ...string) (*Archive, error) {
	var a Archive
	for _, dir := range dirs {
		if name := filepath.Base(dir); name == documentFile || name == PageFile || name == saved.RunFile {
			dir = filepath.Dir(dir)
		}
		found, err := find(dir, 0)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no report: there is no %s or %s in it or below it", dir, documentFile, saved.RunFile)
		}
		if len(found) > 1 {
			found = slices.DeleteFunc(found, func(f folder) bool { return f.suite.merged != nil && sameFolder(f.dir, out) })
		}
		a.folders = append(a.folders, found...)
	}
	// A Go test that failed several times saved several runs of one scenario.
	repeats := map[string]int{}
	for _, f := range a.folders {
		if f.single {
			run := &f.suite.Runs[0]
			repeats[run.Verdict.Name]++
			run.Planned = Planned{Scenario: run.Verdict.Name, Repeat: repeats[run.Verdict.Name]}
			f.suite.Plan = []Planned{run.Planned}
		}
	}
	a.Suite = merge(a.folders)
	return &a, nil
}

func find(dir string, depth int) ([]folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	has := map[string]bool{}
	for _, entry := range entries {
		has[entry.Name()] = true
	}
	// Below the named folder, other programs may have files of the same names.
	skip := func(err error) bool { return depth > 0 && errors.Is(err, saved.ErrForeign) && !isOurPage(dir) }
	if has[documentFile] {
		if suite, err := readReport(dir); !skip(err) {
			return []folder{{dir, false, suite}}, err
		}
	}
	if has[saved.RunFile] {
		if run, err := readRun(dir); !skip(err) {
			return []folder{{dir, true, &Suite{Runs: []Run{run}}}}, err
		}
	}
	// Without its list of runs, what is left of a report could pass for the whole.
	if isOurPage(dir) || has[saved.MailFile(0)] || has[runsFolder] && holdsRuns(filepath.Join(dir, runsFolder)) {
		return nil, fmt.Errorf("%s is damaged: it has neither %s nor %s", dir, documentFile, saved.RunFile)
	}
	var found []folder
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".sentproof-") || entry.Name() == ".git" || entry.Name() == "node_modules" {
			continue
		}
		if depth == maxDepth {
			return nil, fmt.Errorf("%s is more than %d folders deep: name a folder nearer to the reports", dir, maxDepth)
		}
		below, err := find(filepath.Join(dir, entry.Name()), depth+1)
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

func holdsRuns(dir string) bool {
	runs, _ := fs.Glob(os.DirFS(dir), "[0-9][0-9][0-9]*/"+saved.RunFile) // the pattern is well formed
	return len(runs) > 0
}

func isOurPage(dir string) bool {
	page, err := os.Open(filepath.Join(dir, PageFile))
	if err != nil {
		return false
	}
	defer page.Close()
	start := make([]byte, 256)
	n, _ := page.Read(start) // what cannot be read is not ours
	return strings.Contains(string(start[:n]), `<meta name="generator" content="sentproof">`)
}

func readReport(dir string) (*Suite, error) {
	var doc Document
	if err := saved.ReadJSON(filepath.Join(dir, documentFile), reportKind, &doc); err != nil {
		return nil, err
	}
	damaged := func(format string, args ...any) error {
		return fmt.Errorf("%s is damaged: %s", filepath.Join(dir, documentFile), fmt.Sprintf(format, args...))
	}
	if doc.Shard != (Shard{}) && !doc.Shard.valid() {
		return nil, damaged("there is no shard %s", doc.Shard)
	}
	if doc.Merged != nil && doc.Merged.Count > maxShards {
		return nil, damaged("it is of more than %d shards", maxShards)
	}
	if doc.Plan == nil || doc.Runs == nil {
		return nil, damaged("it lacks its plan or its runs")
	}
	suite := &Suite{Title: doc.Title, Shard: doc.Shard, Plan: doc.Plan, problems: doc.Problems, merged: upgradeMerged(doc)}
	for _, result := range doc.Runs {
		if result.Folder == "" {
			continue
		}
		run, err := readListed(dir, result)
		if errors.Is(err, saved.ErrNewer) {
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: the run %q cannot be read: %s", dir, result.Name, err.Error())
		}
		suite.Runs = append(suite.Runs, run)
	}
	return suite, nil
}

func readListed(dir string, result Result) (Run, error) {
	if !isRunFolder(result.Folder) {
		return Run{}, fmt.Errorf("%q is not a run's folder", result.Folder)
	}
	for _, part := range []string{runsFolder, result.Folder} {
		if info, err := os.Lstat(filepath.Join(dir, part)); err == nil && !info.IsDir() {
			return Run{}, fmt.Errorf("%s is not a plain folder", part)
		}
	}
	run, err := readRun(filepath.Join(dir, result.Folder))
	if err != nil {
		return Run{}, err
	}
	if run.Record.TraceID != result.TraceID {
		return Run{}, fmt.Errorf("%s holds another run", result.Folder)
	}
	run.Planned, run.folder = result.Planned, result.Folder
	return run, nil
}

func readRun(dir string) (Run, error) {
	rec, verdict, err := saved.ReadRun(dir)
	if err != nil {
		return Run{}, err
	}
	cache := new(lineage.Cache)
	return Run{Record: rec, Verdict: judge.JudgeWith(rec, cache), dir: dir, folder: ".", was: verdict.State, cache: cache}, nil
}

// Folders returns the folders that were read.
func (a *Archive) Folders() []string {
	var dirs []string
	for _, f := range a.folders {
		dirs = append(dirs, f.dir)
	}
	return dirs
}

// Refresh writes the page, the JUnit file and report.json of each folder again
// from its own runs, which it leaves as they are. A Go test's folder gets only a page.
func (a *Archive) Refresh() error {
	for _, f := range a.folders {
		if err := f.refresh(); err != nil {
			return fmt.Errorf("render %s: %w", f.dir, err)
		}
	}
	return nil
}

func (f folder) refresh() error {
	doc := f.suite.document(func(_ int, run Run) string { return run.folder })
	if !f.single {
		return f.suite.render(f.dir, doc)
	}
	if _, err := os.Lstat(filepath.Join(f.dir, PageFile)); err == nil && !isOurPage(f.dir) {
		return fmt.Errorf("its %s is not a report's, and would be overwritten", PageFile)
	}
	return f.suite.writePage(f.dir, doc)
}

// Write is like [Suite.Write], but of the folders that were read it replaces only an earlier merge.
// Answers that were given in the report that it replaces are kept.
func (a *Archive) Write(dir string) error {
	for _, f := range a.folders {
		switch {
		case sameFolder(f.dir, dir) && len(a.folders) == 1:
			return a.Refresh()
		case sameFolder(f.dir, dir) && f.suite.merged == nil, f.single && sameFolder(filepath.Join(f.dir, ".."), filepath.Join(dir, runsFolder)):
			return fmt.Errorf("%s holds runs that are being read: name another folder to write to", dir)
		}
	}
	if err := a.takeAnswersFrom(dir); err != nil {
		return fmt.Errorf("will not replace a report whose answers cannot be read: %w", err)
	}
	return a.Suite.Write(dir)
}

func (a *Archive) takeAnswersFrom(dir string) error {
	var old Document
	if saved.ReadJSON(filepath.Join(dir, documentFile), reportKind, &old) != nil {
		return nil //nolint:nilerr // there is no report, and Write sees to what else is there
	}
	asking := map[string]*Run{}
	for _, r := range a.reviews() {
		asking[r.run.Record.TraceID] = r.run
	}
	for _, result := range old.Runs {
		if run := asking[result.TraceID]; run != nil && result.Folder != "" {
			earlier, err := readListed(dir, result)
			if err != nil {
				return err
			}
			if earlier.identity() == run.identity() {
				takeAnswers(run, earlier)
			}
		}
	}
	return nil
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Document is like [Suite.Document], but names each run's folder as it was read.
func (a *Archive) Document() Document {
	return a.document(func(_ int, run Run) string { return filepath.ToSlash(run.dir) })
}
