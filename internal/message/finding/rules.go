package finding

import (
	"fmt"
	"slices"
)

// Rule is a stable name, by which users waive a finding.
type Rule string

// The rules. docs/links-and-findings.md says when each applies.
const (
	Placeholder        Rule = "placeholder"
	TranslationMissing Rule = "translation_missing"
	ValueDebris        Rule = "value_debris"
	EntityShown        Rule = "entity_shown"
	MarkupShown        Rule = "markup_shown"
	TextGarbled        Rule = "text_garbled"

	LinkEmpty           Rule = "link_empty"
	LinkRelative        Rule = "link_relative"
	LinkScript          Rule = "link_script"
	LinkMalformed       Rule = "link_malformed"
	LinkEscapedTwice    Rule = "link_escaped_twice"
	LinkCorrupted       Rule = "link_corrupted"
	LinkScheme          Rule = "link_scheme"
	LinkPort            Rule = "link_port"
	LinkUnreachable     Rule = "link_unreachable"
	LinkWhitespace      Rule = "link_whitespace"
	LinkEntityName      Rule = "link_entity_name"
	LinkPlusUnescaped   Rule = "link_plus_unescaped"
	LinkLabelDiffers    Rule = "link_label_differs"
	LinkWrapped         Rule = "link_wrapped"
	ImageSource         Rule = "image_source"
	PartsDiffer         Rule = "parts_differ"
	OutlookDiffers      Rule = "outlook_differs"
	OutlookLinkMissing  Rule = "outlook_link_missing"
	OutlookCommentsLost Rule = "outlook_comments_lost"
	CTAAmbiguous        Rule = "cta_ambiguous"

	UnsubscribeInvalid  Rule = "unsubscribe_invalid"
	UnsubscribeEncoded  Rule = "unsubscribe_encoded"
	UnsubscribeFolded   Rule = "unsubscribe_folded"
	UnsubscribeMailOnly Rule = "unsubscribe_mailto_only"
	OneClickInvalid     Rule = "one_click_invalid"
	OneClickInsecure    Rule = "one_click_insecure"
	OneClickMissing     Rule = "one_click_missing"

	BccHeader          Rule = "bcc_header"
	FromMissing        Rule = "from_missing"
	SubjectMissing     Rule = "subject_missing"
	DateMissing        Rule = "date_missing"
	MessageIDMissing   Rule = "message_id_missing"
	HeaderRepeated     Rule = "header_repeated"
	HeaderMalformed    Rule = "header_malformed"
	MessageIDMalformed Rule = "message_id_malformed"
	ThreadBroken       Rule = "thread_broken"
	RecipientRepeated  Rule = "recipient_repeated"

	AttachmentEmpty        Rule = "attachment_empty"
	AttachmentEncodedTwice Rule = "attachment_encoded_twice"
	AttachmentTypeWrong    Rule = "attachment_type_wrong"
	InvitationInvalid      Rule = "invitation_invalid"

	BoundaryMissing   Rule = "boundary_missing"
	MIMEMalformed     Rule = "mime_malformed"
	EncodingMalformed Rule = "encoding_malformed"
	CharsetUnknown    Rule = "charset_unknown"
	CharsetWrong      Rule = "charset_wrong"
	LineTooLong       Rule = "line_too_long"
	BareLineFeed      Rule = "bare_line_feed"
	DotStuffing       Rule = "dot_stuffing"
	BodyEmpty         Rule = "body_empty"
	HTMLAsText        Rule = "html_as_text"
	HTMLClipped       Rule = "html_clipped"
	Junk              Rule = "junk"
	LimitExceeded     Rule = "limit_exceeded"

	DKIMInvalid     Rule = "dkim_invalid"
	DKIMUnverified  Rule = "dkim_unverified"
	DKIMMissing     Rule = "dkim_missing"
	DKIMUnsubscribe Rule = "dkim_unsubscribe_unsigned"
	DKIMValid       Rule = "dkim_valid"

	// These need the whole run, so the judge raises them.
	RecipientsExposed     Rule = "recipients_exposed"
	TokenShared           Rule = "token_shared"
	AttachmentMisdirected Rule = "attachment_misdirected"
	NumberCut             Rule = "number_cut"
	WordCut               Rule = "word_cut"
	AppStoppedEarly       Rule = "app_stopped_early"
)

