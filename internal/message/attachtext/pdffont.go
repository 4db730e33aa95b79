package attachtext

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/encoding/charmap"
)

// font maps the codes of a string to text and to widths, in units of the font's size.
type font struct {
	codeLength   int
	texts        map[int]string
	widths       map[int]float64
	defaultWidth float64
	// codesAreText says that a code without a mapping is its own UTF-16 unit.
	codesAreText bool
}

const (
	maxCode = 0xFFFF
	// entryWork is what one entry of a font's tables costs.
	entryWork = 64
)

func loadFont(v pdf.Value, work *budget) *font {
	// The standard fonts come without widths. Half the size is about their mean.
	f := &font{codeLength: 1, texts: map[int]string{}, widths: map[int]float64{}, defaultWidth: 0.5}
	if v.Key("Subtype").Name() == "Type0" {
		encoding := v.Key("Encoding").Name()
		f.codeLength = 2
		f.codesAreText = strings.Contains(encoding, "UCS2") || strings.Contains(encoding, "UTF16")
		f.readCompositeWidths(v.Key("DescendantFonts").Index(0), work)
	} else {
		f.readSimple(v, work)
	}
	f.readToUnicode(readStream(v.Key("ToUnicode"), work), work)
	return f
}

func (f *font) readSimple(v pdf.Value, work *budget) {
	scale := cmp.Or(v.Key("FontMatrix").Index(0).Float64(), 0.001)
	first, widths := int(v.Key("FirstChar").Int64()), v.Key("Widths")
	for i := range min(widths.Len(), 256) {
		f.widths[first+i] = widths.Index(i).Float64() * scale
	}
	encoding := v.Key("Encoding")
	base := charmap.Windows1252
	if cmp.Or(encoding.Name(), encoding.Key("BaseEncoding").Name()) == "MacRomanEncoding" {
		base = charmap.Macintosh
	}
	work.spend(256 * entryWork)
	// The codes of an embedded font with no encoding mean what the font pleases.
	const symbolic = 4
	if encoding.IsNull() && (v.IsNull() || v.Key("FontDescriptor").Key("Flags").Int64()&symbolic != 0) {
		return
	}
	for code := range 256 {
		f.texts[code] = string(base.DecodeByte(byte(code)))
	}
	differences := encoding.Key("Differences")
	if differences.Len() == 0 {
		return
	}
	named := (&pdf.Font{V: v}).Encoder()
	for i, code := 0, 0; i < differences.Len(); i++ {
		entry := differences.Index(i)
		if entry.Kind() == pdf.Integer {
			code = int(entry.Int64())
			continue
		}
		work.spend(4 * differences.Len())
		name := entry.Name()
		point, err := strconv.ParseUint(strings.TrimPrefix(name, "uni"), 16, 16)
		switch {
		case err == nil && strings.HasPrefix(name, "uni"):
			f.texts[code] = string(rune(point))
		case strings.ContainsAny(name, "0123456789"): // such as g17, which only numbers a shape
			delete(f.texts, code)
		default:
			f.texts[code] = named.Decode(string([]byte{byte(code)}))
		}
		code++
	}
}

// readCompositeWidths reads entries of the forms "first [width ...]" and "first last width".
func (f *font) readCompositeWidths(v pdf.Value, work *budget) {
	f.defaultWidth = cmp.Or(v.Key("DW").Float64(), 1000) / 1000
	list := v.Key("W")
	for i := 0; i+1 < list.Len(); i += 2 {
		first, next := int(list.Index(i).Int64()), list.Index(i+1)
		for j := range next.Len() {
			work.spend(entryWork)
			f.widths[first+j] = next.Index(j).Float64() / 1000
		}
		if next.Kind() != pdf.Array {
			width := list.Index(i+2).Float64() / 1000
			for code := first; code <= min(int(next.Int64()), maxCode); code++ {
				work.spend(entryWork)
				f.widths[code] = width
			}
			i++
		}
	}
}

// readToUnicode reads a CMap (ISO 32000, 9.10.3), which goes before the font's encoding.
func (f *font) readToUnicode(cmap []byte, work *budget) {
	for operator, operands := range operations(cmap) {
		for operator == "endbfchar" && len(operands) >= 2 {
			f.texts[codeOf(operands[0].text)] = string(fromUTF16(operands[1].text))
			operands = operands[2:]
		}
		for operator == "endbfrange" && len(operands) >= 3 {
			first, last, target := codeOf(operands[0].text), codeOf(operands[1].text), operands[2]
			operands = operands[3:]
			for code := first; target.kind == '[' && len(operands) > 0; code++ {
				next := operands[0]
				if operands = operands[1:]; next.kind == ']' {
					break
				}
				f.texts[code] = string(fromUTF16(next.text))
			}
			for code, text := first, fromUTF16(target.text); len(text) > 0 && code <= min(last, maxCode); code++ {
				work.spend(entryWork + len(target.text))
				f.texts[code] = string(text)
				text[len(text)-1]++
			}
		}
	}
}

// glyph returns a code's text and width. The text is empty if the font does not say what the shape means.
func (f *font) glyph(code int) (text string, width float64) {
	width, ok := f.widths[code]
	if !ok {
		width = f.defaultWidth
	}
	if text, ok = f.texts[code]; !ok && f.codesAreText {
		text = string(rune(code))
	}
	if strings.ContainsFunc(text, isMeaningless) {
		return "", width
	}
	return text, width
}

func isMeaningless(r rune) bool {
	return r == unicode.ReplacementChar || unicode.IsControl(r) && !unicode.IsSpace(r)
}

func codeOf(raw string) int {
	code := 0
	for i := range min(len(raw), 3) {
		code = code<<8 | int(raw[i])
	}
	return code
}

func fromUTF16(raw string) []rune {
	var units []uint16
	for ; raw != ""; raw = raw[min(2, len(raw)):] {
		units = append(units, uint16(codeOf(raw[:min(2, len(raw))])))
	}
	return utf16.Decode(units)
}
