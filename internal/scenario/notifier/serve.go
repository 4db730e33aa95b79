package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// Start returns a notifier that serves itself on a free loopback port until it is closed.
func Start(config Config) (*Notifier, error) { return listen("0", config) }

func listen(port string, config Config) (*Notifier, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return nil, err
	}
	config.BaseURL = cmp.Or(config.BaseURL, "http://"+listener.Addr().String())
	n, err := New(config)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	n.server = &http.Server{Handler: n, ReadHeaderTimeout: time.Minute}
	n.jobs.Go(func() { _ = n.server.Serve(listener) }) // it ends when Close closes the server
	return n, nil
}

// Main runs the notifier until the context ends, and logs to out. Its settings
// are the variables SMTP_HOST, SMTP_PORT, SMTP_TIMEOUT, HTTP_PORT, BASE_URL,
// STATE_DIR and BUGS, a list with commas. Only SMTP_PORT is required.
func Main(ctx context.Context, getenv func(string) string, out io.Writer) error {
	if getenv("SMTP_PORT") == "" {
		return errors.New("set SMTP_PORT to the port that mail is sent to")
	}
	timeout, err := time.ParseDuration(cmp.Or(getenv("SMTP_TIMEOUT"), "0"))
	if err != nil {
		return fmt.Errorf("SMTP_TIMEOUT: %w", err)
	}
	config := Config{
		SMTPAddr:    net.JoinHostPort(cmp.Or(getenv("SMTP_HOST"), "127.0.0.1"), getenv("SMTP_PORT")),
		SMTPTimeout: timeout,
		BaseURL:     getenv("BASE_URL"),
		StateDir:    getenv("STATE_DIR"),
		Log:         out,
	}
	for name := range strings.FieldsSeq(strings.ReplaceAll(getenv("BUGS"), ",", " ")) {
		config.Bugs = append(config.Bugs, Bug(name))
	}
	n, err := listen(cmp.Or(getenv("HTTP_PORT"), "0"), config)
	if err != nil {
		return err
	}
	n.log.Info("listening", "url", n.URL())
	<-ctx.Done()
	return n.Close()
}