// Description gives a rule's highest severity and its remedy.
type Description struct {
	Rule     Rule
	Severity Severity
	Remedy   string
}

// Rules describes every rule.
func Rules() []Description { return slices.Clone(rules) }

// Describe returns the description of one of the rules above.
func Describe(rule Rule) Description { return rules[places[rule]] }

// places gives each rule's index in rules.
var places = func() map[Rule]int {
	places := make(map[Rule]int, len(rules))
	for i, d := range rules {
		places[d.Rule] = i
	}
	return places
}()

// CheckNames returns an error for a name that no rule has.
func CheckNames(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(rules, func(d Description) bool { return string(d.Rule) == name }) {
			return fmt.Errorf("cannot waive %q: no rule has that name; a finding gives its rule's", name)
		}
	}
	return nil
}

var rules = []Description{
	{Placeholder, Error, "Give the template this value, and render it before sending."},
	{TranslationMissing, Warning, "Add the text to this locale, and load the locale in the process that sends mail."},
	{ValueDebris, Warning, "Check that the value is set, and format it before it goes into the template."},
	{EntityShown, Warning, "Escape text once in HTML, and not at all in a subject or in plain text."},
	{MarkupShown, Warning, "Render markup into the HTML without escaping it again, and keep it out of subjects and plain text."},
	{TextGarbled, Warning, "Read templates and data as UTF-8, and leave encoding to the mail library."},

	{LinkEmpty, Error, "Give the link its URL."},
	{LinkRelative, Error, "Write the scheme and host: mail has no base URL."},
	{LinkScript, Error, "Link to a web page: mail clients run no scripts and open no local files."},
	{LinkMalformed, Error, "Build the URL with a URL library, and check the configured base URL."},
	{LinkEscapedTwice, Error, "Escape a URL once in HTML, and not at all in plain text."},
	{LinkCorrupted, Error, "Encode the body as its header says: quoted-printable writes = as =3D."},
	{LinkScheme, Warning, "Start the URL with https:// or http://."},
	{LinkPort, Warning, "Leave the port out, or take scheme and port from the same place; a proxy often changes only one."},
	{LinkUnreachable, Warning, "Build links from the application's public URL, not from the address that it listens on."},
	{LinkWhitespace, Warning, "Percent-encode spaces, and use a transfer encoding so that no relay breaks the line."},
	{LinkEntityName, Warning, "Write & as &amp; in HTML."},
	{LinkPlusUnescaped, Warning, "Write + as %2B in a query."},
	{LinkLabelDiffers, Warning, "Show the URL that the link leads to, or use words as the label."},
	{LinkWrapped, Info, "Make sure that the link still works after a scanner has fetched it."},
	{ImageSource, Warning, "Use an absolute URL, or the Content-ID of a part of the message."},
	{PartsDiffer, Warning, "Render the text and the HTML from the same values, with white space around URLs in the text."},
	{OutlookDiffers, Warning, "Give the Outlook button the URL of the ordinary one."},
	{OutlookLinkMissing, Warning, "Put an href on the VML shape."},
	{OutlookCommentsLost, Warning, "Keep conditional comments through rendering: Go's html/template drops them."},
	{CTAAmbiguous, Info, "Mark the link with data-cta, log the command's cta_url, or name the link to click."},

	{UnsubscribeInvalid, Error, "Write absolute https or mailto URLs, each in angle brackets, with commas between."},
	{UnsubscribeEncoded, Warning, "Send the header as plain ASCII on one line: Gmail ignores it when it is encoded."},
	{UnsubscribeFolded, Warning, "Fold the header only between URLs."},
	{UnsubscribeMailOnly, Info, "Add an https URL, which one-click needs."},
	{OneClickInvalid, Error, "Send List-Unsubscribe-Post: List-Unsubscribe=One-Click, with an https URL in List-Unsubscribe."},
	{OneClickInsecure, Warning, "Use https, as RFC 8058 requires."},
	{OneClickMissing, Info, "Add List-Unsubscribe-Post: Gmail and Yahoo require it of bulk senders."},

	{BccHeader, Warning, "Name blind recipients only in the envelope."},
	{FromMissing, Warning, "Add a From header with one address."},
	{SubjectMissing, Warning, "Give the mail a subject, and see that the value that fills it is set."},
	{DateMissing, Warning, "Add a Date header in the format of RFC 5322."},
	{MessageIDMissing, Warning, "Add a unique Message-ID header."},
	{HeaderRepeated, Warning, "Set the header once."},
	{HeaderMalformed, Warning, "Write the header with a mail library."},
	{MessageIDMalformed, Warning, "Write one ID as <unique@domain>, or let the mail library make it."},
	{ThreadBroken, Warning, "Put the parent's Message-ID, with its angle brackets, in In-Reply-To and at the end of References."},
	{RecipientRepeated, Warning, "Remove repeats from To, Cc and Bcc together before sending."},

	{AttachmentEmpty, Warning, "Finish writing the file, or rewind its stream, before attaching it."},
	{AttachmentEncodedTwice, Warning, "Give the mail library the file's bytes, or tell it that they are base64 already."},
	{AttachmentTypeWrong, Warning, "Attach the file's own bytes under its own type, and check that making it did not fail."},
	{InvitationInvalid, Warning, "Write the calendar with an iCalendar library, and give Content-Type the same method."},

	{BoundaryMissing, Error, "Separate the parts with the boundary that Content-Type names."},
	{MIMEMalformed, Warning, "Write the parts with a MIME library."},
	{EncodingMalformed, Warning, "Encode the part once, as its Content-Transfer-Encoding says."},
	{CharsetUnknown, Warning, "Send UTF-8, and say so in Content-Type."},
	{CharsetWrong, Warning, "Name the charset that the text is really in."},
	{LineTooLong, Warning, "Use quoted-printable or base64: relays break or refuse long lines."},
	{BareLineFeed, Warning, "End every line with CRLF."},
	{DotStuffing, Warning, "Double a dot at the start of a line exactly once; a mail library does it for you."},
	{BodyEmpty, Warning, "Check that the template rendered, and that a blank line follows the header."},
	{HTMLAsText, Warning, "Send it with Content-Type: text/html."},
	{HTMLClipped, Warning, "Shorten the HTML."},
	{Junk, Warning, "Check SPF, DKIM and DMARC, and the mailbox's filters."},
	{LimitExceeded, Error, "Send a simpler message: what lies past the limit was not checked."},

	{DKIMInvalid, Error, "Sign last, with the key that is published for this selector."},
	{DKIMUnverified, Warning, "Supply the public key of this selector and domain."},
	{DKIMMissing, Warning, "Sign the message, or inspect a copy from after the relay that signs it."},
	{DKIMUnsubscribe, Warning, "List both unsubscribe headers in the signature's h= tag, as RFC 8058 requires."},
	{DKIMValid, Info, "Nothing needs doing."},

	{RecipientsExposed, Warning, "Send each person a message of their own, or name them only in the envelope."},
	{TokenShared, Warning, "Make the token inside the loop over recipients, and do not cache the rendered body."},
	{AttachmentMisdirected, Warning, "Build a new message for each recipient, so that no attachment is carried over."},
	{NumberCut, Warning, "Check the number that is shown. If it is right, expect the whole of it."},
	{WordCut, Warning, "Check the word that is shown, which may say the opposite. If it is right, expect the whole of it."},
	{AppStoppedEarly, Warning, "Keep the application running until the run has ended, so that a late copy can show."},
}
