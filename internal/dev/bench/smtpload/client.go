package smtpload

import (
	"context"
	"fmt"
	"net"
	"net/textproto"
)

// client is a minimal SMTP client. net/smtp dot-stuffs byte by byte, which would
// make the generator the bottleneck; this one writes a message in one call.
type client struct {
	addr string
	conn net.Conn
	text *textproto.Conn
}

func (c *client) send(rcpt string, wire []byte) error {
	if err := c.exchange([]byte("MAIL FROM:<noreply@shop.example.test>\r\n"), 250); err != nil {
		return fmt.Errorf("MAIL: %w", err)
	}
	if err := c.exchange([]byte("RCPT TO:<"+rcpt+">\r\n"), 250); err != nil {
		return fmt.Errorf("RCPT: %w", err)
	}
	if err := c.exchange([]byte("DATA\r\n"), 354); err != nil {
		return fmt.Errorf("DATA: %w", err)
	}
	if err := c.exchange(wire, 250); err != nil {
		return fmt.Errorf("end of data: %w", err)
	}
	return nil
}

func (c *client) dial(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.addr)
	if err != nil {
		return err
	}
	c.conn, c.text = conn, textproto.NewConn(conn)
	deadline, _ := ctx.Deadline() // bounds every later read and write
	if err := conn.SetDeadline(deadline); err != nil {
		return err
	}
	if _, _, err := c.text.ReadResponse(220); err != nil {
		return fmt.Errorf("greeting: %w", err)
	}
	if err := c.exchange([]byte("EHLO smtpload.example.test\r\n"), 250); err != nil {
		return fmt.Errorf("EHLO: %w", err)
	}
	return nil
}

// exchange writes b and reads one reply, which must have the code want.
func (c *client) exchange(b []byte, want int) error {
	if _, err := c.conn.Write(b); err != nil {
		return err
	}
	_, _, err := c.text.ReadResponse(want)
	return err
}

// quit ends the session. Errors are ignored: its messages are already counted.
func (c *client) quit() {
	if c.conn != nil {
		_ = c.exchange([]byte("QUIT\r\n"), 221)
		c.close()
	}
}

func (c *client) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
