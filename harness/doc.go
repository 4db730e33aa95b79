// Package harness proves that an email did its job. It collects four pieces of
// evidence under one trace ID and checks that they agree: the agent's decision,
// the normalized command, the real message, and the effect of its link.
//
// A Go test calls [New], points its application at [Harness.SMTPAddr], and says
// what it expects. When the test ends, all that was seen is judged. Mail that no
// expectation claimed fails the test, and so does whatever stayed unknown.
//
// [Start] is the same engine without package testing: do steps, then close the
// run for its verdict.
package harness
