package inbox

import "time"

// Content is a message as its reader gets it. All text is valid UTF-8 with LF line ends.
type Content struct {
	Subject string `json:"subject"`
	// From, To and Cc are the headers' bare addresses.
	From string    `json:"from"`
	To   []string  `json:"to"`
	Cc   []string  `json:"cc"`
	Date time.Time `json:"date,omitzero"`
	// Text and HTML are the plain and the HTML body; either may be empty.
	Text string `json:"text"`
	HTML string `json:"html"`
	// Visible is the text that a reader sees: the HTML's, or else the plain body.
	Visible     string       `json:"-"`
	Attachments []Attachment `json:"attachments"`
	Links       []Link       `json:"links"`
	// Images are the URLs of the remote images.
	Images []string `json:"images"`
	// Codes are the one-time codes.
	Codes []string `json:"codes"`
	// CTA is the call to action. It is nil if there is none, or if
	// CTACandidates has several links that are equally likely.
	CTA           *Link  `json:"cta"`
	CTACandidates []Link `json:"cta_candidates"`
	// Unsubscribe is what the message offers for opting out.
	Unsubscribe Unsubscribe `json:"unsubscribe"`
	Findings    []Finding   `json:"findings"`
}

// Attachment is a part that is not the body: a file, an inline image or an attached message.
type Attachment struct {
	// Part is its place in the MIME tree, such as "1.2".
	Part string `json:"part"`
	// Filename is the sender's, and may be empty. Never use it as a path.
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
	// Charset is the one that the part names, if any. Data is not converted from it.
	Charset   string `json:"charset,omitempty"`
	ContentID string `json:"content_id,omitempty"`
	Inline    bool   `json:"inline"`
	// Data may share memory with [Message.Raw], and must not be changed.
	Data []byte `json:"-"`
}

// LinkSource says where in a message a link was found.
type LinkSource string

// The places of links.
const (
	SourceHTML    LinkSource = "html"
	SourceOutlook LinkSource = "outlook" // a conditional comment that only Outlook shows
	SourceText    LinkSource = "text"
	SourceHeader  LinkSource = "header"
)

// Role says what a link is for.
type Role string

// The roles of links.
const (
	RoleCTA         Role = "cta"
	RoleUnsubscribe Role = "unsubscribe"
	RoleWebView     Role = "web_view"
	RoleLogo        Role = "logo"
	RoleFooter      Role = "footer"
	RoleHidden      Role = "hidden"
	RoleContent     Role = "content"
)

// Link is one link of a message.
type Link struct {
	// URL is where the link leads, with any SafeLinks-style wrapper taken off.
	URL string `json:"url"`
	// Wrapped is the URL as the message has it, if it had such a wrapper.
	Wrapped string `json:"wrapped,omitempty"`
	// Text is the visible label or an image's alt text. In plain text it is the
	// words that introduce the URL, and in a header the header's name.
	Text   string     `json:"text"`
	Source LinkSource `json:"source"`
	Role   Role       `json:"role"`
}

// Unsubscribe lists the ways to opt out that a message offers. Each may be empty.
type Unsubscribe struct {
	// Header is the web URL of List-Unsubscribe.
	Header string `json:"header,omitempty"`
	// OneClick says that List-Unsubscribe-Post promises RFC 8058 for that URL.
	OneClick bool `json:"one_click,omitempty"`
	// Mailto is the mailto URL of List-Unsubscribe.
	Mailto string `json:"mailto,omitempty"`
	// Link is the URL of the body's unsubscribe link.
	Link string `json:"link,omitempty"`
}

// Severity says how bad a finding is.
type Severity string

// The severities. Only what is certainly broken for the reader is an error.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Finding is something wrong or notable in a message.
type Finding struct {
	// Rule is a stable name, by which the finding can be waived.
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Place    string   `json:"place"`
	Remedy   string   `json:"remedy"`
}
