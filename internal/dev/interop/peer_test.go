//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"io"
	"maps"
	"net/http"
	"net/smtp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// peer is Mailpit or sentproof. Requests and answers name its messages <0>, <1> and so on, oldest first.
type peer struct {
	smtp, url string
	ids       []string
}

func (p *peer) rename(text string, toID bool) string {
	for i, id := range p.ids {
		if name := fmt.Sprintf("<%d>", i); toID {
			text = strings.ReplaceAll(text, name, id)
		} else {
			text = strings.ReplaceAll(text, id, name)
		}
	}
	return text
}

// ask returns the status and the body, which is decoded if it is JSON. Redirects are followed.
func (p *peer) ask(t *testing.T, request, body string) (status int, answer any) {
	t.Helper()
	method, path, _ := strings.Cut(p.rename(request, true), " ")
	req, err := http.NewRequestWithContext(t.Context(), method, p.url+path, strings.NewReader(p.rename(body, true)))
	testkit.Must(t, err)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	testkit.Must(t, err)
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	testkit.Must(t, err)
	switch kind := res.Header.Get("Content-Type"); {
	case strings.HasPrefix(path, "/view/latest?"):
		return res.StatusCode, p.rename(filepath.Base(res.Request.URL.Path), false)
	case kind == "image/jpeg":
		return res.StatusCode, sketch(t, data)
	case strings.HasPrefix(kind, "application/json"):
		testkit.Must(t, json.Unmarshal([]byte(p.rename(string(data), false)), &answer))
		return res.StatusCode, answer
	}
	return res.StatusCode, p.rename(string(data), false)
}

// sketch writes a picture's size, and where it is dark.
func sketch(t *testing.T, data []byte) string {
	picture, err := jpeg.Decode(bytes.NewReader(data))
	testkit.Must(t, err)
	drawn := picture.Bounds().String()
	for y := 7; y < 120; y += 15 {
		for x := 7; x < 180; x += 15 {
			red, _, _, _ := picture.At(x, y).RGBA()
			drawn += []string{"#", "."}[red>>15]
		}
	}
	return drawn
}

// lacking lists what Mailpit's answer has and ours does not. Ours may have more keys, and [] for null.
// The keys to pass over are the differences that docs/mailpit.md lists.
func lacking(at string, theirs, ours any, passOver []string) (found []string) {
	switch theirs := theirs.(type) {
	case map[string]any:
		ours, _ := ours.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(theirs)) {
			if _, has := ours[key]; slices.Contains(passOver, "-"+key) {
				continue
			} else if !has {
				found = append(found, at+"."+key+" is missing")
			} else if !slices.Contains(passOver, key) {
				found = append(found, lacking(at+"."+key, theirs[key], ours[key], passOver)...)
			}
		}
		return found
	case []any:
		if ours, _ := ours.([]any); len(ours) == len(theirs) {
			if strings.HasSuffix(at, ".Links") { // Mailpit's are in no order
				byText := func(a, b any) int { return cmp.Compare(urlOf(a), urlOf(b)) }
				slices.SortFunc(ours, byText)
				slices.SortFunc(theirs, byText)
			}
			for i := range theirs {
				found = append(found, lacking(fmt.Sprintf("%s[%d]", at, i), theirs[i], ours[i], passOver)...)
			}
			return found
		}
	case nil:
		if fmt.Sprint(ours) == "[]" || ours == nil {
			return nil
		}
	default:
		if theirs == ours {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %.600q in Mailpit, and %.600q here", at, fmt.Sprint(theirs), fmt.Sprint(ours))}
}

func urlOf(link any) string {
	if object, ok := link.(map[string]any); ok {
		return fmt.Sprint(object["URL"])
	}
	return fmt.Sprint(link)
}

// subscribe returns what reads a server's websocket up to the next event of a type.
func (p *peer) subscribe(t *testing.T) (next func(kind string) any) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, p.url+"/api/events", nil)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return func(kind string) (data any) {
		for {
			var event struct {
				Type string
				Data json.RawMessage
			}
			if testkit.Must(t, wsjson.Read(ctx, conn, &event)); event.Type == kind {
				testkit.Must(t, json.Unmarshal([]byte(p.rename(string(event.Data), false)), &data))
				return data
			}
		}
	}
}

func (p *peer) send(raw string, to ...string) error {
	return smtp.SendMail(p.smtp, smtp.PlainAuth("", "app", "pw", "127.0.0.1"), "shop@example.test", to, []byte(testkit.CRLF(raw)))
}

// deliver sends a message that must be taken, and learns its ID.
func (p *peer) deliver(t *testing.T, raw string, to ...string) {
	t.Helper()
	testkit.Must(t, p.send(raw, to...))
	_, list := p.ask(t, "GET /api/v1/messages?limit=1", "")
	p.ids = append(p.ids, list.(map[string]any)["messages"].([]any)[0].(map[string]any)["ID"].(string))
}

// startPeers starts Mailpit and sentproof, with one real SpamAssassin that asks no network.
func startPeers(t *testing.T) (mailpit, ours *peer) {
	spamPort, smtpPort, httpPort := freePort(t), freePort(t), freePort(t)
	spamd := "127.0.0.1:" + spamPort
	startServer(t, spamPort, nil, "/usr/sbin/spamd", "--local", "--listen="+spamd, "--nouser-config", "--max-children=1",
		"--syslog=stderr", "--cf=use_bayes 0", "--cf=dns_available no")
	startServer(t, httpPort, nil, testkit.Path(".tools", "bin", "mailpit"), "--disable-version-check", "--smtp-disable-rdns",
		"--listen=127.0.0.1:"+httpPort, "--smtp=127.0.0.1:"+smtpPort, "--database="+filepath.Join(t.TempDir(), "mailpit.db"),
		"--smtp-auth-accept-any", "--smtp-auth-allow-insecure", "--allow-internal-http-requests", "--enable-chaos", "--enable-spamassassin="+spamd)
	eventually(t, func() bool {
		client, err := smtp.Dial("127.0.0.1:" + smtpPort)
		return err == nil && client.Quit() == nil
	})
	s := serve(t, "--spamd", spamd)
	return &peer{smtp: "127.0.0.1:" + smtpPort, url: "http://127.0.0.1:" + httpPort}, &peer{smtp: s.SMTP, url: s.URL}
}
