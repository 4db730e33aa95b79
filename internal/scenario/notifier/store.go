package notifier

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/lockedfile"
)

const stateFormat = 1

// store stands in for a database. With a folder, the state is a file there that several processes may share.
type store struct {
	dir   string
	mu    sync.Mutex
	state *state
	// offset is the state's ClockOffset, for those who need the time inside a change.
	offset atomic.Int64
}

func openStore(dir string) (*store, error) {
	s := &store{dir: dir, state: newState()}
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	return s, s.load()
}

func (s *store) path() string { return filepath.Join(s.dir, "notifier.json") }

// lock waits for a lock that holds across processes. The system releases it if its holder is killed.
func (s *store) lock(name string) (unlock func(), err error) {
	if s.dir == "" {
		return func() {}, nil
	}
	return lockedfile.MutexAt(filepath.Join(s.dir, name+".lock")).Lock()
}

// view takes no lock on the file, which is only ever replaced whole. So a process that is paused holds up no other.
func (s *store) view(look func(*state)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.load()
	if err == nil {
		look(s.state)
	}
	return err
}

// update makes all of a change, or none of it.
func (s *store) update(change func(*state)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	unlock, err := s.lock("state")
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.load(); err != nil {
		return err
	}
	change(s.state)
	s.offset.Store(int64(s.state.ClockOffset))
	return s.save()
}

func (s *store) load() error {
	if s.dir == "" {
		return nil
	}
	loaded := newState()
	text, err := os.ReadFile(s.path())
	if err == nil {
		err = json.Unmarshal(text, loaded)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading %s: %w", s.path(), err)
	}
	if loaded.Format != stateFormat {
		return fmt.Errorf("%s has format %d, and this notifier reads %d", s.path(), loaded.Format, stateFormat)
	}
	s.state = loaded
	s.offset.Store(int64(loaded.ClockOffset))
	return nil
}

// save outlasts a killed process. It does not sync, so it may not outlast a power cut.
func (s *store) save() error {
	if s.dir == "" {
		return nil
	}
	text, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.path()+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(s.path()+".new", s.path())
}
