package runner

import (
	"crypto/tls"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/scenario"
)

// options turns settings, which have been validated, into those of package harness.
// Only what is more than data needs a line here.
func (s *Session) options(settings scenario.Settings) harness.Options {
	mailbox := settings.Mailbox
	settings.Mailbox = scenario.Mailbox{}
	options := carried[harness.Options](s, settings)
	options.Name = s.scenario.Name
	options.SMTP.Addr, _ = settings.SMTP.ListenAddr()
	options.RootCAs, _ = settings.RootCAs()
	options.Browser = s.browser
	switch s.scenario.ClockVia {
	case "faketime":
		options.FakeTime = true
	case "provider":
		options.Clock = harness.ProviderClock
	case "call":
		options.Clock = s.tellTime
	}
	if mailbox.URL != "" {
		config, _ := mailbox.Config()
		if options.RootCAs != nil {
			config.TLS = &tls.Config{RootCAs: options.RootCAs}
		}
		options.Mailbox = &config
	}
	return options
}
