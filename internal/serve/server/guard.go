package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard keeps other sites, and people without the credentials, away from the mail.
type guard struct {
	hosts, origins []string
	// exposed says that HTTP listens beyond loopback.
	exposed bool
	login   Credentials
}

// checkSite refuses a request that a browser made for another site.
func (g guard) checkSite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case !g.allowsHost(host):
			refuse(w, problemf(http.StatusForbidden, "the host name %q is not allowed: start the server with --allow-host %s", host, host))
		case slices.Contains(g.origins, origin):
			if !shareWith(origin, w, r) {
				next.ServeHTTP(w, r)
			}
		case fromAnotherSite(r):
			refuse(w, problemf(http.StatusForbidden, "a page of another origin may not use this server, unless --allow-origin names it"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allowsHost admits the names that no other site can point at this server by DNS rebinding.
func (g guard) allowsHost(host string) bool {
	host = strings.ToLower(host)
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return true
	}
	if g.exposed && !strings.Contains(host, ".") {
		return true // a container's service name
	}
	host = strings.TrimSuffix(host, ".")
	matches := func(pattern string) bool {
		suffix, wild := strings.CutPrefix(pattern, "*")
		return host == pattern || (wild && strings.HasSuffix(host, suffix))
	}
	return slices.ContainsFunc([]string{"localhost", "*.localhost", "host.docker.internal"}, matches) || slices.ContainsFunc(g.hosts, matches)
}

// fromAnotherSite lets another site link here, and do nothing else.
func fromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	if site == "same-origin" {
		return false // the browser's word holds even behind a proxy that changes Host
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		from, err := url.Parse(origin)
		return err != nil || site != "" || from.Host == "" || !strings.EqualFold(from.Host, r.Host)
	}
	return site != "" && site != "none" && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Mode") != "navigate")
}

// isLinkFromAnotherSite picks out the one request of another site that the guard lets through.
func isLinkFromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return r.Header.Get("Sec-Fetch-Mode") == "navigate" && site != "none" && site != "same-origin"
}

// shareWith lets an allowed origin read the response, and says whether it answered a preflight.
func shareWith(origin string, w http.ResponseWriter, r *http.Request) bool {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Allow-Credentials", "true")
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, PUT, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	w.WriteHeader(http.StatusNoContent)
	return true
}

// checkLogin asks for the credentials, if the server has any.
func (g guard) checkLogin(next http.Handler) http.Handler {
	if g.login == (Credentials{}) {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sends := r.Method == http.MethodPost && !strings.HasPrefix(r.URL.Path, "/api/") && !strings.HasPrefix(r.URL.Path, "/ui/")
		if same(user+":"+password, g.login.User+":"+g.login.Password) || (sends && same(apiKey(r), g.login.Password)) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="sentproof", charset="UTF-8"`)
		refuse(w, problemf(http.StatusUnauthorized, "this server wants the user and password of its --http-auth; a provider's SDK gives the password as its API key"))
	})
}

// apiKey returns the key that a provider's SDK sent, since none of them can send a user of our choosing.
func apiKey(r *http.Request) string {
	if _, key, ok := r.BasicAuth(); ok {
		return key
	}
	scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.HasPrefix(scheme, "AWS4") {
		key, _, _ = strings.Cut(strings.TrimPrefix(key, "Credential="), "/")
	}
	return cmp.Or(key, r.Header.Get("X-Postmark-Server-Token"))
}

func same(got, want string) bool {
	a, b := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
