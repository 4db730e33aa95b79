package browser

import (
	"bufio"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"github.com/sentproof/sentproof/internal/transport/web"
)

const (
	// refusalHeader carries the ticket of a request that the gate could not pass on.
	refusalHeader = "X-Sentproof-Refusal"
	// mailHost is where the gate itself shows a mail.
	mailHost = "mail.sentproof.invalid"
)

// gate is the proxy that all of a session's requests go through, those of
// frames, workers and sockets too. It sends them on under the run's host rules.
type gate struct {
	url     string
	network *web.Network
	server  *http.Server
	proxy   *httputil.ReverseProxy
	tls     *tls.Config
	life    context.Context
	end     func()
	serving sync.WaitGroup

	mu       sync.Mutex
	refusals map[string]error
	mail     string
}

func openGate(network *web.Network, jar *web.Jar) (*gate, error) {
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g := &gate{
		url: "http://" + listener.Addr().String(), network: network, refusals: map[string]error{},
		tls: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	g.life, g.end = context.WithCancel(context.Background())
	silent := log.New(io.Discard, "", 0)
	g.proxy = &httputil.ReverseProxy{
		Transport: network, FlushInterval: -1, ErrorLog: silent, ErrorHandler: g.refuse,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ModifyResponse: func(response *http.Response) error {
			asked := *response.Request.URL
			asked.Host = response.Request.Host
			asked.Scheme = cmp.Or(response.Request.Header.Get("X-Forwarded-Proto"), asked.Scheme)
			jar.Keep(&asked, response.Header)
			return nil
		},
	}
	g.server = &http.Server{Handler: g, ErrorLog: silent, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return g.life }}
	g.serving.Go(func() { _ = g.server.Serve(listener) }) // it ends when the gate closes
	return g, nil
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "sentproof"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func (g *gate) close() {
	g.end()
	g.server.Close()
	g.serving.Wait()
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		g.tunnel(w)
		return
	}
	if r.URL.Scheme, r.URL.Host = "http", r.Host; r.TLS != nil {
		r.URL.Scheme = "https"
	}
	if r.Host != mailHost {
		g.proxy.ServeHTTP(w, r)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	io.WriteString(w, g.mail)
}

// show returns the URL at which a mail's HTML can be seen.
func (g *gate) show(html string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mail = html
	return "http://" + mailHost + "/"
}

// refuse answers, since a browser sends a request again if its connection just breaks.
func (g *gate) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket := strconv.Itoa(len(g.refusals))
	g.refusals[ticket] = err
	w.Header().Set(refusalHeader, ticket)
	http.Error(w, err.Error(), http.StatusBadGateway)
}

func (g *gate) refusal(ticket string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refusals[ticket]
}

// tunnel ends a CONNECT here, and serves the requests inside it like any others.
func (g *gate) tunnel(w http.ResponseWriter) {
	const tlsHandshake = 0x16
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	context.AfterFunc(g.life, func() { conn.Close() })
	io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	reader := bufio.NewReader(io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn))
	var inner net.Conn = peeked{conn, reader}
	if first, err := reader.Peek(1); err == nil && first[0] == tlsHandshake {
		inner = tls.Server(inner, g.tls)
	}
	_ = g.server.Serve(&oneConn{conn: inner, addr: conn.LocalAddr()}) // it ends at once, and the connection is served on
}

type peeked struct {
	net.Conn
	reader io.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.reader.Read(b) }

// oneConn is a listener that has a single connection to give.
type oneConn struct {
	conn net.Conn
	addr net.Addr
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.addr }
