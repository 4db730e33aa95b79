package weburl

import "testing"

func TestSame(t *testing.T) {
	const link = "https://shop.example.test/a-b?x=1&y=2#top"
	for other, want := range map[string]bool{
		link: true,
		"HTTPS://Shop.Example.test:443/a%2Db/?y=2&x=%31&utm_source=mail#t%6Fp": true,
		"http://shop.example.test/a-b?x=1&y=2#top":                             false,
		"https://shop.example.test:80/a-b?x=1&y=2#top":                         false,
		"https://shop.example.test/A-b?x=1&y=2#top":                            false,
		"https://shop.example.test/a-b?x=1&y=3#top":                            false,
		"https://shop.example.test/a-b?x=1&y=2":                                false,
		"https://shop.example.test/a-b?x=1&y=2&z=%#top":                        false,
		"https://shop.example.test/%zz":                                        false,
		"":                                                                     false,
	} {
		if Same(link, other) != want {
			t.Errorf("Same(%q, %q) is %v", link, other, !want)
		}
	}
	if !Same(" http://a.test:80", "http://a.test/?") {
		t.Error("a default port, a final slash or an empty query counts")
	}
}
