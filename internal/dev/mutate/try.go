package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// suite is the test binary of one package.
type suite struct {
	dir, scratch string
	tests        []test // the quickest first
}

// test is what one test does with no mutant.
type test struct {
	name, output string
	cpu, wall    time.Duration
}

// try prints the mutants of a package that its tests miss.
func try(out io.Writer, dir string, mutants []*mutant) (count tally, err error) {
	var s suite
	if s.dir, err = filepath.Abs(dir); err != nil {
		return count, err
	}
	if s.scratch, err = os.MkdirTemp("", "mutate"); err != nil {
		return count, err
	}
	defer os.RemoveAll(s.scratch)
	files, err := rewrite(s.dir, mutants)
	if err != nil {
		return count, err
	}
	if err := s.build("switched", files); err != nil {
		return count, err
	}
	if err := s.survey(); err != nil {
		return count, err
	}
	for id, m := range mutants {
		if m.void {
			continue
		}
		binary, mark := "switched", fmt.Sprintln("reached mutant", id)
		if !m.switched {
			source, err := os.ReadFile(m.path)
			if err != nil {
				return count, err
			}
			binary, mark = "single", ""
			if s.build(binary, map[string]string{m.path: string(source[:m.offset]) + m.to + string(source[m.offset+len(m.from):])}) != nil {
				fmt.Fprintf(out, "  left out, as it does not compile: %s\n", m.place)
				continue
			}
		}
		switch err := s.run(binary, id, mark); {
		case err == nil:
			count.missed++
			fmt.Fprintf(out, "  missed %s at %s: %s became %s\n", m.kind, m.place, m.from, m.to)
		case errors.As(err, new(*exec.ExitError)):
			count.caught++
		default:
			return count, err
		}
	}
	return count, nil
}

func goTool(dir string, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &complaint)
	}
	return string(out), nil
}

// build compiles the tests with these files in place of the package's own.
func (s *suite) build(binary string, files map[string]string) error {
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(s.scratch, filepath.Base(path))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return err
		}
	}
	overlay := filepath.Join(s.scratch, "overlay.json")
	text, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return err
	}
	_, err := goTool(s.dir, "test", "-c", "-vet=off", "-ldflags=-s", "-overlay", overlay, "-o", filepath.Join(s.scratch, binary))
	return err
}

// survey runs each test with no mutant. All must pass.
func (s *suite) survey() error {
	names, err := s.command("switched", time.Minute, "-test.list=^(Test|Fuzz|Example)").Output()
	if err != nil {
		return fmt.Errorf("no tests can be listed: %w", err)
	}
	for name := range strings.FieldsSeq(string(names)) {
		cmd, began := s.command("switched", time.Minute, "-test.run=^"+name+"$"), time.Now()
		output, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s fails with no mutant: %w\n%s", name, err, output)
		}
		s.tests = append(s.tests, test{name, string(output), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), time.Since(began)})
	}
	slices.SortFunc(s.tests, func(a, b test) int { return cmp.Compare(a.cpu, b.cpu) })
	return nil
}

// run returns the first failure of the tests whose plain output has the mark. It ends an endless loop
// by its processor time, so that a busy machine does not make a slow run count as a catch.
func (s *suite) run(binary string, id int, mark string) error {
	for _, t := range s.tests {
		if !strings.Contains(t.output, mark) {
			continue
		}
		cmd := s.command(binary, time.Second+5*t.cpu, "-test.failfast", "-test.run=^"+t.name+"$", fmt.Sprint("-test.timeout=", 10*time.Second+20*t.wall))
		cmd.Env = append(cmd.Env, fmt.Sprint("MUTANT=", id))
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	return nil
}

// command also limits memory, to 2 GiB, where the system lets it.
func (s *suite) command(binary string, cpu time.Duration, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -t %.0f; ulimit -d 2097152 2>/dev/null; exec "$0" "$@"`, cpu.Seconds())
	cmd := exec.Command("sh", append([]string{"-c", script, filepath.Join(s.scratch, binary)}, args...)...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "MUTANT=", "UPDATE_GOLDEN=", "TMPDIR="+s.scratch)
	return cmd
}
