package mailsource

import (
	"bytes"
	"testing"
)

func FuzzStream(f *testing.F) {
	f.Add([]byte("From a Mon Jan  5 10:00:00 2026\nSubject: a\n\n>From here\n\nFrom b Mon Jan  5 10:00:00 2026\r\nSubject: b\r\n\r\nhi"))
	f.Add([]byte("\xef\xbb\xbfSubject: a\r\rhi"))
	f.Fuzz(func(t *testing.T, data []byte) {
		outcomes := 0
		for range Read(t.Context(), []string{"-"}, bytes.NewReader(data)) {
			outcomes++
		}
		if outcomes == 0 {
			t.Error("neither a message nor an error")
		}
	})
}
