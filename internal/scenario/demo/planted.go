package demo

import (
	"slices"
	"strings"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/scenario/notifier"
)

// trial is one run, with the verdict that it must get.
type trial struct {
	bug   notifier.Bug
	file  string
	state record.State
	cause record.Cause
	// says is a text of the failure, which shows that the right check caught the bug.
	says string
}

// planted says, for each bug, which scenario catches it and how.
func planted() []trial {
	const review, payment, unsubscribe = "review-request.yaml", "payment-link.yaml", "unsubscribe-one-click.yaml"
	const receipt, contacts = "receipt.yaml", "two-contacts.yaml"
	return []trial{
		{notifier.DoubleSend, review, record.SideEffect, record.ExecutorRetry, ""},
		{notifier.WrongRecipient, review, record.SideEffect, "", ""},
		{notifier.WrongTemplateVersion, review, record.Partial, "", ""},
		{notifier.StaleDecision, review, record.SideEffect, "", ""},
		{notifier.DeadLink, review, record.Partial, "", ""},
		{notifier.InertLink, review, record.Partial, "", ""},
		{notifier.PhantomSend, review, record.Partial, "", ""},
		{notifier.UnrenderedPlaceholder, review, record.Partial, "", ""},
		{notifier.DoublyEscapedLink, review, record.Partial, "", ""},
		{notifier.ScannerSpendsToken, payment, record.SideEffect, "", ""},
		{notifier.ReusableLink, payment, record.Partial, "", ""},
		{notifier.UnsubscribeOnGet, unsubscribe, record.SideEffect, "", ""},
		{notifier.OneClickRedirects, unsubscribe, record.Partial, "", ""},
		{notifier.UnsubscribeIgnored, unsubscribe, record.Partial, "", ""},
		{notifier.UntranslatedKey, receipt, record.Partial, "", "translation_missing"},
		{notifier.SchemeMisfitsPort, receipt, record.Partial, "", "link_port"},
		{notifier.BrokenThread, receipt, record.Partial, "", "thread_broken"},
		{notifier.AttachmentEncodedTwice, receipt, record.Partial, "", "attachment_encoded_twice"},
		{notifier.InvitationEndsFirst, receipt, record.Partial, "", "invitation_invalid"},
		{notifier.DraftLeftIn, receipt, record.Partial, "", "DRAFT"},
		{notifier.UnpaddedTotal, receipt, record.Partial, "", "1,250.5 EUR"},
		{notifier.TotalOnlyInText, contacts, record.Partial, "", "parts_differ"},
		{notifier.ExtraDigit, contacts, record.Partial, "", "number_cut"},
		{notifier.InvoiceMissing, receipt, record.Partial, "", "delivery.ics"},
		{notifier.StagingLink, receipt, record.Partial, "", "links to staging"},
		{notifier.InventedAmount, receipt, record.Partial, "", "45.00 EUR"},
		{notifier.EveryoneInTo, contacts, record.Partial, "", "recipients_exposed"},
		{notifier.SharedToken, contacts, record.Partial, "", "token_shared"},
		{notifier.AttachmentCarried, contacts, record.Partial, "", "attachment_misdirected"},
		{notifier.RetriesRefusal, "final-refusal.yaml", record.Partial, "", "3 attempts"},
		{notifier.LateCopy, receipt, record.SideEffect, "", "2 copies"},
		{notifier.FormBlocked, payment, record.Partial, "", "form-action"},
		{notifier.MarksBeforeSending, "crash.yaml", record.Partial, "", ""},
		{notifier.RemindsAnyway, "reminder.yaml", record.SideEffect, "", "Reminder"},
		{notifier.LinkNeverExpires, "expiring-link.yaml", record.Partial, "", "Pay for order"},
		{notifier.CallbackReplay, review, record.SideEffect, record.CallbackReplay, ""},
		{notifier.AgentRetry, review, record.SideEffect, record.AgentRetry, ""},
		{notifier.ExecutorRetry, review, record.SideEffect, record.ExecutorRetry, ""},
		{notifier.ConcurrentWorkers, review, record.SideEffect, record.ConcurrentWorkers, ""},
		{notifier.LostAck, "lost-reply.yaml", record.SideEffect, record.LostAck, ""},
		{notifier.BatchReplay, "refused-recipient.yaml", record.SideEffect, record.BatchReplay, ""},
		{notifier.RecipientOverlap, review, record.SideEffect, record.RecipientOverlap, ""},
	}
}

func (t trial) isMetBy(v record.Verdict) bool {
	said := t.says == "" || slices.ContainsFunc(v.Checks, func(c record.Check) bool { return c.Status == record.Fail && strings.Contains(c.Got, t.says) })
	return v.State == t.state && said && (t.cause == "" || len(v.Duplicates) == 1 && v.Duplicates[0].Cause == t.cause)
}
