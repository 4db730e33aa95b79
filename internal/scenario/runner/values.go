package runner

import (
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/transport/process"
)

// values are those that a run gives to ${name}. Each is made when it is first asked for.
type values struct {
	run       *harness.Run
	sentproof string

	mu       sync.Mutex
	made     map[string]string
	cleanups []func()
}

func (v *values) get(name string) (string, error) {
	// The clock's values change.
	switch name {
	case "clock.now":
		return v.run.Control().Now().UTC().Format("2006-01-02T15:04:05.000Z07:00"), nil
	case "clock.offset":
		return strconv.FormatFloat(v.run.Control().Offset().Seconds(), 'f', -1, 64), nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if value, ok := v.made[name]; ok {
		return value, nil
	}
	value, err := v.make(name)
	if err == nil {
		if v.made == nil {
			v.made = map[string]string{}
		}
		v.made[name] = value
	}
	return value, err
}

func (v *values) make(name string) (string, error) {
	switch family, member, _ := strings.Cut(name, "."); {
	case family == "port":
		port, release, err := process.ReservePort()
		if err == nil {
			v.cleanups = append(v.cleanups, release)
		}
		return port, err
	case name == "tmp":
		dir, err := os.MkdirTemp("", "sentproof-run-")
		v.cleanups = append(v.cleanups, func() { os.RemoveAll(dir) })
		return dir, err
	case name == "sentproof":
		return v.sentproof, nil
	case name == "trace":
		return v.run.TraceID(), nil
	case family == "address":
		return v.run.Address(member), nil
	case name == "provider.url":
		return v.run.ProviderURL()
	case name == "otel.url":
		return v.run.OTLPEndpoint()
	case name == "smtp.ca_file":
		return v.run.CAFile()
	case name == "smtp.host":
		host, _, err := net.SplitHostPort(v.run.SMTPAddr())
		return host, err
	case name == "smtp.port":
		return portOf(v.run.SMTPAddr())
	case name == "imap.port":
		return portOf(v.run.IMAPAddr())
	case name == "pop3.port":
		return portOf(v.run.POP3Addr())
	case name == "webhook.secret":
		return v.run.WebhookSecret(), nil
	default:
		return v.run.SMTPAddr(), nil
	}
}

func portOf(addr string) (string, error) {
	_, port, err := net.SplitHostPort(addr)
	return port, err
}

func (v *values) all() map[string]string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.made)
}

// forReplica is like get, but has ports of its own.
func (v *values) forReplica(name string) (string, error) {
	if family, _, _ := strings.Cut(name, "."); family == "port" {
		name += ".of a replica"
	}
	return v.get(name)
}

func (v *values) release() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, cleanup := range v.cleanups {
		cleanup()
	}
}
