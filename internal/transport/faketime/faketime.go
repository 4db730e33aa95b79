// Package faketime moves the clock of untouched programs, through libfaketime.
package faketime

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/transport/process"
)

// LibraryVariable names the environment variable that says where libfaketimeMT is.
const LibraryVariable = "SENTPROOF_LIBFAKETIME"

// Library returns the path of the thread-safe libfaketime, or an error that says how to get it.
func Library() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("faketime works only on Linux; elsewhere, move the application's clock by a hook")
	}
	if path := os.Getenv(LibraryVariable); path != "" {
		if _, err := os.Stat(path); err != nil {
			return "", fmt.Errorf("%s names no library (%w); %s", LibraryVariable, err, howToInstall)
		}
		return path, nil
	}
	for _, folder := range []string{"/usr/local/lib*", "/usr/lib/*-linux-*", "/usr/lib*"} {
		if found, _ := filepath.Glob(folder + "/faketime/libfaketimeMT.so.1"); found != nil { // the pattern is sound
			return found[0], nil
		}
	}
	return "", fmt.Errorf("libfaketime is not installed; %s, or set %s to its libfaketimeMT.so.1", howToInstall, LibraryVariable)
}

const howToInstall = `install it with "apt-get install faketime" or "dnf install libfaketime"`

// Clock is an offset from real time, which every program with its environment follows.
type Clock struct {
	library, dir string
	remove       func() error
}

// New returns a clock at real time. It must be closed.
func New() (*Clock, error) {
	library, err := Library()
	if err != nil {
		return nil, err
	}
	dir, remove, err := process.TempDir("sentproof-clock-")
	if err != nil {
		return nil, err
	}
	c := &Clock{library, dir, remove}
	// The application may run as another user.
	if err := errors.Join(os.Chmod(dir, 0o755), c.Set(0)); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Clock) file() string { return filepath.Join(c.dir, "offset") }

// Env returns the variables that make a program follow the clock.
func (c *Clock) Env() map[string]string {
	return map[string]string{
		"LD_PRELOAD":              strings.TrimSpace(c.library + " " + os.Getenv("LD_PRELOAD")),
		"FAKETIME_TIMESTAMP_FILE": c.file(),
		"FAKETIME_NO_CACHE":       "1",
	}
}

// Set moves the clock. The file is replaced whole, since programs read it at every look at the time.
func (c *Clock) Set(offset time.Duration) error {
	next := c.file() + ".next"
	if err := os.WriteFile(next, fmt.Appendf(nil, "+%.3f\n", offset.Seconds()), 0o644); err != nil {
		return err
	}
	return os.Rename(next, c.file())
}

// Close removes the clock's file.
func (c *Clock) Close() error { return c.remove() }

// Sweep removes the shared memory that the library made for a process, which one that was killed leaves behind.
func Sweep(pid int) {
	for _, name := range []string{"faketime_shm_", "sem.faketime_sem_"} {
		_ = os.Remove("/dev/shm/" + name + strconv.Itoa(pid)) // as a rule there is none
	}
}

// Check returns an error for the first of the processes that keeps real time.
func Check(pids []int) error {
	for _, pid := range pids {
		proc := "/proc/" + strconv.Itoa(pid)
		program, _ := os.Readlink(proc + "/exe") // it may have ended
		maps, _ := os.ReadFile(proc + "/maps")
		// esbuild only compiles for Node, which does the application's work.
		if len(maps) == 0 || filepath.Base(program) == "esbuild" {
			continue
		}
		if err := CheckProgram(proc+"/exe", filepath.Base(program)); err != nil {
			return err
		}
		// A process that is just starting has not mapped its C library either.
		if !bytes.Contains(maps, []byte("libfaketime")) && (bytes.Contains(maps, []byte("/libc")) || !bytes.Contains(maps, []byte("/ld-"))) {
			return fmt.Errorf("%s has not loaded libfaketime: it is linked statically, or was started without LD_PRELOAD", filepath.Base(program))
		}
	}
	return nil
}

// CheckProgram returns an error for a program that can never follow the clock.
func CheckProgram(path, name string) error {
	if _, err := buildinfo.ReadFile(path); err == nil {
		return fmt.Errorf("%s is a Go program, which reads the time without the C library, so faketime cannot move its clock", name)
	}
	return nil
}
