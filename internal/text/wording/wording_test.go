package wording

import (
	"strings"
	"testing"
	"time"
)

func TestWording(t *testing.T) {
	abc := []string{"a", "b", "c"}
	for _, c := range []struct{ got, want string }{
		{Plural(1, "run"), "1 run"},
		{Plural(0, "run"), "0 runs"},
		{Times(1) + ", " + Times(2) + ", " + Times(3), "once, twice, 3 times"},
		{strings.Join(FirstFew(abc, 2), "|"), "a|b|and 1 more"},
		{strings.Join(abc, "|"), "a|b|c"},
		{List(abc, 3, "none"), "a, b, c"},
		{List([]string{"a, b", "c"}, 3, "none"), "a, b; c"},
		{List([]string{}, 3, "none"), "none"},
		{And(abc, 3), "a, b and c"},
		{And(abc, 2), "a, b and 1 more"},
		{And(abc[:1], 2), "a"},
		{Shorten("héllo", 2), "hé…"},
		{Shorten("hé", 2), "hé"},
		{Excerpt("\n a \n\t b c", 3), "a b…"},
		{Duration(1549 * time.Millisecond), "1.5s"},
		{Duration(-200 * time.Millisecond), "-200ms"},
		{Duration(90 * time.Second), "1m30s"},
		{Duration(24 * time.Hour), "24h"},
		{Duration(74 * time.Hour), "3d2h"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
