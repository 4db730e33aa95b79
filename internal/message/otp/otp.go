// Package otp finds the one-time codes in the text of a message.
package otp

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentproof/sentproof/internal/message/phrase"
)

const (
	maxCodes      = 20
	fewCandidates = 8
	// How many bytes from a code its keyword may be: in one sentence, and when the code has a line to itself.
	sentenceReach = 160
	lineReach     = 400
)

var keywords = phrase.NewList("code |codes |otp |pin |passcode|one time pass|one time token|temporary password|2fa |tan |" +
	"verification number|verification token|security token|login token|" +
	"código|codigo|codice|kod|koodi|kód|cod |mã |код|κωδικ|sicherheitscode|bestätigungscode|verifizierungscode|anmeldecode|" +
	"einmalcode|einmalpasswort|einmalkennwort|aktivierungscode|zugangscode|verificatiecode|beveiligingscode|inlogcode|bevestigingscode|" +
	"verifieringskod|engångskod|engangskode|bekreftelseskode|bekræftelseskode|vahvistuskoodi|" +
	"验证码|驗證碼|校验码|动态码|认证码|認證碼|安全码|安全碼|确认码|確認碼|登录码|登入碼|激活码|验证代码|驗證代碼|安全代码|动态密码|動態密碼|动态口令|一次性密码|一次性密碼|" +
	"認証キー|暗証番号|확인번호|확인 번호|일회용 비밀번호|コード|認証番号|確認番号|ワンタイム|인증번호|인증 번호|코드|رمز|كود|کد|קוד|कोड|ओटीपी|รหัส|")

// otherCodes are the codes that do not prove who someone is.
var otherCodes = phrase.NewList("promo|coupon|discount|voucher|gift|referral|off |zip |postal|post code|area code|country code|" +
	"error|status|exit |return code|response code|http |source code|qr code|colo|hex |product code|item code|tracking|booking|reservation|" +
	"reference|order code|tax code|sort code|swift|bank code|dress code|code review|code of |of code|checkout|" +
	"descuento|desconto|cupón|cupom|sconto|réduction|gutschein|rabat|korting|erreur|errore|erro |fehler|" +
	"промо|скидк|ошибк|优惠|優惠|折扣|错误|錯誤|クーポン|エラー|割引|プロモ|商品コード|쿠폰|할인|오류|상품|")

// otherNumbers come just before a number that is something else.
var otherNumbers = phrase.NewList("order |invoice|receipt|ticket|ref |reference|no |nr |id |call |phone|tel |fax |ending|suite |box |room |" +
	"port |version|build |line |customer|account number|order number|copyright|since |total|amount|" +
	"pedido|factura|commande|facture|bestell|rechnung|ordine|заказ|订单|注文|주문|")

var units = phrase.NewList("second|minute|hour|day|times |point|credit|user|line|usd |eur |gbp |px |ms |")

var entering = phrase.NewList("enter |type |verify|verification|sign in|log in|authenticat|")

// Find returns the codes, in the order of the text. The subject may say that a lone number is one.
func Find(subject, text string) []string {
	codes := []string{}
	subjectTells := isKeyword(phrase.Of(subject))
	for _, text := range []string{narrow(subject), narrow(text)} {
		taken := -1 // the end of the last code, whose keyword is used up
		tried := 0
		for c := range candidates(text) {
			// Reading all the words costs as much as a few candidates, and can rule out the many of a list.
			if tried++; tried == fewCandidates && !subjectTells && !mayHaveCode(text) {
				break
			}
			if len(codes) < maxCodes && c.isCode(text, taken, subjectTells) {
				if taken = c.end; !slices.Contains(codes, c.code) {
					codes = append(codes, c.code)
				}
			}
		}
	}
	return codes
}

func mayHaveCode(text string) bool {
	words := phrase.Of(text)
	return keywords.In(words) || entering.In(words)
}

func isKeyword(words phrase.Text) bool {
	return keywords.In(words) && (!otherCodes.In(words) || entering.In(words) && !strings.Contains(string(words), " code at "))
}

type candidate struct {
	code       string
	start, end int
}

func isCodeByte(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '-'
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// candidates yields the words that have the shape of a code.
func candidates(text string) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		wordEnd := func(i int) int {
			for i < len(text) && isCodeByte(text[i]) {
				i++
			}
			return i
		}
		for start := 0; start < len(text); {
			if skip := plainWords(text[start:]); skip > 0 {
				start += skip
				continue
			}
			end := wordEnd(start)
			code := text[start:end]
			// Digits may be set in groups, or each in a box of its own.
			for size := len(code); size <= 4 && isDigits(text[start:start+size]) && strings.HasPrefix(text[end:], " ") && len(code) < 40; {
				next := wordEnd(end + 1)
				if !isDigits(text[end+1 : next]) {
					break
				}
				if code += text[end+1 : next]; next-end-1 != size {
					code += "?" // uneven groups are a telephone number
				}
				end = next
			}
			if hasShape(code) && standsApart(text[:start], text[end:]) && !yield(candidate{code, start, end}) {
				return
			}
			start = end + 1
		}
	}
}

// plainWords returns how much of the text is whole words in lower case, which are no codes.
func plainWords(text string) int {
	end := 0
	for end < len(text) && smallOrSpace[text[end]] {
		end++
	}
	return strings.LastIndexByte(text[:end], ' ') + 1
}

