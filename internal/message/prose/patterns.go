package prose

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/placeholder"
)

// pattern is one thing that programs leave behind.
type pattern struct {
	rule finding.Rule
	what string
	// cues are the texts, with bars between, of which a match holds one. They spare most text the expression.
	cues       string
	expression string
	// sound, if set, says whether a match is there on purpose.
	sound func(m match) bool
}

type match struct {
	before, text, after string
	kind                Kind
}

const (
	untranslated = "stands in place of a translation"
	unfilled     = "stands in place of a value"
	dumped       = "is how a program prints an object, not its value"

	month = `(?i:jan|enero|gennaio|янв)[\pL.]*`
	// The epoch is 31 December west of Greenwich. Seconds that are read as milliseconds fall near 20 January.
	epochDay = `(?:0?1|19|2[0-3])(?:st|er|th|nd|rd|º)?`
	tag      = `(?:a|b|i|u|p|br|hr|em|strong|span|div|h[1-6]|ul|ol|li|table|tbody|tr|td|th|img|font|center|small|html|body|style|blockquote|button)`
)

var patterns = []pattern{
	{ // Rails, i18n-js, next-intl, FormatJS, Angular
		finding.TranslationMissing, untranslated, "ranslation missing|issing translation|[missing |[MISSING|MISSING_|MISSING TR|ranslation not found",
		`(?i:translation missing|missing translation|translation not found)(?:(?::| for key:?) ?["'\[]?\w+[.:_][\w.:-]*\w|\. Options considered)|` +
			`(?i:\[missing [^\]]*(?:translation|key|value|message)[^\]]*\])|MISSING[_ ](?:MESSAGE|TRANSLATION)`, nil,
	},
	{ // Thymeleaf, JSF and JSTL; MediaWiki; i18next; Fluent
		finding.TranslationMissing, untranslated, "??|⧼|$t(",
		`\?\?\??[A-Za-z]\w*[._][\w.-]+\?\?\??|\?\?\?\w+\?\?\?|⧼[\w.-]+⧽|\$t\([\w.:-]+|\{\?\?\?\}`, nil,
	},
	{ // ICU
		finding.TranslationMissing, "is a message format that was not applied", "plural,|select,|selectordinal,|number}|number,|date,|time,",
		`\{\s*\w+,\s*(?:plural|select|selectordinal|number|date|time)[,}]`, nil,
	},
	{ // printf and its heirs
		finding.Placeholder, unfilled, "%s|%d|%v|%@|%.|$s|$d|$@",
		`\B%(?:[sdv]\b|@|\.\df\b|\d\$[sd@])`,
		func(m match) bool { return placeholder.IsGreeted(m.before+m.text+m.after, len(m.before)) },
	},
	{ // Velocity, Razor, Blade, FreeMarker, Liquid, PHP
		finding.Placeholder, unfilled, "@Model|@ViewBag|@end|@if|@foreach|<#|</#|Liquid |PHP |Warning: |Notice: |Deprecated: ",
		`\B@(?:Model|ViewBag)\.[\w.]*\w|\B@end(?:if|foreach|section|component)\b|\B@(?:if|foreach) ?\(\$|</?#(?:if|list|assign)\b|` +
			`Liquid (?:syntax )?error\b[:( ]|^\s*(?:PHP )?(?:Warning|Notice|Deprecated): .* in \S+\.php on line \d+`, nil,
	},
	{ // Template Toolkit, Salesforce, GOV.UK Notify, and Go's html/template
		finding.Placeholder, unfilled, "[%|{!|((|ZgotmplZ",
		`\[%-? ?[A-Za-z][^\[\]%]*%\]|\{![A-Z]\w*\.[\w.]+\}|\B\(\([a-z_ ]*(?:name|number|date|link|url|code)\)\)|(?:^|[^#])ZgotmplZ`, nil,
	},
	{ // the Trans components of react-i18next and Lingui
		finding.TranslationMissing, "is a message format that was not applied", "</0>|</1>|</2>", `<\d>[^<>]*</\d>`, nil,
	},
	{ // no currency in Java, .NET and ICU; Ruby's BigDecimal; Intl's infinity
		finding.ValueDebris, "is an amount that was not formatted", "¤|$0.|€0.|£0.|∞",
		`¤[ \x{a0}]?\d[\d.,]*|\d[ \x{a0}]?¤|[$€£]0\.\d+e\d\b|[$€£]∞|∞[ \x{a0}]?€`, nil,
	},
	{ // what people and language models leave to be filled in
		finding.Placeholder, unfilled, "ame]|AME]|[Insert |[insert |[INSERT|ame>>|AME>>|ame»",
		`\[(?i:(?:your|customer|client|recipient|company|first|last|full|user)(?:'s|’s)?[ _]?name)\]|\[(?:Name|NAME)\]|` +
			`\[(?i:insert)[ _][^\]]{2,40}\]|<<\w*(?i:name)>>|«\w*(?:_[Nn]|[a-z]N)ame»`,
		func(m match) bool { return strings.HasPrefix(m.after, "(") }, // a link in Markdown
	},
	{
		finding.Placeholder, unfilled, "{}|ame}|umber}|umber]|ate]|ink]",
		`\{\{\}\}|\$\{\}|[\pL,] #?\{\}(?:$|[ ,.!])|\{[A-Za-z]+ (?i:name|number)\}|` +
			`\[(?i:(?:order|tracking|invoice|phone|ticket) number|(?:due|delivery) date|(?:tracking|reset|review) link)\]`,
		func(m match) bool { return strings.HasPrefix(strings.TrimSpace(m.after), "(") || isInCode(m) },
	},
	{ // Python's collections and models, and records in Kotlin, Java and Python
		finding.ValueDebris, dumped, "['|{'|<User|<Customer|<Order|<Account|(id=|[id=|{id=|<null>|function (|function(",
		`\B\['[^']*'(?:, '[^']*')*\]|\{'\w+': |<(?:User|Customer|Order|Account): [^<>]+>|\b[A-Z]\w+[(\[{]id=|<null>|\bfunction ?\(\w*\) ?\{`,
		isInCode,
	},
	{ // JavaScript
		finding.ValueDebris, dumped, "[object |[native code|<pending>|[Function|[Object]",
		`\[object [A-Z]\w+\]|\[native code\]|Promise \{ <pending> \}|\[Function(?::| \()[^\]]*\]|\[Object\]`,
		func(m match) bool { return m.text == "[object Object]" || m.text == "[object Promise]" }, // package placeholder has them
	},
	{ // Python
		finding.ValueDebris, dumped, " at 0x|<bound |<QuerySet|<class |<Simple| object (|Decimal(|UUID(|datetime.|dict_|b'|<NA>|dtype: |',)",
		`<[\w.<> -]+ at 0x[0-9a-fA-F]+>|<(?:bound method|QuerySet|SimpleLazyObject:|class) \S+|\b[A-Z]\w+ object \([\w-]+\)|` +
			`\b(?:Decimal|UUID)\('[^']+'\)|\bdatetime\.(?:datetime|date|timedelta)\([^)]*\)|\bdict_(?:keys|values|items)\(|` +
			`(?:^|[\s:(])b'[^']+'\B|<NA>|\bdtype: (?:object|float64|int64)|\('[^']+',\)`, nil,
	},
	{ // Ruby, Elixir, Perl, PHP
		finding.ValueDebris, dumped, "#<|(0x|Resource id|stdClass|#Ecto",
		`#<[A-Z][\w:]*(?::0x[0-9a-f]+| \w+[:=])|\b(?:HASH|ARRAY|CODE|SCALAR)\(0x[0-9a-f]+\)|Resource id #\d+|stdClass Object|#Ecto\.[\w.]+<`, nil,
	},
	{ // Java, Swift, Rust, Scala, .NET
		finding.ValueDebris, dumped, "Optional[|Optional(|Optional.|Some(|System.|Microsoft.|[Ljava|[B@|Instance of '",
		`\bOptional(?:\[[^\]]*\]|\((?:"[^"]*"|[\d.]+)\)|\.empty\b)|\bSome\((?:"[^"]*"|[\w.]{2,})\)|\[(?:Ljava[\w.]+;|B)@[0-9a-f]+|` +
			"\\bSystem\\.(?:(?:Collections|Linq|Threading)\\.[\\w.+]+`\\d|\\w+\\[\\]|Object\\b|Threading\\.Tasks\\.Task\\b)|" +
			`\bMicrosoft\.AspNetCore\.[\w.]+String\b|Instance of '[A-Z][\w<>]*'`, nil,
	},
	{ // Go
		finding.ValueDebris, dumped, "0xc0|0x140|map[|&{| true}| false}| m=+",
		`\b0x(?:c0|140)00[0-9a-f]{6}\b|\bmap\[(?:\w+:[^\]]*)?\]|&\{[^{}]*\}|\{[^{}:"]* (?:true|false)\}| m=\+\d+\.\d+`, nil,
	},
	{
		finding.ValueDebris, "stands in place of a date", "Invalid Date|Invalid date",
		`Invalid DateTime|Invalid [Dd]ate`, isComplaint,
	},
	{
		finding.ValueDebris, "is the date that programs print when they have none",
		"0001-|0001/|/0001|.0001| 0001|-0001|0001年|0001년|0000-00|0000/00|0/0000|0.0000|0-0000|1970|1969|1899|1/70|Jan 70",
		`\b(?:0001[-/]01[-/]01|0000[-/]00[-/]00|1970[-/.]0?1[-/.]` + epochDay + `|1969-12-31|1899-12-30)(?:T|\b)|-0001-11-30|` +
			`\b(?:0?1[-/.]0?1[-/.](?:0001|1970)|00[-/.]00[-/.]0000|0?1/0?1/70|12/31/1969|31[/.]12[/.]1969|30[/.]11[/.]-0001)\b|` +
			`\b(?:0?1/` + epochDay + `/|` + epochDay + `[/.]0?1[/.])1970\b|\b(?:1970|0001)[年년] ?0?1[月월] ?0?1[日일]|` +
			`\b(?:` + month + ` ` + epochDay + `,?|` + epochDay + `\.?[ -](?:de |of )?` + month + `,?(?: de)?)[ -](?:1970|0001)\b|` +
			`\b(?:Dec\w*\.? 31(?:st)?,?|31(?:st)? Dec\w*,?) 1969\b|\bNov\w* 30, -0001|\b01 Jan 70 0`, isRealDate,
	},
	{
		finding.ValueDebris, "is a number that was not rounded", "00000000|99999999",
		`\b\d+\.\d{0,6}(?:0{8,}[1-9]\d{0,2}|9{8,}\d{0,3})\b`,
		func(m match) bool { return len(m.text) < 14 }, // binary fractions show in the sixteenth digit or so
	},
	{
		finding.ValueDebris, "is a number that was divided by zero", "Infinity|Inf |Inf%|+Inf",
		`[$€£]-?Infinity\b|\bInfinity ?(?:%|€|days|hours|minutes)|\B\+Inf\b`, nil,
	},
	{
		finding.ValueDebris, "has a gap where a name should be", " ,| !",
		`^\s*(?:Hi|Hello|Hey|Dear|Hallo|Hola|Olá|Ciao|Hej) +[,!]|^\s*Dear (?:Mr|Mrs|Ms|Dr)\.? +,|^\s*Sehr geehrter? (?:Herr|Frau) +,|^\s*(?:Bonjour|Welcome|Thanks|Thank you) +,|^\s*(?:Hi|Hello|Welcome(?: back)?|Thanks), +!`, nil,
	},
	{
		finding.MarkupShown, "is an escape that shows as it is", `\n|\r|\u|\x`,
		`(?:\\r)?\\n(?:\\r)?\\n|\\r\\n|[,.!]\\n\w|\\u(?:00|20|d8|D8)[0-9a-fA-F]{2}|\\x[c-eC-E][0-9a-fA-F]\\x[89abAB][0-9a-fA-F]`, isNamed,
	},
	{
		finding.EntityShown, "is an HTML entity that shows as it is", "&",
		`&(?:[A-Za-z][A-Za-z0-9]{1,9}|#\d{2,7}|#[xX][0-9a-fA-F]{2,6});`,
		func(m match) bool { return strings.HasSuffix(html.UnescapeString(m.text), ";") || isNamed(m) },
	},
	{
		finding.MarkupShown, "is HTML that shows as it is",
		"</|<br|<BR|<hr|<a |<A |<p>|<p |<div|<span|<img|<font|<table|<td|<body|<html|<!",
		`(?i:</` + tag + `>|<br ?/?>|<` + tag + `(?: [a-z-]+=["'][^<>]*>?)|^\s*<(?:p|div|html|!doctype html)>)`, isNamed,
	},
	{
		finding.MarkupShown, "is Markdown that shows as it is", "**|](",
		`\B\*\*\pL[^*]{0,60}[^*\s]\*\*\B|\[[^\[\]]+\]\(https?://`,
		func(m match) bool { return m.kind != HTML || strings.HasSuffix(m.before, "*") },
	},
	{
		finding.TextGarbled, "was encoded twice, and shows in its transfer encoding", "=?|=C|=E2|=D0|=3D",
		`=\?[\w-]+\?[BbQq]\?[^? ]*(?:\?=)?|(?:=C[2-5]|=D0|=E2=8[0-9A-F])=[89AB][0-9A-F]|\w=3D"`, nil,
	},
	{
		finding.LinkScheme, "starts like a link, but no client makes one of it", `p//|ps//|p:/|ps:/|p:\|ps:\|p;/|ps;/`,
		`\bhttps?(?://|:/|:\\\\|;//)[\w-]+[.:][\w.:-]*\w`, nil,
	},
}

