package notifier

import (
	"fmt"
	"slices"
)

// Bug is a fault that can be switched on.
type Bug string

// The bugs. [Bugs] says what each does.
const (
	DoubleSend           Bug = "double_send"
	WrongRecipient       Bug = "wrong_recipient"
	WrongTemplateVersion Bug = "wrong_template_version"
	StaleDecision        Bug = "stale_decision"
	DeadLink             Bug = "dead_link"
	InertLink            Bug = "inert_link"
	PhantomSend          Bug = "phantom_send"

	UnrenderedPlaceholder Bug = "unrendered_placeholder"
	DoublyEscapedLink     Bug = "doubly_escaped_link"
	ScannerSpendsToken    Bug = "scanner_spends_token"
	ReusableLink          Bug = "reusable_link"
	UnsubscribeOnGet      Bug = "unsubscribe_on_get"
	OneClickRedirects     Bug = "one_click_redirects"
	UnsubscribeIgnored    Bug = "unsubscribe_ignored"

	UntranslatedKey        Bug = "untranslated_key"
	SchemeMisfitsPort      Bug = "scheme_misfits_port"
	BrokenThread           Bug = "broken_thread"
	AttachmentEncodedTwice Bug = "attachment_encoded_twice"
	InvitationEndsFirst    Bug = "invitation_ends_first"
	DraftLeftIn            Bug = "draft_left_in"
	UnpaddedTotal          Bug = "unpadded_total"
	TotalOnlyInText        Bug = "total_only_in_text"
	ExtraDigit             Bug = "extra_digit"
	InvoiceMissing         Bug = "invoice_missing"
	StagingLink            Bug = "staging_link"
	InventedAmount         Bug = "invented_amount"
	EveryoneInTo           Bug = "everyone_in_to"
	SharedToken            Bug = "shared_token"
	AttachmentCarried      Bug = "attachment_carried"

	RetriesRefusal     Bug = "retries_refusal"
	LateCopy           Bug = "late_copy"
	FormBlocked        Bug = "form_blocked"
	MarksBeforeSending Bug = "marks_before_sending"
	RemindsAnyway      Bug = "reminds_anyway"
	LinkNeverExpires   Bug = "link_never_expires"

	// Each of these is named after the cause of the duplicate that it makes.
	CallbackReplay    Bug = "callback_replay"
	AgentRetry        Bug = "agent_retry"
	ExecutorRetry     Bug = "executor_retry"
	ConcurrentWorkers Bug = "concurrent_workers"
	LostAck           Bug = "lost_ack"
	BatchReplay       Bug = "batch_replay"
	RecipientOverlap  Bug = "recipient_overlap"
)

// BugInfo is a bug and what it does.
type BugInfo struct {
	Name Bug
	Does string
}

// Bugs lists every bug.
func Bugs() []BugInfo {
	return []BugInfo{
		{DoubleSend, "sends the command's mail twice"},
		{WrongRecipient, "sends to an address that the command does not name"},
		{WrongTemplateVersion, "renders the template version before the command's"},
		{StaleDecision, "acts on a decision whose time window has closed"},
		{DeadLink, "answers the call to action with 404"},
		{InertLink, "answers the call to action with 200 and changes nothing"},
		{PhantomSend, "logs a send as accepted and never makes it"},
		{UnrenderedPlaceholder, "greets the customer as {{first_name}}"},
		{DoublyEscapedLink, "escapes the link twice, so that it holds &amp;amp;"},
		{ScannerSpendsToken, "retries the payment on a GET, so a link scanner spends the link"},
		{ReusableLink, "lets the single-use payment link be used again"},
		{UnsubscribeOnGet, "unsubscribes on a GET, so a link scanner opts people out"},
		{OneClickRedirects, "redirects the one-click POST"},
		{UnsubscribeIgnored, "says that the person is unsubscribed and keeps sending"},
		{UntranslatedKey, "shows the key mail.receipt.thank_you in place of its text"},
		{SchemeMisfitsPort, "links to https on port 80"},
		{BrokenThread, "puts the order's number in In-Reply-To, where a Message-ID belongs"},
		{AttachmentEncodedTwice, "encodes the invoice in base64 twice"},
		{InvitationEndsFirst, "swaps the start and the end of the delivery's invitation"},
		{DraftLeftIn, "leaves the word DRAFT in the text"},
		{UnpaddedTotal, "writes the total as 1,250.5"},
		{TotalOnlyInText, "leaves the total out of the HTML"},
		{ExtraDigit, "writes about order 421 for order 42"},
		{InvoiceMissing, "attaches no invoice"},
		{StagingLink, "links to the staging server"},
		{InventedAmount, "tells of a saving that no event gave"},
		{EveryoneInTo, "sends one message to all the contacts"},
		{SharedToken, "gives every contact the same link"},
		{AttachmentCarried, "attaches the invoices of the contacts before, too"},
		{RetriesRefusal, "tries again after a final refusal"},
		{LateCopy, "sends a second copy after 1.5 s"},
		{FormBlocked, "forbids the payment form by its Content-Security-Policy"},
		{MarksBeforeSending, "marks the mail as sent before it sends, so a crash loses it"},
		{RemindsAnyway, "sends the reminder though the order is paid"},
		{LinkNeverExpires, "lets the payment link work after its two days"},
		{CallbackReplay, "gets the webhook twice, and makes a new idempotency key each time"},
		{AgentRetry, "asks the agent twice, and makes a new idempotency key each time"},
		{ExecutorRetry, "calls the tool twice, and does not check the idempotency key"},
		{ConcurrentWorkers, "lets two workers take the same command"},
		{LostAck, "sends again when the reply to the message is lost"},
		{BatchReplay, "sends to every recipient again when one is refused"},
		{RecipientOverlap, "lists the customer twice, as buyer and as account holder"},
	}
}

func checkBugs(bugs []Bug) error {
	var known []Bug
	for _, bug := range Bugs() {
		known = append(known, bug.Name)
	}
	for _, bug := range bugs {
		if !slices.Contains(known, bug) {
			return fmt.Errorf("unknown bug %q; the bugs are %v", bug, known)
		}
	}
	return nil
}

func (n *Notifier) has(bugs ...Bug) bool {
	return slices.ContainsFunc(bugs, func(bug Bug) bool { return slices.Contains(n.config.Bugs, bug) })
}

// times is how often a step is done: once, or twice with the bug.
func (n *Notifier) times(bug Bug) int {
	if n.has(bug) {
		return 2
	}
	return 1
}
