// Package notifier is a small notification agent that logs its evidence. It
// shows how to build one, and it has named bugs that can be switched on. It
// imports nothing of the harness.
//
// An event passes six layers:
//
//  1. webhook.go cuts the event down to the fields that the agent needs.
//  2. agent.go picks an action, which must fit a JSON Schema.
//  3. tool.go refuses the decision, or builds a command from a versioned template.
//  4. outbox.go keeps the command until its mail is out, across restarts and between processes.
//  5. mailer.go sends each recipient one message, with links of their own.
//  6. pages.go changes state when a link is used, and state.go lets a probe read it.
//
// # Events
//
//	type             action               template           subject
//	order.delivered  send_review_request  review_request v3  How was order 42?
//	payment.failed   send_retry_notice    retry_notice v1    Payment for order 42 failed
//	payment.overdue  send_reminder        reminder v1        Reminder: order 42 is unpaid
//	order.paid       send_receipt         receipt v1         Your receipt for order 42
//	any other        none
//
// An action is taken once for an order and its customer, for at most ten
// recipients, within an hour of the event. Anything else is refused.
//
// A payment.failed with "remind": true also makes a payment.overdue, dated a day ahead. Its command
// waits in the outbox, and is cancelled if the customer pays or unsubscribes first. A receipt shows
// "total_cents", and has a PDF invoice and, given "delivery_at", an invitation.
//
// # Routes
//
//	POST /webhook              {"type": "order.delivered", "order": 42, "email": "ana@example.test"}
//	                           and optionally "id", "name", "also" (more addresses) and "occurred_at".
//	                           The trace is X-Trace-ID, else Traceparent, else a new one. It answers
//	                           202 {"trace_id", "action"} before the mail is sent, with "refused" if it was.
//	GET  /queue                {"pending": 0, "drained": true}; ?trace=ID counts one trace only. Mail that is
//	                           due in more than a minute is not pending.
//	POST /clock                {"offset": 90000} sets the clock so many seconds ahead of the real one
//	GET  /customers/{email}    {"subscribed": true, "reviews": {"42": "pending"},
//	                            "payments": {"42": {"state": "failed", "retries": 0}}}
//	GET  /healthz              "ok"
//
//	GET  /orders/{order}       "Order 42"; changes nothing
//	GET  /reviews/{order}      "Review order 42"; the review goes from "pending" to "opened"
//	GET  /payments/{order}     a form with the button "Retry payment"; changes nothing
//	POST /payments/{order}     "Payment retried"; the payment goes from "failed" to "retried". From then
//	                           on both methods answer 200 "This link has already been used", and after
//	                           two days "This link has expired"
//	GET  /unsubscribe/{token}  a form with the button "Unsubscribe"; changes nothing
//	POST /unsubscribe/{token}  "You are unsubscribed", for the form or RFC 8058 in either encoding
//
// The last six need the token in the mail's link. Those that change state log
// an effect: "review" ("opened"), "payment" ("retried") or "subscribed" (false).
//
// # Bugs
//
// [Bugs] lists them with what each does. Package demo says which scenario catches each, and how.
package notifier
