package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/bench/smtpload"
)

// drainedTest is all that a Go test does: it starts a sink and an application,
// sends, expects, clicks, judges and closes. harness.New wraps the same calls.
func drainedTest(ctx context.Context) error {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "Order confirmed") }))
	defer shop.Close()
	run, err := harness.Start(ctx, harness.Options{MapHosts: map[string]string{"shop.example.test": shop.URL}})
	if err != nil {
		return err
	}
	_, err = smtpload.Load{Addr: run.SMTPAddr(), Run: "test", Messages: 1, Connections: 1}.Send(ctx)
	for _, step := range []harness.Step{
		harness.Mail{To: smtpload.Recipient(smtpload.TraceID("test", 0)), Subject: "Confirm your order"},
		harness.Click{Text: "Confirm", Sees: "Order confirmed"},
		harness.Drained{},
	} {
		run.Do(ctx, harness.Label{}, step)
	}
	if _, verdict := run.Close(ctx); err == nil && verdict.State != record.Complete {
		return fmt.Errorf("the test is %s: %+v", verdict.State, verdict.Checks)
	}
	return err
}
