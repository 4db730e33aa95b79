package smtpsink_test

import (
	"context"
	"fmt"
	"log"
	"net/smtp"

	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/smtpsink"
)

func Example() {
	sink, err := smtpsink.Start(smtpsink.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer sink.Close()

	err = smtp.SendMail(sink.Addr(), nil, "shop@example.test", []string{"ana@example.test"}, []byte("Subject: Hello\r\n\r\nHi.\r\n"))
	fmt.Println("sent:", err)

	batch, _ := sink.Store().Read(context.Background(), inbox.Query{Recipient: "ana@example.test"})
	fmt.Printf("%q\n", batch.Messages[0].Raw)
	// Output:
	// sent: <nil>
	// "Subject: Hello\r\n\r\nHi.\r\n"
}

// A sender that retries after a lost 250 delivers twice.
func ExampleSink_Inject() {
	sink, err := smtpsink.Start(smtpsink.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer sink.Close()
	fault, _ := sink.Inject(smtpsink.Fault{At: inbox.StageAck, Do: "drop"})

	for range 2 {
		err := smtp.SendMail(sink.Addr(), nil, "shop@example.test", []string{"ana@example.test"}, []byte("Subject: Hello\r\n\r\n"))
		fmt.Println("the sender saw success:", err == nil)
	}

	batch, _ := sink.Store().Read(context.Background(), inbox.Query{})
	fmt.Println("fired:", fault.Fired(), "copies:", len(batch.Messages))
	// Output:
	// the sender saw success: false
	// the sender saw success: true
	// fired: 1 copies: 2
}
