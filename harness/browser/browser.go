// Package browser makes clicks in Chromium, for pages that need JavaScript.
// Give a [Browser] to harness.Options, and set Browser on a click. The steps,
// the checks and the host rules stay the same.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"

	"github.com/sentproof/sentproof/internal/transport/web"
)

// PathVariable names the environment variable that can hold Chromium's path.
const PathVariable = "SENTPROOF_CHROMIUM"

// Config says which browser to use.
type Config struct {
	// Path is Chromium's or Chrome's. The default is [PathVariable], and then the usual names on PATH.
	Path string
}

// Browser is one Chromium, started at the first click. Parallel tests can
// share it, since each has cookies and storage of its own. It must be closed.
type Browser struct {
	path string

	mu     sync.Mutex
	closed bool
	root   context.Context
	stop   func()
}

// New finds Chromium. If there is none, the error says how to install it.
func New(config Config) (*Browser, error) {
	names := []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome-headless-shell",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", `C:\Program Files\Google\Chrome\Application\chrome.exe`,
	}
	where := "on PATH"
	if path := cmp.Or(config.Path, os.Getenv(PathVariable)); path != "" {
		names, where = []string{path}, "at "+path
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return &Browser{path: path}, nil
		}
	}
	return nil, fmt.Errorf(`there is no Chromium %s: install it with "apt-get install chromium" or "brew install --cask google-chrome", or set %s to its path`, where, PathVariable)
}

func (b *Browser) start(ctx context.Context) (context.Context, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, errors.New("the browser is closed")
	}
	if b.root != nil {
		return b.root, nil
	}
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(b.path), chromedp.DisableGPU,
		chromedp.WindowSize(1024, 768), chromedp.WSURLReadTimeout(time.Minute),
		// The only certificate that it sees is the gate's, and the gate checks the real ones.
		chromedp.IgnoreCertErrors,
		// Nothing gets past a session's gate: no name resolves, and there is no UDP.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Trying https first would request a link twice.
		chromedp.Flag("disable-features", "Translate,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AutofillServerCommunication"),
	)
	if os.Geteuid() == 0 {
		flags = append(flags, chromedp.NoSandbox) // Chromium has none for root
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), flags...)
	root, stopRoot := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	stop := func() { _ = chromedp.Cancel(root); stopRoot(); stopAllocator() }
	if err := open(ctx, root, stopRoot); err != nil {
		stopAllocator()
		return nil, fmt.Errorf("%s does not start: %w", b.path, err)
	}
	b.root, b.stop = root, stop
	return root, nil
}

// open makes the first call on a chromedp context, which must not carry the caller's deadline.
func open(ctx, target context.Context, abandon func()) error {
	defer context.AfterFunc(ctx, abandon)()
	err := chromedp.Do(target)
	if err != nil {
		abandon()
	}
	return err
}

// NewSession is called by the harness.
func (b *Browser) NewSession(ctx context.Context, network *web.Network, cookies http.CookieJar) (web.Session, error) {
	jar, ok := cookies.(*web.Jar)
	if !ok {
		return nil, errors.New("a session takes only the harness's own cookie jar")
	}
	root, err := b.start(ctx)
	if err != nil {
		return nil, err
	}
	gate, err := openGate(network, jar)
	if err != nil {
		return nil, err
	}
	own, stop := chromedp.NewContext(root, chromedp.WithNewBrowserContext(func(p *target.CreateBrowserContextParams) {
		p.ProxyServer, p.ProxyBypassList = gate.url, "<-loopback>"
	}))
	if err := open(ctx, own, stop); err != nil {
		gate.close()
		return nil, err
	}
	return &session{own: own, stop: stop, gate: gate, jar: jar}, nil
}

// Close stops Chromium. Closing twice is harmless.
func (b *Browser) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed && b.stop != nil {
		b.stop()
	}
	b.closed = true
}
