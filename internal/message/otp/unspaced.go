package otp

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Chinese, Japanese and Korean put no spaces around a code, and have digits and marks of their own.

// Full-width marks include the space after them, so they never join two numbers.
var wideMarks = strings.NewReplacer("，", ", ", "：", ": ", "；", "; ", "！", "! ", "？", "? ")

// narrow writes full-width digits and marks as ASCII.
func narrow(text string) string {
	const lead = 0xEF // of them all, in UTF-8
	if strings.IndexByte(text, lead) < 0 && !strings.Contains(text, "\u3000") {
		return text
	}
	return width.Fold.String(wideMarks.Replace(text))
}

// startsWithCount finds the likes of "10分钟", which follows a comma without a space.
func startsWithCount(text string) bool {
	unit, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[:min(len(text), 8)], "0123456789"))
	return strings.ContainsRune("分秒小時时天분초시", unit)
}

// otherLabels end what stands before a number that is something else.
var otherLabels = []string{
	"尾号", "尾號", "单号", "單號", "订单", "訂單", "编号", "編號", "账号", "帳號", "电话", "電話", "致电", "拨打", "热线", "客服",
	"注文番号", "会員番号", "電話番号", "予約番号", "受付番号", "末尾", "주문번호", "고객센터", "끝자리",
}

func labelsOther(lead string) bool {
	lead = strings.TrimRight(lead, " :#([为為是は는은")
	return slices.ContainsFunc(otherLabels, func(label string) bool { return strings.HasSuffix(lead, label) })
}
