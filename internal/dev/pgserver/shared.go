package pgserver

import (
	"sync"
	"testing"
)

// Shared is one server for the tests of a package. It starts when it is first asked for a database.
type Shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Database returns the URL of a new, empty database.
func (s *Shared) Database(t testing.TB) string {
	t.Helper()
	s.once.Do(func() { s.server, s.err = Start("fsync=off") })
	if s.err != nil {
		t.Fatal(s.err)
	}
	url, err := s.server.NewDatabase(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// Close is for TestMain to call once the tests have run.
func (s *Shared) Close() {
	if s.server != nil {
		s.server.Close()
	}
}
