package main

import "github.com/sentproof/sentproof/internal/transport/web"

// hostFlags say where links may lead.
type hostFlags struct {
	AllowHost []string          `placeholder:"HOST" help:"A host beyond loopback that may be requested: host, host:port or *.domain."`
	MapHost   map[string]string `placeholder:"HOST=URL" help:"Send a host's requests to a test server."`
}

func (h hostFlags) network() (*web.Network, error) {
	return web.NewNetwork(web.Rules{Allow: h.AllowHost, Map: h.MapHost})
}
