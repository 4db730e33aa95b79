package main

import (
	"github.com/sentproof/sentproof/internal/serve/server"
	"github.com/sentproof/sentproof/internal/transport/web"
)

// checkFlags say whom serve may ask when a check of a message is requested. Its --allow-host means something else.
type checkFlags struct {
	AllowLinkHost []string          `env:"SENTPROOF_ALLOW_LINK_HOST" placeholder:"HOST" help:"A host that a link check may request: host, host:port or *.domain."`
	MapHost       map[string]string `env:"SENTPROOF_MAP_HOST" placeholder:"HOST=URL" help:"Send a link check's requests for a host to a test server."`
	Spamd         string            `env:"SENTPROOF_SPAMD" placeholder:"ADDR" help:"Get spam scores from this SpamAssassin: host:port or unix:PATH."`
}

func (f checkFlags) config() server.CheckConfig {
	return server.CheckConfig{Links: web.Rules{Allow: f.AllowLinkHost, Map: f.MapHost}, Spamd: f.Spamd}
}
