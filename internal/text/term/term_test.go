package term

import "testing"

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("a\x1b[2J\r\nb\u202e é"), `a\x1b[2J\r\nb\u202e é`},
		{Block("a\r\n\tb\x07\u009b"), "a\n\tb\\a\\u009b"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
