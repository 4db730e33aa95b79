package main

import (
	"github.com/sentproof/sentproof/internal/serve/server"
	"github.com/sentproof/sentproof/internal/transport/wayback"
)

// replyFlags say where serve sends replies, bounces and complaints.
type replyFlags struct {
	InboundSMTP     string `name:"inbound-smtp" env:"SENTPROOF_INBOUND_SMTP" placeholder:"ADDR" help:"Send replies and reports to the application's SMTP listener."`
	InboundLMTP     string `name:"inbound-lmtp" env:"SENTPROOF_INBOUND_LMTP" placeholder:"ADDR" help:"Send them to its LMTP listener."`
	InboundProvider string `env:"SENTPROOF_INBOUND_PROVIDER" placeholder:"NAME" help:"Send them as the inbound webhook of sendgrid, ses, resend, postmark or mailgun."`
	InboundURL      string `name:"inbound-url" env:"SENTPROOF_INBOUND_URL" placeholder:"URL" help:"Where the application takes that webhook."`
	WebhookProvider string `env:"SENTPROOF_WEBHOOK_PROVIDER" placeholder:"NAME" help:"Send bounces and complaints as this provider's events."`
	WebhookURL      string `name:"webhook-url" env:"SENTPROOF_WEBHOOK_URL" placeholder:"URL" help:"Where the application takes those events."`
	WebhookSecret   string `env:"SENTPROOF_WEBHOOK_SECRET" placeholder:"SECRET" help:"Sign with this, in place of the random one at /api/v1/replies."`
}

func (f replyFlags) config() server.ReplyConfig {
	return server.ReplyConfig{
		Inbound:  wayback.Inbound{SMTP: f.InboundSMTP, LMTP: f.InboundLMTP, Provider: f.InboundProvider, URL: f.InboundURL},
		Webhooks: wayback.Webhooks{Provider: f.WebhookProvider, URL: f.WebhookURL},
		Secret:   f.WebhookSecret,
	}
}
