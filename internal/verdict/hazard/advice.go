package hazard

import "github.com/sentproof/sentproof/harness/record"

const mayBeMeant = " If every request should mail, skip replay and race at this step."

// advice says what a cause means, and what usually mends it. Without a remedy, the failed check's own stands.
func advice(cause record.Cause) (because, remedy string) {
	switch cause {
	case record.CallbackReplay:
		return "The application takes a trigger that comes again for a new one.",
			"Keep the event's ID under a unique key, in storage that outlives a restart, and send only if that insert succeeds." + mayBeMeant
	case record.ConcurrentWorkers:
		return "Both copies of the application took the same job.",
			"Claim a job in one atomic step, with a lock or a lease that outlasts the send."
	case record.CrashReplay:
		return "The application had not kept that the mail was sent, and wrote a new one.",
			"Keep the job with all that its mail needs, so that a second try is the same mail with the same Message-ID."
	case record.LostAck:
		return "The application could not know that the mail was taken, and wrote a new one.",
			"Make a second try the same mail, with the same Message-ID and content, or use the provider's idempotency key."
	case record.BatchReplay:
		return "One failure made the application write to people who had their mail already.",
			"Keep the outcome for each recipient, and retry only those who were not served."
	case RetryMissing:
		return "The application gives up on a refusal that is only temporary.",
			"Keep the mail queued after a 4xx reply, or a provider's 429 or 5xx, and try again later. Look at each recipient's reply, and at the one to the body."
	case RefusalRetried:
		return "The application takes a final refusal for a temporary one.",
			"After a 5xx reply, or a provider's refusal of the address, mark the mail as failed and never try it again."
	case BatchAborted:
		return "One mail's failure keeps the application from sending the others.",
			"Give each recipient a job of their own, or go on with the rest after one has failed."
	case CrashLoss:
		return "The job was marked as done, or kept only in memory, before its mail was out.",
			"Keep the job in storage until the server has taken the mail, and hold it with a lease that runs out."
	case JobStuck:
		return "The application still counts the job as pending, and does not send it.",
			"Let a job's lock or lease run out, so that the next start takes it. If it only waits longer than the test, raise within, or give the test a clock if it has none."
	case StateLost:
		return "What a later step needs did not outlast the application's process.",
			"Keep tokens, sessions, timers and opt-outs in storage, and keep signing keys the same across starts."
	case LinkSpent:
		return "Opening the link acts, and mail filters open links before people do.",
			"Let a GET only show a page, and act on its form's POST. If opening the link is meant to count, skip scanner at this step."
	case RepeatBreaks:
		return "A request that comes twice breaks something that one request does not.",
			"Answer a repeat as the first, or with 409, and let it change nothing. If this step cannot come twice, skip replay and race at it."
	case NeverFired:
		return "The application did not send this mail as it did in the clean run, so the hazard proved nothing.",
			"Let the test's steps trigger the mail, and send it to an address that is fixed or one of the run's own."
	case NeverStarted:
		return "That was before the hazard, which therefore proved nothing.",
			"On a busy machine, give the application more time to get ready, or run fewer trials at once."
	case NotRepeatable:
		return "The test passed once and not a second time, so no trial could be believed.",
			"Give each run a state of its own with app and ${tmp}, or put ${trace} into the IDs that the test sends."
	case FailsClean:
		return "The test does not pass without a hazard, so none was tried.", ""
	default:
		return "The test passes without the hazard, and the application does not get over it.", ""
	}
}
