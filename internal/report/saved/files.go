package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sentproof/sentproof/harness/record"
)

// maxFile is the largest file of a saved folder that is read.
const maxFile = 1 << 30

var isBlobName = regexp.MustCompile(`^((mail|undelivered|sent)-\d+\.eml|step-\d+-\d+\.png)$`).MatchString

// MailFile is the name of the file of a record's message, by its index.
func MailFile(index int) string { return fmt.Sprintf("mail-%d.eml", index+1) }

// blobs yields the bytes of a record that are kept as files, with the files' names.
func blobs(rec *record.Record) iter.Seq2[string, *[]byte] {
	return func(yield func(string, *[]byte) bool) {
		for i := range rec.Messages {
			if !yield(MailFile(i), &rec.Messages[i].Raw) {
				return
			}
		}
		for i := range rec.Attempts {
			if !yield(fmt.Sprintf("undelivered-%d.eml", i+1), &rec.Attempts[i].Body) {
				return
			}
		}
		for i := range rec.Sent {
			if !yield(fmt.Sprintf("sent-%d.eml", i+1), &rec.Sent[i].Raw) {
				return
			}
		}
		for i, step := range rec.Steps {
			for j := range step.Screenshots {
				if !yield(fmt.Sprintf("step-%d-%d.png", i+1, j+1), &step.Screenshots[j].PNG) {
					return
				}
			}
		}
	}
}

// Marshal writes JSON for people to read too.
func Marshal(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}

var (
	// ErrNewer is in the error for a file of a later format.
	ErrNewer = errors.New("use a newer sentproof")
	// ErrForeign is in the error for sound JSON that is not ours.
	ErrForeign = errors.New("sentproof did not write it")
)

// ReadJSON reads a saved file of the given kind, if its format is one that we know.
func ReadJSON(path, kind string, into any) error {
	text, err := readFile(path)
	if err != nil {
		return err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	var head Head
	switch err := json.Unmarshal(text, &head); {
	case err != nil && !json.Valid(text):
		return fmt.Errorf("%s is damaged: %w", path, err)
	case head.Format > record.Format && strings.HasPrefix(head.Kind, "sentproof"):
		return fmt.Errorf("%s has format %d, and this version reads format %d: %w", path, head.Format, record.Format, ErrNewer)
	case head.Kind != kind:
		return fmt.Errorf("%s is not a %s: %w", path, kind, ErrForeign)
	case head.Format < 1:
		return fmt.Errorf("%s is damaged: it names no format", path)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

// readFile reads a plain file. A folder may come from anywhere, so a link in it is not followed.
func readFile(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file", path)
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than the limit of 1 GiB", path)
	}
	return os.ReadFile(path)
}

// Replace writes a file whole or not at all.
func Replace(path string, data []byte) error {
	next, err := os.CreateTemp(filepath.Dir(path), ".sentproof-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err := errors.Join(err, next.Close(), os.Chmod(next.Name(), 0o644)); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
