package diagnose_test

import (
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/verdict/diagnose"
)

// Each row is two texts, written as one with {first|second} where they differ.
func TestWhatASecondRenderingMayChange(t *testing.T) {
	for want, rows := range map[bool][]string{
		true: {
			"Your code is {123 456|654 321}",
			"Key {9f8e7d6c5b4a|1a2b3c4d5e6f}",
			"Key {abcdefabcdef|fedcbafedcba}",
			"Key {x1y2zzzzzzzz|k4m5pppppppp}",
			"Key {x1y2z3wwwwww|k4m5n6pppppp}",
			"Key {aBcDeFgHiJkL|zYxWvUtSrQpO}",
			"Key {session_holder_x1yyy|session_holder_k2zzz}",
			"Key {qwrtzpsdfghjklyxcvbn|nbvcxylkjhgfdspztrwq}",
			"Key {aeiouaeiouaeiouaeiouaeiouaei|uoieauoieauoieauoieauoieauoi}",
			"Key {123e4567-e89b-12d3-a456-426614174000|00000000-0000-4000-8000-000000000001}",
			"Your order has shipped. Key {9f8e7d6c5b4a|1a2b3c4d5e6f}",
			"order id no nr {9f8e7d6c5b4a|1a2b3c4d5e6f}",
			"Open https://{a|b}.test",
			"(https://app.test/c?token={a|b})",
			"https://app.test/c?sig={1|2}&x=1",
			"https://app.test/c?at={1772352000|1772352001000}",
			"https://app.test/reset/{abcdxy|ghijkl}",
			"https://app.test/token/{abcdxy|ghijkl}/",
			"https://app.test/o/{x1yyyy|k2zzzz}",
			"https://app.test/o/{deadbeef|feedface}",
			"https://app.test/go?to=https%3A%2F%2F{a|b}.test%3A80",
			"<p>Hi <a href='https://app.test/unsubscribe/{1|2}'>Unsubscribe</a></p>",
			"<p>Hi <img src='https://app.test/pixel/{1|2}.gif'></p>",
		},
		false: {
			"Order {41|42}",
			"Your code is 123456. You owe {1 200|1 300} EUR",
			"Total {123456789012|123456789013}",
			"Key {9f8e7d6c5b4|1a2b3c4d5e6}",
			"Key {x1yyyyyyyyyy|k4mmmmmmmmmm}",
			"Key {session_holder_x1yy|session_holder_k2zz}",
			"Key {qwrtzpsdfghjklyxcvb|bvcxylkjhgfdspztrwq}",
			"Key {aeiaeiabcdfghjklmnpqr|aeiaeiabcdfghjklmnpqs}",
			"See {customerAccountSettingsPage|customerBillingSettingsPage}",
			"Die {Größenänderungsbenachrichtigungen|Größenänderungsbestätigungsschreiben}",
			"Invoice number is {9f8e7d6c5b4a|1a2b3c4d5e6f}",
			"commit {9f8e7d6c5b4a|1a2b3c4d5e6f}",
			"https://app.test/o/{41|42}",
			"https://app.test/o/{order41|order42}",
			"https://app.test/o/{x1yyy|k2zzz}",
			"https://app.test/o/{INV-2026-0041|INV-2026-0042}",
			"https://app.test/o/{red%20hat%20xl|red%20cap%20xl}",
			"https://app.test/o/{%2Fhats|%2Fcaps}",
			"https://app.test/o/{myShoesPage|myShirtPage}",
			"https://app.test/o/{1772352000|1772352001}",
			"https://app.test/reset/{abcde|fghij}",
			"https://app.test/confirm/{100041|100042}",
			"https://app.test/c?page={a|b}",
			"<p>Hi <a href='https://app.test/o/{1|2}'>Open</a></p>",
			"<img src='https://app.test/card/{1|2}.gif'>",
		},
	} {
		for _, row := range rows {
			before, rest, _ := strings.Cut(row, "{")
			choice, after, _ := strings.Cut(rest, "}")
			s := newScene()
			for text := range strings.SplitSeq(choice, "|") {
				s.mail(ana, "", "Hello", before+text+after)
			}
			if got := len(diagnose.Duplicates(s.Input)) == 1; got != want {
				t.Errorf("%s: copies is %v", row, got)
			}
		}
	}
}
