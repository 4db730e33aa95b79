//go:build interop

package interop

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/smtp"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// shownID stands for a run's ID in the manual's conversations.
const shownID = "0af7…"

// sendSound sends a mail that passes under strict.
func sendSound(smtpAddr, to, subject, text string) error {
	message := fmt.Sprintf("From: shop@example.test\r\nTo: %s\r\nSubject: %s\r\nDate: %s\r\nMessage-ID: <1@shop.example.test>\r\n\r\n%s\r\n",
		to, subject, time.Now().Format(time.RFC1123Z), text)
	return smtp.SendMail(smtpAddr, nil, "shop@example.test", []string{to}, []byte(message))
}

func TestTheManualsRPCConversation(t *testing.T) {
	t.Parallel()
	program := exec.CommandContext(t.Context(), binary(t), "rpc")
	requests, err := program.StdinPipe()
	testkit.Must(t, err)
	output, err := program.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, program.Start())
	defer func() { testkit.Must(t, errors.Join(requests.Close(), program.Wait())) }()
	answers := bufio.NewReader(output)

	var known struct {
		Result struct{ Run, SMTP, Address string }
	}
	wholeValue := regexp.MustCompile(`("\w+"): (\[?"[^"…:]*")`)
	conversation := strings.ReplaceAll(testkit.DocBlocks(t, "docs/rpc.md", "text")[0], "\n   ", " ")
	for line := range strings.Lines(conversation) {
		switch text := line[2:]; line[0] {
		case '>':
			fmt.Fprint(requests, strings.ReplaceAll(text, shownID, known.Result.Run))
		case '<':
			answer, err := answers.ReadString('\n')
			testkit.Must(t, err)
			testkit.Must(t, json.Unmarshal([]byte(answer), &known))
			testkit.Contains(t, answer, `"result"`)
			for _, pair := range wholeValue.FindAllStringSubmatch(text, -1) {
				testkit.Contains(t, answer, pair[1]+":"+pair[2])
			}
		default:
			testkit.Must(t, sendSound(known.Result.SMTP, known.Result.Address, "Your code", "Your code is 004521"))
		}
	}
}

func TestTheManualsMCPCalls(t *testing.T) {
	t.Parallel()
	call := mcpCall(t)
	transport := &mcp.CommandTransport{Command: exec.CommandContext(t.Context(), call[0], call[1:]...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "manual"}, nil).Connect(t.Context(), transport, nil)
	testkit.Must(t, err)
	defer session.Close()

	sink := make(chan string, 1)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/signup" {
			fmt.Fprint(w, "Your address is confirmed")
		} else if err := sendSound(<-sink, r.FormValue("email"), "Confirm", "http://"+r.Host+"/confirm"); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}))
	defer shop.Close()

	var known struct {
		TraceID  string `json:"trace_id"`
		SMTPAddr string `json:"smtp_addr"`
	}
	var answer []byte
	for line := range strings.Lines(testkit.DocBlocks(t, "docs/mcp.md", "text")[0]) {
		tool, arguments, _ := strings.Cut(strings.NewReplacer(shownID, known.TraceID, "http://127.0.0.1:3000", shop.URL).Replace(line), " ")
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		testkit.Must(t, err)
		answer, err = json.Marshal(result.StructuredContent)
		testkit.Must(t, err)
		testkit.Equal(t, line+" is an error", result.IsError, false)
		if tool == "new_trace" {
			testkit.Must(t, json.Unmarshal(answer, &known))
			sink <- known.SMTPAddr
		}
	}
	testkit.Contains(t, string(answer), `"state":"complete"`)
}