var (
	birthWords = regexp.MustCompile(`(?i)\bborn\b|birth|\bdob\b|epoch|unix|founded|geb(?:oren|urt)|naissance|\bnée?\b|naci|nasci|生`)
	// namingWords say that a text is about markup.
	namingWords = regexp.MustCompile(`(?i)\b(?:tags?|elements?|entity|entities|escaped?|escapes|markup|html|ampersands?)\b`)
)

func isRealDate(m match) bool {
	return !strings.Contains(m.text, "000") && birthWords.MatchString(m.before+m.after)
}

// isNamed looks outside the markup, where "html" and the like may be its own words.
func isNamed(m match) bool {
	line := m.before + " " + m.after
	for _, at := range namingWords.FindAllStringIndex(line, -1) {
		if (at[0] == 0 || line[at[0]-1] == ' ') && !strings.HasPrefix(line[at[1]:], ">") {
			return true
		}
	}
	return false
}

func isInCode(m match) bool { return sentenceOf(m.before, m.after).isTechnical() }

// isComplaint tells "Row 4: Invalid date format" from "Due: Invalid date".
func isComplaint(m match) bool {
	s := sentenceOf(m.before, m.after)
	return complaintNouns[s.next] || s.isTechnical() || complaintWords.MatchString(m.before)
}

var (
	complaintNouns = setOf("format formats range value values of entered provided supplied given string column field")
	complaintWords = regexp.MustCompile(`(?i)\b(?:row|line|error|reason|failed|rejected)\b`)
)
