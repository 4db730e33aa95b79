package inbox_test

import (
	"fmt"

	"github.com/sentproof/sentproof/inbox"
)

func ExampleMessage_Decode() {
	message := inbox.Message{Raw: []byte(`Subject: Sign in
Content-Type: text/html

<p>Your code is 482913.</p>
<p><a href="https://app.example.test/login?token=abc">Sign in</a></p>
<p><a href="https://app.example.test/stop">Unsubscribe</a></p>`)}

	content := message.Decode()
	fmt.Println(content.Codes, content.CTA.URL, content.Unsubscribe.Link)
	// Output: [482913] https://app.example.test/login?token=abc https://app.example.test/stop
}