var smallOrSpace = func() (set [256]bool) {
	for _, c := range " abcdefghijklmnopqrstuvwxyz" {
		set[c] = true
	}
	return set
}()

func hasShape(code string) bool {
	if len(code) < 4 || len(code) > 32 || strings.Contains(code, "?") {
		return false
	}
	if isWord := !strings.ContainsFunc(code, func(r rune) bool { return r <= '9' }); isWord {
		return len(code) >= 6 && !strings.ContainsFunc(code, unicode.IsLower)
	}
	groups := strings.Split(code, "-")
	even := !slices.ContainsFunc(groups, func(g string) bool { return len(g) != len(groups[0]) || len(g) < 3 })
	switch joined := strings.Join(groups, ""); {
	case isDigits(joined):
		return even && len(joined) <= 10
	case strings.ContainsAny(joined, "0123456789"):
		return len(joined) >= 5 && (even || code == strings.ToUpper(code) && groups[0] != "" && len(groups[len(groups)-1]) > 3)
	default:
		return even && (code == strings.ToUpper(code) && len(joined) >= 6 || len(groups) > 2)
	}
}

// standsApart rules out pieces of URLs, addresses, colours, prices, dates and times.
func standsApart(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, size := utf8.DecodeRuneInString(after)
	isPart := func(r rune) bool {
		return strings.ContainsRune("#/=@_+%&\\©", r) || unicode.In(r, unicode.Sc, unicode.Latin)
	}
	continues := strings.ContainsRune(".,:", next) && len(after) > size && isCodeByte(after[size]) && !startsWithCount(after[size:])
	continued := strings.ContainsRune(".,?", last) && len(before) > 1 && isCodeByte(before[len(before)-2])
	return !isPart(last) && !isPart(next) && !continues && !continued && !strings.HasSuffix(before, "© ") && !strings.ContainsRune("年円元원", next)
}

func (c candidate) isCode(text string, taken int, subjectTells bool) bool {
	before := text[max(0, taken, c.start-lineReach):c.start]
	after := text[c.end:min(len(text), c.end+sentenceReach)]
	lineBefore := before[strings.LastIndexByte(before, '\n')+1:]
	lineAfter, _, _ := strings.Cut(after, "\n")
	if strings.Trim(lineBefore+lineAfter, " \t*_`\"[]>|") == "" {
		return c.isCodeAlone(before, after, subjectTells && taken < 0)
	}

	lead := phrase.LastSentence(before[max(0, len(before)-sentenceReach):])
	if labelsOther(lead) {
		return false
	}
	leadWords := phrase.Of(lead)
	nearest := lastWords(leadWords, 2)
	direct := keywords.In(nearest) || strings.HasSuffix(strings.TrimRight(lead, " *\"\n"), ":")
	isYear := len(c.code) == 4 && (strings.HasPrefix(c.code, "19") || strings.HasPrefix(c.code, "20"))
	switch rest := phrase.Of(phrase.FirstSentence(lineAfter)); {
	case otherNumbers.In(nearest) && !keywords.In(lastWords(leadWords, 1)) && !strings.HasSuffix(string(nearest), " is "), units.In(firstWords(rest, 1)):
		return false
	case keywords.In(leadWords):
		introduced := direct || copulas.In(lastWords(leadWords, 1))
		plain := isDigits(c.code) && !isYear && len(leadWords.Words()) > 0 && keywords.In(lastWords(leadWords, 4))
		wordy := !strings.ContainsAny(c.code, "0123456789-") && !strings.Contains(lead, ":") && !copulas.In(lastWords(leadWords, 1))
		return isKeyword(leadWords) && !otherCodes.In(rest) && (introduced || plain) && !wordy
	case isYear || !strings.ContainsAny(c.code, "0123456789"):
		return false
	default: // "482913 is your code", "Enter 482913 to sign in"
		asked := asking.In(lastWords(leadWords, 1)) && entering.In(rest)
		named := isKeyword(firstWords(rest, 7)) && (len(leadWords.Words()) == 0 || copulas.In(firstWords(rest, 1)))
		return asked || named
	}
}

var asking = phrase.NewList("enter |use |type |")

var copulas = phrase.NewList("is |as |ist |lautet |est |es |é |è |är |er |on |to jest |adalah |là |是|为|為|は|는|은|هو|")

func (c candidate) isCodeAlone(before, after string, subjectTells bool) bool {
	above := strings.TrimRight(before, " \t\n*_`\"[>|")
	heading := phrase.Of(phrase.LastSentence(strings.TrimRight(above[strings.LastIndexByte(above, '\n')+1:], ".!。")))
	if !strings.ContainsAny(c.code, "0123456789-") { // it may be a heading in capitals
		return isKeyword(heading) && strings.HasSuffix(above, ":")
	}
	if keywords.In(heading) {
		return isKeyword(heading)
	}
	if otherNumbers.In(lastWords(heading, 2)) {
		return false
	}
	near := phrase.Of(before + " " + after)
	return subjectTells || isKeyword(near) || isDigits(c.code) && len(c.code) >= 6 && entering.In(heading)
}

func lastWords(text phrase.Text, n int) phrase.Text {
	words := text.Words()
	return phrase.Text(" " + strings.Join(words[max(0, len(words)-n):], " ") + " ")
}

func firstWords(text phrase.Text, n int) phrase.Text {
	words := text.Words()
	return phrase.Text(" " + strings.Join(words[:min(n, len(words))], " ") + " ")
}
