package pop3

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/message/saslserver"
	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	// maxLine leaves room for a bearer token.
	maxLine = 16 << 10
	// idleTime is the least that RFC 1939 allows.
	idleTime = 10 * time.Minute
)

type session struct {
	config Config
	conn   net.Conn
	in     *bufio.Reader
	out    *bufio.Writer
	// over says that the session ends after the present answer.
	over bool

	user string
	// drop is nil until the client has logged in.
	drop     Maildrop
	messages []Message
	deleted  map[int]bool
}

func converse(conn net.Conn, config Config) {
	s := &session{config: config, deleted: map[int]bool{}}
	s.use(conn)
	s.ok("sentproof is ready")
	for !s.over {
		line, err := s.readLine()
		if err == nil {
			verb, argument, _ := strings.Cut(line, " ")
			err = s.command(strings.ToUpper(verb), argument)
		}
		if err != nil {
			fmt.Fprintf(s.out, "-ERR %s\r\n", wording.Excerpt(err.Error(), 400))
		}
	}
	_ = s.out.Flush() // the client may be gone
}

func (s *session) use(conn net.Conn) {
	s.conn, s.in, s.out = conn, bufio.NewReaderSize(conn, maxLine), bufio.NewWriter(conn)
}

// readLine first sends what has been answered.
func (s *session) readLine() (string, error) {
	err := errors.Join(s.out.Flush(), s.conn.SetDeadline(time.Now().Add(idleTime)))
	var line []byte
	if err == nil {
		line, err = s.in.ReadSlice('\n')
	}
	if s.over = err != nil; errors.Is(err, bufio.ErrBufferFull) {
		return "", fmt.Errorf("the line is longer than the limit of %d bytes", maxLine)
	}
	return strings.TrimRight(string(line), "\r\n"), err
}

func (s *session) ok(format string, args ...any) { fmt.Fprintf(s.out, "+OK "+format+"\r\n", args...) }

// block writes the lines of a long answer, and the dot that ends it.
func (s *session) block(text []byte) {
	for line := range bytes.Lines(text) {
		if line[0] == '.' {
			fmt.Fprint(s.out, ".")
		}
		fmt.Fprintf(s.out, "%s\r\n", bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))
	}
	fmt.Fprint(s.out, ".\r\n")
}

func (s *session) command(verb, argument string) error {
	switch {
	case verb == "CAPA":
		s.capabilities()
		return nil
	case verb == "QUIT":
		return s.quit()
	case s.drop == nil:
		return s.beforeLogin(verb, argument)
	default:
		return s.afterLogin(verb, strings.Fields(argument))
	}
}

func (s *session) offersTLS() bool {
	_, secured := s.conn.(*tls.Conn)
	return s.config.TLS != nil && !secured
}

func (s *session) capabilities() {
	list := "USER\nTOP\nUIDL\nRESP-CODES\nAUTH-RESP-CODE\nPIPELINING\nSASL " + strings.Join(saslserver.Mechanisms(), " ")
	if s.offersTLS() {
		list += "\nSTLS"
	}
	s.ok("capabilities follow")
	s.block([]byte(list))
}

func (s *session) beforeLogin(verb, argument string) error {
	switch {
	case verb == "USER":
		s.user = argument
		s.ok("send the password")
	case verb == "PASS" && s.user != "":
		if err := s.login(s.user, argument); err != nil {
			return err
		}
		s.ok("logged in")
	case verb == "AUTH":
		return s.authenticate(argument)
	case verb == "STLS" && s.offersTLS():
		s.ok("begin TLS")
		s.over = s.out.Flush() != nil
		s.use(tls.Server(s.conn, s.config.TLS)) // this drops what was sent ahead in the clear
		s.user = ""
	default:
		return errors.New("log in first, with USER and PASS or with AUTH")
	}
	return nil
}

func (s *session) login(user, secret string) error {
	drop, err := s.config.Login(user, secret)
	if err != nil {
		return fmt.Errorf("[AUTH] %w", err)
	}
	if s.messages, err = drop.List(); err != nil {
		return fmt.Errorf("[SYS/TEMP] %w", err)
	}
	s.drop = drop
	return nil
}

