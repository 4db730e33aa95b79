package mcpserver

import (
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestAStepsCheckIsMaskedAndItsMailGivesTheCode(t *testing.T) {
	a := connect(t)
	trace := a.newTrace(`{}`)
	to := trace.Addresses["user"]
	testkit.Must(t, testkit.Send(trace.SMTPAddr, testkit.Letter(to, "482913 is your code", "Your code is 482913"), to))
	testkit.Contains(t, a.call("wait_for_mail", `{"trace_id":%q}`, trace.TraceID), `subject \"***~1 is your code\"`, `"codes":["482913"]`)
}
