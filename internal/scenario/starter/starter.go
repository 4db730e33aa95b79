// Package starter writes a user's first scenario.
package starter

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentproof/sentproof/internal/scenario"
)

const (
	defaultFile = "scenario.yaml"
	schemaFile  = "scenario.schema.json"
)

// First is a scenario that passes as it is, and says what to change.
//
//go:embed first.yaml
var First []byte

// Path returns the file that a user's argument means: a .yaml or .yml file, or a folder. It must not exist.
func Path(argument string) (string, error) {
	path := argument
	if extension := strings.ToLower(filepath.Ext(argument)); extension != ".yaml" && extension != ".yml" {
		path = filepath.Join(argument, defaultFile)
	}
	if _, err := os.Lstat(path); err == nil {
		return "", fmt.Errorf("%s is there already, and nothing is overwritten; name another file, as in: sentproof init second.yaml", path)
	}
	return path, nil
}

// Write creates a scenario, and beside it the schema for editors unless one is there. It returns the files that it made.
func Write(path string, text []byte) (made []string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if err := create(path, append([]byte("# yaml-language-server: $schema="+schemaFile+"\n"), text...)); err != nil {
		return nil, err
	}
	schema := filepath.Join(filepath.Dir(path), schemaFile)
	if err := create(schema, scenario.Schema()); errors.Is(err, fs.ErrExist) {
		return []string{path}, nil
	} else if err != nil {
		return []string{path}, err
	}
	return []string{path, schema}, nil
}

func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
