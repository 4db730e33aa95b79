// Package scenario is the format of scenario files. It finds every mistake in
// them before anything runs, and puts values into their steps during a run.
//
// The structs of format.go, steps.go and wayback.go are the format. Their tags give each
// key, its description in the JSON Schema, and these marks:
//
//	required  the key must be there
//	short     anything but a mapping in the struct's place is this key's value
//	zero      a number may be 0
//	filled    a list may not be empty
//	optional  a struct may be false, for none
//	arguments a list is a program and its arguments
package scenario

import (
	"encoding/json"
	"time"

	"github.com/sentproof/sentproof/internal/scenario/yamltree"
)

// file is a whole scenario.
type file struct {
	Head
	Steps []deferred[Step] `key:"steps,required" doc:"What to do and what must hold, in order."`
}

// Head is all of a scenario but its steps. What is deferred is decoded when its values are known.
type Head struct {
	Name        deferred[string] `key:"name" doc:"The scenario's name in reports. The default is the file's."`
	Description deferred[string] `key:"description" doc:"A note for those who read the file."`
	Dir         deferred[string] `key:"dir" doc:"The folder at which paths start. The default is the file's."`
	Vars        deferred[vars]   `key:"vars" doc:"Values by name, used as ${name}, or with their type as ${name:json}. They may use other values."`
	Settings
	App     deferred[App]     `key:"app" doc:"The application, started and stopped for each run. Its output is read as evidence."`
	Idle    deferred[Idle]    `key:"idle" doc:"A probe that says when the sender has nothing left to send. It is asked at every end."`
	Clock   deferred[Clock]   `key:"clock" doc:"How the application follows advance steps: faketime, provider, or a call with ${clock.now} or ${clock.offset}."`
	Explore deferred[Explore] `key:"explore" doc:"What sentproof explore leaves out in this scenario."`
}

// vars are any values, by name.
type vars map[string]JSON

// deferred is a T that is still YAML.
type deferred[T any] struct{ node *yamltree.Node }

// Settings are the options of a run.
type Settings struct {
	Strict    bool          `key:"strict" doc:"A warning fails like an error unless it is waived, and an end by quiet alone lasts the whole deadline."`
	Guarantee string        `key:"guarantee" enum:"exactly_once,at_least_once,at_most_once" doc:"Which copies and losses a lost answer or a crash excuses."`
	Within    time.Duration `key:"within" doc:"The deadline of each step. The default is 5s."`
	Settle    time.Duration `key:"settle" doc:"The least quiet time that ends a run that was not drained. The default is 2s."`

	SMTP         SMTP     `key:"smtp" doc:"The run's own SMTP sink."`
	Server       string   `key:"server" doc:"The URL of a running sentproof serve, used in place of a sink."`
	Mailbox      Mailbox  `key:"mailbox" doc:"An IMAP mailbox, read in place of a sink."`
	BaseAddress  string   `key:"base_address" doc:"A real address from which ${address.NAME} makes plus addresses."`
	TraceHeaders []string `key:"trace_headers" doc:"Further mail headers that carry a trace ID."`
	Logs         []string `key:"logs" doc:"Files whose new lines are read as evidence."`

	Inbound  *Inbound  `key:"inbound" doc:"How the application gets mail: smtp, lmtp, mailbox, or provider with url."`
	Webhooks *Webhooks `key:"webhooks" doc:"Where the application gets a provider's events."`

	AllowHosts  []string          `key:"allow_hosts" doc:"Hosts beyond loopback that may be requested: host, host:port or *.domain."`
	MapHosts    map[string]string `key:"map_hosts" doc:"Hosts whose requests go to a test server."`
	CAFile      string            `key:"ca_file" doc:"PEM certificates to trust for HTTPS and IMAP, in place of the system's."`
	HTTPHeaders map[string]string `key:"http_headers" doc:"Headers for every http step and probe, and never for a click."`

	Actions         []string          `key:"actions,filled" doc:"The decisions that the agent may take."`
	MaxRecipients   int               `key:"max_recipients" doc:"The most recipients that a command may have."`
	RequireEvidence bool              `key:"require_evidence" doc:"Makes all four pieces of evidence mandatory."`
	Waive           []string          `key:"waive" doc:"Finding rules that do not fail a message."`
	DKIMKeys        map[string]string `key:"dkim_keys" doc:"DNS records by selector._domainkey.domain. With them, each claimed message's signature is verified."`
	LinkHosts       []string          `key:"link_hosts,filled" doc:"The hosts that every web link of a claimed mail must lead to: host or *.domain."`
	Grounded        *Grounded         `key:"grounded,optional" doc:"Every number, amount and address that a reader sees must have been given to the application."`
	OTel            *OTel             `key:"otel,optional" doc:"Take evidence from OpenTelemetry spans, and make app and run steps export them."`
}

// Grounded holds mail to the facts that the application was given.
type Grounded struct {
	Known []string `key:"known" doc:"Texts whose values count as given, such as the footer's phone number."`
}

// OTel takes evidence from spans.
type OTel struct {
	Tools []string `key:"tools,filled" doc:"The agent's tools that send mail."`
}

// Explore narrows an exploration.
type Explore struct {
	Skip []string `key:"skip" enum:"replay,race,restart,tempfail,reject,lost_ack,crash,replica,scanner" doc:"Hazards that are not tried."`
}

// Idle says when the sender has nothing queued.
type Idle struct{ Reading }

// Clock is the way in which the application follows the run's clock.
type Clock struct {
	Via string `key:"via,short" enum:"faketime,provider" doc:"faketime for an untouched app, or provider if its only timers are scheduled sends."`
	Call
}

// SMTP sets up a run's own sink.
type SMTP struct {
	Addr     string `key:"addr,short" doc:"A fixed host and port to listen on. A port alone is on 127.0.0.1."`
	TLS      string `key:"tls" enum:"starttls,starttls_required,implicit" doc:"How TLS is offered. Senders must trust ${smtp.ca_file}."`
	User     string `key:"user" doc:"The user name that every sender must give."`
	Password string `key:"password" doc:"The password that every sender must give."`
}

// Mailbox is a real mailbox.
type Mailbox struct {
	URL      string `key:"url,required,short" doc:"imaps://host/folder or imap://host:port/folder."`
	User     string `key:"user" doc:"The login name."`
	Password string `key:"password" doc:"The password."`
	Token    string `key:"token" doc:"An OAuth 2 access token, in place of a password."`
}

// Program is a program with its surroundings.
type Program struct {
	Env map[string]string `key:"env" doc:"Environment variables, added to sentproof's own."`
	Dir string            `key:"dir" doc:"The working folder. The default is the file's."`
}

// App is the application under test.
type App struct {
	Run   []string   `key:"run,arguments" doc:"The program and its arguments. Leave it out for an application that is already running."`
	Setup [][]string `key:"setup,arguments" doc:"Commands that run once before the application, each a list of arguments."`
	Program
	Ready  string        `key:"ready" doc:"A URL that answers below 400, or tcp://host:port, once the application is ready."`
	Within time.Duration `key:"within" doc:"How long it may take to get ready. The default is 1m."`
}

// JSON is any value.
type JSON json.RawMessage

// Expected is JSON to compare with, in which a saved value that stands alone
// and without quotes keeps its type.
type Expected json.RawMessage

// Earlier is a saved value, given by its name.
type Earlier json.RawMessage

// Save maps names to the parts of a result to save under them. The empty part is the whole.
type Save map[string]string
