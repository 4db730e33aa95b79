package harness_test

import (
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/serve/server"
)

// expectMail is a run that gets and claims so many mails.
func expectMail(b *testing.B, options harness.Options, mails int) {
	run, err := harness.Start(b.Context(), options)
	if err != nil {
		b.Error(err)
		return
	}
	for i := range mails {
		to, subject := run.Address(fmt.Sprint("p", i%100)), fmt.Sprintf("Order %d.", i)
		if err := testkit.Send(run.SMTPAddr(), testkit.Letter(to, subject, "hi"), to); err != nil {
			b.Error(err)
		}
		run.Do(b.Context(), harness.Label{}, harness.Mail{To: to, Subject: subject})
	}
	run.Do(b.Context(), harness.Label{}, harness.Drained{})
	if _, verdict := run.Close(b.Context()); verdict.State != record.Complete {
		b.Errorf("%+v", verdict.Checks)
	}
}

func atEachSize(b *testing.B, sizes []int, work func(b *testing.B, n int)) {
	for _, n := range sizes {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work(b, n)
			}
		})
	}
}

func sideBySide(b *testing.B, options harness.Options, tests int) {
	var all sync.WaitGroup
	for range tests {
		all.Go(func() { expectMail(b, options, 1) })
	}
	all.Wait()
}

func BenchmarkMailSteps(b *testing.B) {
	atEachSize(b, []int{300, 3000}, func(b *testing.B, n int) { expectMail(b, none, n) })
}

func BenchmarkTestsOnASharedSink(b *testing.B) {
	atEachSize(b, []int{300, 3000}, func(b *testing.B, n int) {
		sink, err := harness.NewSink(harness.Options{Settle: brief})
		testkit.Must(b, err)
		for range n / 100 {
			sideBySide(b, harness.Options{Sink: sink}, 100)
		}
		testkit.Must(b, sink.Close())
	})
}

func BenchmarkParallelTestsOnAServer(b *testing.B) {
	atEachSize(b, []int{300}, func(b *testing.B, n int) {
		served, err := server.Start(server.Config{SMTP: "127.0.0.1:0", IMAP: server.Off, HTTP: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
		testkit.Must(b, err)
		defer served.Close()
		sideBySide(b, harness.Options{Server: served.Addresses().URL}, n)
	})
}
