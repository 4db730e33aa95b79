// Package saved writes one run to a folder and reads it back: run.json, with
// the mail and the screenshots as files beside it.
package saved

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/verdict/lineage"
	"github.com/sentproof/sentproof/internal/verdict/secrets"
)

// RunFile is the file that makes a folder a saved run.
const RunFile = "run.json"

const runKind = "sentproof run"

// Head is how every saved JSON file begins.
type Head struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
}

type runDocument struct {
	Head
	// Files maps each file beside run.json to its SHA-256.
	Files   map[string]string `json:"files"`
	Verdict json.RawMessage   `json:"verdict"`
	Record  json.RawMessage   `json:"record"`
	// Sealed holds those of the record's secrets that its mail holds too.
	Sealed []byte `json:"sealed,omitempty"`
}

// WriteRun saves a run in a folder, in place of any run that was saved there.
// Secrets are masked in the JSON, and the mail is written as it was sent. No
// file of anyone else is overwritten.
func WriteRun(dir string, rec *record.Record, verdict record.Verdict) error {
	return WriteRunWith(dir, rec, verdict, nil)
}

// WriteRunWith is [WriteRun] for a caller that has decoded the mail already.
func WriteRunWith(dir string, rec *record.Record, verdict record.Verdict, cache *lineage.Cache) error {
	cache = cmp.Or(cache, new(lineage.Cache))
	doc := runDocument{Head: Head{record.Format, runKind}, Files: map[string]string{}}
	files := map[string][]byte{}
	for name, data := range blobs(rec) {
		if len(*data) > 0 {
			files[name], doc.Files[name] = *data, checksum(*data)
		}
	}
	var err error
	masked, sealed := seal(rec, cache)
	doc.Sealed = sealed
	if doc.Record, err = Marshal(masked); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	if doc.Verdict, err = Marshal(mask.Value(secrets.Of(rec, cache), verdict)); err != nil {
		return fmt.Errorf("save the run: %w", err)
	}
	text, err := Marshal(doc)
	if err != nil {
		return fmt.Errorf("save the run: %w", err)
	}

	old, err := ownFiles(dir)
	if err != nil {
		return err
	}
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && old[name] == "" {
			return fmt.Errorf("%s is in the way, and is not of a saved run", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, data := range files {
		if old[name] != doc.Files[name] || !holds(filepath.Join(dir, name), data) {
			if err := Replace(filepath.Join(dir, name), data); err != nil {
				return err
			}
		}
	}
	if err := Replace(filepath.Join(dir, RunFile), text); err != nil {
		return err
	}
	for name := range old {
		if files[name] == nil && isBlobName(name) {
			if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// ownFiles returns the files of the run that is saved in dir, if there is one.
func ownFiles(dir string) (map[string]string, error) {
	var old runDocument
	err := ReadJSON(filepath.Join(dir, RunFile), runKind, &old)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("will not save a run over it: %w", err)
	}
	return old.Files, nil
}

func holds(path string, data []byte) bool {
	there, err := os.ReadFile(path)
	return err == nil && bytes.Equal(there, data)
}

// ReadRun reads a saved run: its record, ready to be judged again, and the
// verdict that it got when it was saved. Secrets that the mail holds are put
// back, and the others stay masked.
func ReadRun(dir string) (*record.Record, record.Verdict, error) {
	path := filepath.Join(dir, RunFile)
	var doc runDocument
	if err := ReadJSON(path, runKind, &doc); err != nil {
		return nil, record.Verdict{}, err
	}
	rec, verdict, err := doc.open(dir)
	if err != nil {
		return nil, record.Verdict{}, fmt.Errorf("%s is damaged: %w", dir, err)
	}
	return rec, verdict, nil
}

func (doc runDocument) open(dir string) (*record.Record, record.Verdict, error) {
	var verdict record.Verdict
	if doc.Record == nil || doc.Verdict == nil {
		return nil, verdict, fmt.Errorf("%s lacks its record or its verdict", RunFile)
	}
	var masked record.Record
	if err := errors.Join(json.Unmarshal(doc.Verdict, &verdict), json.Unmarshal(doc.Record, &masked)); err != nil {
		return nil, verdict, err
	}
	files, err := doc.readFiles(dir, &masked)
	if err != nil {
		return nil, verdict, err
	}
	rec, err := unseal(doc.Record, doc.Sealed, &masked, nil)
	if err != nil {
		return nil, verdict, err
	}
	for name, data := range blobs(rec) {
		*data = files[name]
	}
	upgradeCaveats(verdict.Checks)
	for _, step := range rec.Steps {
		if step.Expect == nil {
			upgradeCaveats(step.Checks)
		}
	}
	return rec, verdict, nil
}

// readFiles fills in the record's bytes. Only the names that [blobs] makes are ever opened.
func (doc runDocument) readFiles(dir string, rec *record.Record) (map[string][]byte, error) {
	files := map[string][]byte{}
	for name, data := range blobs(rec) {
		sum, listed := doc.Files[name]
		if !listed {
			continue
		}
		var err error
		if *data, err = readFile(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is missing", name)
		} else if err != nil {
			return nil, err
		}
		if checksum(*data) != sum {
			return nil, fmt.Errorf("%s has changed since it was saved (if Git converted its line ends, put \"*.eml -text\" in .gitattributes)", name)
		}
		files[name] = *data
	}
	for name := range doc.Files {
		if _, used := files[name]; !used {
			return nil, fmt.Errorf("%s lists %q, which belongs to nothing in the record", RunFile, name)
		}
	}
	return files, nil
}

// detach copies as much of a record as [blobs] points into.
func detach(rec *record.Record) *record.Record {
	lean := *rec
	lean.Format = record.Format
	lean.Messages, lean.Attempts, lean.Steps = slices.Clone(rec.Messages), slices.Clone(rec.Attempts), slices.Clone(rec.Steps)
	lean.Sent = slices.Clone(rec.Sent)
	for i := range lean.Steps {
		lean.Steps[i].Screenshots = slices.Clone(lean.Steps[i].Screenshots)
	}
	return &lean
}

// WithoutBytes returns a copy of a record without its mail and screenshots.
func WithoutBytes(rec *record.Record) *record.Record {
	lean := detach(rec)
	for _, data := range blobs(lean) {
		*data = nil
	}
	return lean
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
