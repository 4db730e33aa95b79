package facts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// invented returns the facts of a text that were not given.
func invented(given, text string) string {
	var set Set
	set.Add(given, Source{Prompt: true})
	var missing []string
	for _, a := range set.Ask(Find(text), 0) {
		if a.Given == nil {
			missing = append(missing, a.Text)
		}
	}
	return strings.Join(missing, "|")
}

func TestValuesAreComparedAndNotSpellings(t *testing.T) {
	for _, c := range []struct {
		given string
		// Each of sound was given. Each of wrong is "text", or "text => what is invented in it".
		sound, wrong []string
	}{
		{`{"total": 1250.5}`,
			[]string{"$1,250.50", "1.250,50 €", "1 250,50 zł", "1\u202f250,50\u00a0€", "CHF 1'250.50", "1250.50", "USD1250.5", "١٬٢٥٠٫٥٠", "１２５０.５円", "-$1,250.50."},
			[]string{"$1,205.50", "$1,250", "$125,050", "125050", "250.50", "$12", "5 €", "€5", "12 dollars", "$1,250.05"}},
		{`{"order": 48213, "n": [100,200]}`,
			[]string{"#48213", "ORD-48213", "INV48213", "048213", "48,213", "order 48213, 100 and 200", "100 200", "48213-100", "订单48213已发货", "42 of 99", "2x100"},
			[]string{"4821", "482130", "8213", "48231", "$482.13", "100,200", "INV48214", "48\u200b214 => 48214", "A48213B7"}},
		{`{"total": "1.250,50 €"}`, []string{"$1,250.50"}, []string{"250.50"}},
		{`{"total": "1 250,50"}`, []string{"$1,250.50"}, []string{"250.50"}},
		{`{"n": 2, "price": 250.5}`, []string{"Widget 2 250,50 €"}, []string{"1 250,50 €"}},
		{`{"price": 19.99}`, []string{"2 $ 19.99", "2 $19.99", "19,99 € 2", "19,99€ 2"}, []string{"2 $ 19.98 => $ 19.98", "19,98 € 2 => 19,98 €"}},
		{`{"total": 125000}`, []string{"₹1,25,000.00", "$125k", "12.5万円", "125 thousand"}, []string{"$125", "$125M"}},
		{`{"price": 1.25, "fuel": 3.499}`, []string{"1,25 €", "1.250 kg", "KWD 1.250", "$3.499"}, []string{"$1,250", "1.250 €"}},
		{`{"sum": 59.970000000000006, "rate": 0.125, "big": 1.5e3}`, []string{"$59.97", "12.5%", "1,500"}, []string{"$59.98", "12.5"}},
		{`{"amount_cents": 125050}`, []string{"$1,250.50", "125050 cents", "125050"}, []string{"$125,050", "$125,050.00"}},
		{`{"amount": 125050, "currency": "usd"}`, []string{"$1,250.50", "$125,050"}, []string{"$12,505.00"}},
		{`{"amount": 1250, "order": 4200, "percent": 700}`, []string{"$1,250"}, []string{"$12.50", "$42.00", "$7"}},
		{`{"amount": 1250, "currency": "JPY"}`, []string{"¥1,250"}, []string{"¥12.50"}},
		{`a refund of 1999 cents`, []string{"$19.99"}, nil},

		{`{"trace": "4bf92f3577b34da6a3ce929d0e0e4736", "id": "550e8400-4821-41d4-a716-446655440000", "to": "ana.777@t123.example"}`,
			[]string{"4bf92f3577b34da6a3ce929d0e0e4736", "550E8400-4821-41d4-a716-446655440000", "#550e8400", "Ana.777@T123.example."},
			[]string{"3577", "4736", "4821", "446655440000", "777", "123", "bob@t123.example", "4bf92f3577b34da6a3ce929d0e0e4737"}},
		{`{"parcel": "1Z999AA10123456784", "ref": "ord_7731"}`, []string{"1Z999AA10123456784", "7731"}, []string{"1Z999AA10123456785", "999"}},
		{`{"phone": "+15550100123"}`, []string{"+1 (555) 010-0123", "555.010.0123", "555 010 0123"}, []string{"555-010-0124 => 555|010|0124", "555"}},
		{`555 0100`, []string{"555-0100", "5550100"}, []string{"555 0101 => 0101"}},
		{"POST http://127.0.0.1:8025/orders/731?note=pay%20100\nto=ana%2Bx%40example.test&total=1%2C250.50&items[0]=640&at=4+March+2026",
			[]string{"731", "100", "ana+x@example.test", "$1250.50", "640", "2026-03-04"}, []string{"8025", "127", "20100", "250.50"}},
		{`payload=%7B%22amount_cents%22%3A999%7D`, []string{"$9.99"}, []string{"$999"}},
		{`notify --to=ana+x@example.test --order 512 {"text": "{\"n\":\"line\\n640\"}", "907": 1}`, []string{"ana+x@example.test 512, 640, 907"}, nil},
		{`[{"role": "user", "content": "order 512"}, {"role": "assistant", "content": "order 640"}]`, []string{"512"}, []string{"640"}},
		{``, []string{"https://example.test/orders/48213?to=a@b.example", "www.example.test/123", "example.test/a/123", "5 out of 6, 3 may fail", "at 3 PM", "v1.2.3"},
			[]string{"https://example.test/で48213 => 48213"}},

		{`{"due": "2026-03-04"}`,
			[]string{"March 4, 2026", "4 March 2026", "4th of March", "Mar. 4th", "4. März 2026", "le 4 mars 2026", "4 de marzo de 2026", "4 марта 2026 г.",
				"04-Mar-26", "03/04/2026", "4/3/26", "04.03.2026", "2026/3/4", "2026年3月4日", "2026년 3월 4일", "3月4日", "March 2026", "© 2026", "order 12 March 4, 2026"},
			[]string{"March 5, 2026", "March 4, 2027", "April 3", "5 mars 2026", "03.04.2026", "2026-04-03", "2026年3月5日", "May 2026", "$2026", "2027", "31 February 2026"}},
		{`{"due": "4 March 2026 at 3pm", "n": 5}`, []string{"2026-03-04", "15:00", "3:00 PM"}, []string{"3:00 AM", "2026-03-05"}},
		{`{"at": "2026-03-04T23:30:00Z"}`,
			[]string{"March 4 at 11:30 PM", "23:30 UTC", "23h30", "23.30 Uhr", "23時30分", "March 5, 00:30 CET", "6:30 p.m. EST", "05:00 (UTC+5:30)", "2026-03-05T00:30:00+01:00"},
			[]string{"March 5", "23:45", "11:30 AM", "23:30 CET", "00:30"}},
		{`{"at": 1772667000, "zone": "Asia/Tokyo"}`, []string{"5 March 2026, 08:30", "4 March 2026"}, []string{"6 March 2026", "09:30"}},
	} {
		for _, text := range c.sound {
			if got := invented(c.given, text); got != "" {
				t.Errorf("given %s: in %q, %q is taken for invented", c.given, text, got)
			}
		}
		for _, text := range c.wrong {
			text, want, isPart := strings.Cut(text, " => ")
			if !isPart {
				want = text
			}
			if got := invented(c.given, "It is "+text+" now."); got != want {
				t.Errorf("given %s: in %q, %q is taken for invented, want %q", c.given, text, got, want)
			}
		}
	}
}

