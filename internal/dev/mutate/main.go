// Mutate reads the mutants that gremlins lists with --dry-run, and counts those that their package's tests catch.
// It prints the others as it read them, so that they can be tried again.
//
//	go run ./internal/dev/mutate FOLDER <LIST
//
// The paths in the list start at FOLDER. Where gremlins would build the tests for each mutant, this builds them
// once, with every mutant behind a switch. No file of the checkout is changed.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const goal = 90 // per cent

type mutant struct {
	kind, place string // place is FILE:LINE:COLUMN
	path        string
	offset      int
	from, to    string
	switched    bool // or else it needs a build of its own
	void        bool // cannot be compiled, or repeats another
}

type tally struct{ caught, missed int }

func (t tally) String() string {
	return fmt.Sprintf("%d of %d mutants were caught: %.1f%%", t.caught, t.caught+t.missed, 100*float64(t.caught)/float64(max(1, t.caught+t.missed)))
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: mutate FOLDER <LIST")
	}
	list, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = measure(os.Stdout, os.Args[1], string(list))
	}
	if err != nil {
		log.Fatal(err)
	}
}

var listed = regexp.MustCompile(`([A-Z_]+) at (\S+\.go)(:\d+:\d+)`)

func measure(out io.Writer, folder, list string) error {
	packages := map[string][]*mutant{}
	for _, match := range listed.FindAllStringSubmatch(list, -1) {
		dir := filepath.Join(folder, filepath.Dir(match[2]))
		packages[dir] = append(packages[dir], &mutant{kind: match[1], place: match[2] + match[3]})
	}
	var all tally
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		count, err := try(out, dir, packages[dir])
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		fmt.Fprintf(out, "%s: %s\n", dir, count)
		all = tally{all.caught + count.caught, all.missed + count.missed}
	}
	if all == (tally{}) {
		return errors.New("the list holds no mutant that compiles")
	}
	fmt.Fprintf(out, "in all: %s\n", all)
	if 100*all.caught < goal*(all.caught+all.missed) {
		return fmt.Errorf("that is under %d%%", goal)
	}
	return nil
}
