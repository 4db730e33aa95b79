package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
)

const (
	patience    = time.Minute
	connections = 8
)

// program says how to start a mail catcher. Every address that it is given is
// on loopback, and it inherits no environment that could say otherwise.
type program struct {
	path string
	// setup gets the SMTP, HTTP and mailbox (IMAP or POP3) addresses.
	setup func(smtp, http, mailbox string) (args, env []string)
	// indexes says that it indexes mail after taking it.
	indexes bool
}

func (b *bench) inMemory(flags ...string) program {
	return program{b.sentproof, func(smtp, http, mailbox string) (_, _ []string) {
		return append([]string{"serve", "--smtp", smtp, "--http", http, "--imap", mailbox}, flags...), nil
	}, true}
}

func (b *bench) onDisk() program { return b.inMemory("--data", "data") }

// peerMailpit keeps all mail, and neither checks for a new version nor looks up its clients' names.
func (b *bench) peerMailpit() program {
	return program{b.mailpit, func(smtp, http, mailbox string) (_, _ []string) {
		return []string{
			"--smtp", smtp, "--listen", http, "--pop3", mailbox, "--database", "mailpit.db",
			"--max", "0", "--quiet", "--disable-version-check", "--smtp-disable-rdns",
		}, nil
	}, false}
}

func (b *bench) peerInbucket() program {
	return program{b.inbucket, func(smtp, http, mailbox string) (_, _ []string) {
		return nil, []string{
			"INBUCKET_SMTP_ADDR=" + smtp, "INBUCKET_WEB_ADDR=" + http, "INBUCKET_POP3_ADDR=" + mailbox,
			"INBUCKET_STORAGE_TYPE=memory", "INBUCKET_LOGLEVEL=error",
		}
	}, false}
}

// process is a running program, in a folder of its own.
type process struct {
	cmd                 *exec.Cmd
	exited              chan struct{}
	smtp, http, mailbox string
	client              http.Client
}

func (p program) start(ctx context.Context) (*process, error) {
	path, err := filepath.Abs(p.path)
	if err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(3)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sentproof-bench")
	if err != nil {
		return nil, err
	}
	args, env := p.setup(addrs[0], addrs[1], addrs[2])
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	env = append(env, "TMPDIR="+dir)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, &output, &output
	if err := cmd.Start(); err != nil {
		os.RemoveAll(dir)
		return nil, fmt.Errorf("%w; .ci/install-peers installs Mailpit and Inbucket", err)
	}
	proc := &process{
		cmd: cmd, exited: make(chan struct{}), smtp: addrs[0], http: addrs[1], mailbox: addrs[2],
		client: http.Client{Timeout: patience, Transport: &http.Transport{DisableCompression: true}},
	}
	go func() { _ = cmd.Wait(); close(proc.exited) }()
	if !proc.listens(proc.smtp) || !proc.listens(proc.http) {
		proc.stop()
		return nil, fmt.Errorf("%s does not listen:\n%s", p.path, &output)
	}
	return proc, nil
}

// fresh makes a measure that has a new process each time.
func (p program) fresh(ctx context.Context, measure func(*process) (float64, error)) func() (float64, error) {
	return func() (float64, error) {
		proc, err := p.start(ctx)
		if err != nil {
			return 0, err
		}
		defer proc.stop()
		return measure(proc)
	}
}

func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // held until all are chosen, so that they differ
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}

func (p *process) listens(addr string) bool {
	for began := time.Now(); time.Since(began) < patience; {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return true
		}
		select {
		case <-p.exited:
			return false
		case <-time.After(time.Millisecond):
		}
	}
	return false
}

func (p *process) stop() {
	p.client.CloseIdleConnections()
	_ = p.cmd.Process.Kill()
	<-p.exited
	os.RemoveAll(p.cmd.Dir)
}

// fill sends n messages of the run "fill".
func (p *process) fill(ctx context.Context, n int) (smtpload.Result, error) {
	return smtpload.Load{Addr: p.smtp, Run: "fill", Messages: n, Connections: connections}.Send(ctx)
}

// get makes a request that must get a status.
func (p *process) get(path string, status int) ([]byte, error) {
	res, err := p.client.Get("http://" + p.http + path)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode != status {
		err = fmt.Errorf("%s answered %s with %s: %.300s", p.cmd.Path, path, res.Status, body)
	}
	return body, err
}

// find makes a search that must give exactly the message of one trace. sentproof and Mailpit share the route.
func (p *process) find(query, trace string) error {
	body, err := p.get("/api/v1/search?query="+url.QueryEscape(query), http.StatusOK)
	if err != nil {
		return err
	}
	var found struct{ Messages []struct{ Subject string } }
	if json.Unmarshal(body, &found) != nil || len(found.Messages) != 1 || !strings.HasSuffix(found.Messages[0].Subject, trace) {
		return fmt.Errorf("%s did not find one message for %s: %.300s", p.cmd.Path, query, body)
	}
	return nil
}

// residentMB returns the memory that the process holds, in millions of bytes.
func (p *process) residentMB() (float64, error) {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(p.cmd.Process.Pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return kib * 1024 / 1e6, err
}