func TestNearest(t *testing.T) {
	var set Set
	set.Add(`{"order": 48213, "total": 1250.5, "zip": 48300, "due": "2026-03-04", "to": "ana@example.test", "password": "77123"}`, Source{})
	for text, want := range map[string]string{
		"48231": "order", "$1,205.50": "total", "$900": "total", "$39,999": "total", "March 5": "due", "anna@example.test": "to", "77124": "zip",
	} {
		if got := set.Nearest(Find(text)[0], 0); got == nil || got.Field != want {
			t.Errorf("nearest to %s is %+v, want %s", text, got, want)
		}
	}
}

func TestSentence(t *testing.T) {
	if got := Find("Hello.\nThanks. You owe $1,250.50 today. Bye")[0].Sentence(); got != "You owe $1,250.50 today" {
		t.Errorf("got %q", got)
	}
}

func FuzzWhatWasGivenIsNeverInvented(f *testing.F) {
	for _, seed := range []string{"$1,250.50 on 4 March 2026, 14:30 CET", `{"a":[1e3,"b=%20"]}`, "+1 (555) 010-0100 a@b.example", "2026-03-04T23:30Z",
		"CHF -5", "5 million dollars", "99 cents", "5,- zł", "𞲰 -5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if all := slices.DeleteFunc(Find(text), func(f Fact) bool { return f.Kind != Amount }); len(all) != len(Amounts(text)) {
			t.Errorf("Amounts misses one of %v", all)
		}
		var set Set
		set.Add(text, Source{})
		for _, a := range set.Ask(Find(text), 0) {
			set.Nearest(a.Fact, 0)
			// Such signs make a given text a URL, a form or JSON, which is read as that.
			isPlain := !strings.ContainsAny(text, `{["=%/`) && !strings.Contains(strings.ToLower(text), "www") &&
				slices.Equal(strings.Fields(text), strings.Split(text, " ")) && newScanner(text).source == text
			if a.Given == nil && isPlain {
				t.Errorf("%q in %q", a.Text, a.Sentence())
			}
		}
	})
}

func BenchmarkAsk(b *testing.B) {
	for _, lines := range []int{100, 1000} {
		text := strings.Repeat("Order 48213 of March 4, 2026 for ana@example.test comes to $1,250.50.\n", lines)
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				invented(text, text)
			}
		})
	}
}
