// Package pgserver runs a real PostgreSQL server on loopback, for tests and benchmarks.
package pgserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// Server is a server with a folder of its own.
type Server struct {
	// Password is that of its one user, and is made anew for each server.
	Password  string
	bin, dir  string
	port      int
	flags     string
	databases atomic.Int64
}

// Start makes and starts a server. Each setting is written as name=value.
func Start(settings ...string) (*Server, error) {
	s := &Server{Password: rand.Text()}
	if path, err := exec.LookPath("pg_ctl"); err == nil {
		s.bin = filepath.Dir(path)
	} else if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl"); len(found) > 0 {
		s.bin = filepath.Dir(found[len(found)-1])
	} else {
		return nil, errors.New("PostgreSQL is not installed: .ci/install installs it")
	}
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	s.port = free.Addr().(*net.TCPAddr).Port
	settings = append(settings, "listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300", "port="+strconv.Itoa(s.port))
	s.flags = "-c " + strings.Join(settings, " -c ")
	err = s.create()
	if free.Close(); err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) create() (err error) {
	if s.dir, err = os.MkdirTemp("", "sentproof-postgres"); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.Password), 0o644), handOver(s.dir)); err != nil {
		return err
	}
	return s.run("initdb", "-D", "data", "-U", "sentproof", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--locale", "C.UTF-8", "--no-sync")
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	dropRoot(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s\n%s", program, err, out, log[max(len(log)-2000, 0):])
	}
	return nil
}

// Resume starts a stopped server again, on the same port.
func (s *Server) Resume() error {
	return s.run("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "180", "-o", s.flags)
}

// Stop shuts the server down. The mode "fast" ends its connections, and "immediate" is a crash.
func (s *Server) Stop(mode string) error {
	return s.run("pg_ctl", "stop", "-D", "data", "-t", "180", "-m", mode)
}

// Close stops the server and removes its folder.
func (s *Server) Close() {
	_ = s.Stop("immediate") // it may be stopped already
	_ = os.RemoveAll(s.dir)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://sentproof:%s@127.0.0.1:%d/%s?sslmode=disable", s.Password, s.port, database)
}

// NewDatabase makes an empty database, and returns its URL.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("mail", s.databases.Add(1))
	return s.url(name), Exec(ctx, s.url("postgres"), "CREATE DATABASE "+name)
}

// Exec runs statements in a database.
func Exec(ctx context.Context, url, statements string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}
