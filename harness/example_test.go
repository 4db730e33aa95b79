package harness_test

import (
	"context"
	"fmt"
	"log"
	"net/smtp"
	"time"

	"github.com/sentproof/sentproof/harness"
)

// The engine needs no testing.T. In a test, harness.New does the same and fails the test.
func ExampleStart() {
	ctx := context.Background()
	run, err := harness.Start(ctx, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ana := run.Address("ana")

	// This application sends its mail twice.
	for range 2 {
		message := "Message-ID: <1@shop.example.test>\r\nSubject: Welcome\r\n\r\nHello!\r\n"
		if err := smtp.SendMail(run.SMTPAddr(), nil, "shop@example.test", []string{ana}, []byte(message)); err != nil {
			log.Fatal(err)
		}
	}

	run.Do(ctx, harness.Label{}, harness.Mail{To: ana, Subject: "Welcome"})
	run.Do(ctx, harness.Label{}, harness.Drained{})
	_, verdict := run.Close(ctx)
	fmt.Println(verdict.State, "-", verdict.Duplicates[0].Copies, "copies with", verdict.Duplicates[0].Basis)
	// Output: side_effect - 2 copies with a shared Message-ID
}

func ExampleProbeOf() {
	ctx := context.Background()
	run, err := harness.Start(ctx, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	invoices := func(context.Context) ([]int, error) { return []int{1, 3}, nil }

	run.Do(ctx, harness.Label{}, harness.Effect{Probe: harness.ProbeOf(invoices), IDs: []int{1, 2, 3}, Within: time.Millisecond})
	_, verdict := run.Close(ctx)
	fmt.Println(verdict.State, verdict.Missing)
	// Output: partial [2]
}