// authenticate follows RFC 5034.
func (s *session) authenticate(argument string) error {
	mechanism, line, hasResponse := strings.Cut(argument, " ")
	server := saslserver.New(strings.ToUpper(mechanism), s.login)
	if server == nil {
		return fmt.Errorf("the mechanisms are %s", strings.Join(saslserver.Mechanisms(), ", "))
	}
	for ; ; hasResponse = true {
		var response []byte
		if hasResponse {
			var err error
			if response, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(line, "=")); err != nil {
				return errors.New("the login was cancelled, or is not base64")
			}
		}
		challenge, done, err := server.Next(response)
		if err != nil {
			return err
		}
		if done {
			s.ok("logged in")
			return nil
		}
		fmt.Fprintf(s.out, "+ %s\r\n", base64.StdEncoding.EncodeToString(challenge))
		if line, err = s.readLine(); err != nil {
			return err
		}
	}
}

func (s *session) afterLogin(verb string, args []string) error {
	switch {
	case verb == "NOOP":
		s.ok("still here")
	case verb == "RSET":
		clear(s.deleted)
		s.ok("nothing is deleted")
	case verb == "STAT":
		size := 0
		for i, m := range s.messages {
			if !s.deleted[i] {
				size += m.Size
			}
		}
		s.ok("%d %d", len(s.messages)-len(s.deleted), size)
	case (verb == "LIST" || verb == "UIDL") && len(args) == 0:
		var list bytes.Buffer
		for i := range s.messages {
			if !s.deleted[i] {
				fmt.Fprintln(&list, s.entry(verb, i))
			}
		}
		s.ok("the list follows")
		s.block(list.Bytes())
	case len(args) > 0:
		return s.onMessage(verb, args)
	default:
		return errUnknown
	}
	return nil
}

var errUnknown = errors.New("the command is unknown, or lacks an argument")

func (s *session) entry(verb string, i int) string {
	if verb == "UIDL" {
		return fmt.Sprint(i+1, " ", s.messages[i].ID)
	}
	return fmt.Sprint(i+1, s.messages[i].Size)
}

func (s *session) onMessage(verb string, args []string) error {
	number, _ := strconv.Atoi(args[0]) // what is no number is no message
	i := number - 1
	switch {
	case i < 0 || i >= len(s.messages) || s.deleted[i]:
		return errors.New("there is no such message")
	case verb == "LIST" || verb == "UIDL":
		s.ok("%s", s.entry(verb, i))
	case verb == "DELE":
		s.deleted[i] = true
		s.ok("it is deleted at QUIT")
	case verb == "RETR", verb == "TOP" && len(args) == 2:
		raw, err := s.drop.Read(s.messages[i].ID)
		if err == nil && verb == "TOP" {
			raw, err = top(raw, args[1])
		}
		if err != nil {
			return err
		}
		s.ok("%d octets", len(raw))
		s.block(raw)
	default:
		return errUnknown
	}
	return nil
}

// top returns the header, and so many lines of the body.
func top(raw []byte, count string) ([]byte, error) {
	left, err := strconv.ParseUint(count, 10, 64)
	if err != nil {
		return nil, errors.New("TOP needs a number of lines")
	}
	end, inBody := 0, false
	for line := range bytes.Lines(raw) {
		if inBody {
			if left == 0 {
				break
			}
			left--
		}
		end += len(line)
		inBody = inBody || len(bytes.TrimRight(line, "\r\n")) == 0
	}
	return raw[:end], nil
}

func (s *session) quit() error {
	s.over = true
	var ids []string
	for i, m := range s.messages {
		if s.deleted[i] {
			ids = append(ids, m.ID)
		}
	}
	if len(ids) > 0 {
		if err := s.drop.Delete(ids); err != nil {
			return fmt.Errorf("[SYS/TEMP] %w", err)
		}
	}
	s.ok("goodbye")
	return nil
}
