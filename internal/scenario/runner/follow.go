package runner

import (
	"io"
	"os"
	"sync"
	"time"
)

// followPoll is the time between looks at a log file.
const followPoll = 20 * time.Millisecond

// followed is a log file whose new lines are copied as they are written, through rotation.
type followed struct {
	path string
	to   io.Writer
	halt func()

	mu   sync.Mutex
	file *os.File
	err  error
}

func follow(path string, to io.Writer) *followed {
	f := &followed{path: path, to: to}
	if f.file, f.err = os.Open(path); f.err == nil {
		_, f.err = f.file.Seek(0, io.SeekEnd)
	}
	done := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(followPoll):
				f.catchUp()
			}
		}
	})
	f.halt = func() { close(done); polling.Wait() }
	return f
}

func (f *followed) catchUp() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		if _, f.err = io.Copy(f.to, f.file); !f.isReplaced() {
			return
		}
		f.file.Close()
	}
	if f.file, f.err = os.Open(f.path); f.err == nil {
		_, f.err = io.Copy(f.to, f.file)
	}
}

// isReplaced says whether the path now names another file, or this one was cut short.
func (f *followed) isReplaced() bool {
	named, err := os.Stat(f.path)
	if err != nil {
		return false
	}
	open, err := f.file.Stat()
	at, _ := f.file.Seek(0, io.SeekCurrent)
	return err != nil || !os.SameFile(named, open) || named.Size() < at
}

// stop reads the last lines, and returns why the file cannot be read, if so.
func (f *followed) stop() error {
	f.halt()
	f.catchUp()
	f.file.Close()
	return f.err
}
