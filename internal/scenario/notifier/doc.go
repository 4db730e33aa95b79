// Package notifier is a small notification agent that logs its evidence. It
// shows how to build one, and it has named bugs that can be switched on. It
// imports nothing of the harness.
//
// An event passes five layers, a file each:
//
//  1. webhook.go cuts the event down to the fields that the agent needs.
//  2. agent.go picks an action, which must fit a JSON Schema.
//  3. tool.go refuses the decision, or builds a command from a versioned template.
//  4. mailer.go sends each recipient one message.
//  5. pages.go changes state when a link is used, and state.go lets a probe read it.
//
// # Events
//
//	type             action               template           subject
//	order.delivered  send_review_request  review_request v3  How was order 42?
//	payment.failed   send_retry_notice    retry_notice v1    Payment for order 42 failed
//	any other        none
//
// An action is taken once for an order and its customer, for at most ten
// recipients, within an hour of the event. Anything else is refused.
//
// # Routes
//
//	POST /webhook              {"type": "order.delivered", "order": 42, "email": "ana@example.test"}
//	                           and optionally "id", "name", "also" (more addresses) and "occurred_at".
//	                           The trace is X-Trace-ID, else Traceparent, else a new one. It answers
//	                           202 {"trace_id", "action"} before the mail is sent, with "refused" if it was.
//	GET  /queue                {"pending": 0, "drained": true}; ?trace=ID counts one trace only
//	GET  /customers/{email}    {"subscribed": true, "reviews": {"42": "pending"},
//	                            "payments": {"42": {"state": "failed", "retries": 0}}}
//	GET  /healthz              "ok"
//
//	GET  /reviews/{order}      "Review order 42"; the review goes from "pending" to "opened"
//	GET  /payments/{order}     a form with the button "Retry payment"; changes nothing
//	POST /payments/{order}     "Payment retried"; the payment goes from "failed" to "retried". From then
//	                           on both methods answer 200 "This link has already been used"
//	GET  /unsubscribe/{token}  a form with the button "Unsubscribe"; changes nothing
//	POST /unsubscribe/{token}  "You are unsubscribed", for the form or RFC 8058 in either encoding
//
// The last five need the token in the mail's link. Those that change state log
// an effect: "review" ("opened"), "payment" ("retried") or "subscribed" (false).
//
// # Bugs
//
// [Bugs] lists them with what each does. One event shows any of them, except:
//
//   - [ScannerSpendsToken] and [ReusableLink] are in the link of payment.failed.
//   - [LostAck] needs a server that stores the message and withholds its 250.
//   - [BatchReplay] needs a second recipient ("also") whom the server refuses.
package notifier
