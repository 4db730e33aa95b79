package attachtext

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/ledongthuc/pdf"

	"github.com/sentproof/sentproof/internal/text/wording"
)

const (
	maxNesting = 32
	// wordGap is the distance, in units of the font's size, from which two letters are in different words.
	wordGap = 0.15
)

// document gathers a PDF's text in the order in which it is drawn.
type document struct {
	work   *budget
	text   strings.Builder
	unread string
	fonts  map[string]*font
	pages  int
	// x and y are where the last glyph ended on the page.
	x, y float64
	// painted says that the page has pictures or shapes.
	painted bool
}

func readPDF(data []byte) (read Text) {
	d := &document{work: &budget{maxWork}, fonts: map[string]*font{}}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			d.unread = "the PDF cannot be read: it is malformed"
		default:
			d.unread = "the PDF cannot be read: " + wording.Excerpt(fmt.Sprint(cause), 80)
		}
		read = Text{Text: strings.TrimSpace(d.text.String()), Unread: d.unread, laidOut: true}
		if read.Text == "" {
			read.Unread = cmp.Or(d.unread, "the PDF has no text")
		}
	}()
	d.readPages(openPDF(data, d.work).Key("Pages"), pdf.Value{}, 0)
	return read
}

func (d *document) miss(why string) {
	if d.unread == "" {
		d.unread = fmt.Sprintf("page %d of the PDF %s", d.pages, why)
	}
}

func (d *document) readPages(node, resources pdf.Value, depth int) {
	if depth > maxNesting || node.Kind() != pdf.Dict {
		panic(errors.New("its pages are malformed"))
	}
	d.work.spend(1 << 10)
	resources = resourcesOf(node, resources)
	if kids := node.Key("Kids"); kids.Kind() == pdf.Array {
		for i := range kids.Len() {
			d.readPages(kids.Index(i), resources, depth+1)
		}
		return
	}
	d.pages++
	d.painted = false
	before := d.text.Len()
	contents := node.Key("Contents")
	content := readStream(contents, d.work)
	for i := range contents.Len() {
		content = append(append(content, readStream(contents.Index(i), d.work)...), '\n')
	}
	d.draw(content, resources, graphics{transform: identity, stretch: 1}, 0)
	// Stamps and the fields of a form stand beside the page's content.
	annotations := node.Key("Annots")
	for i := range annotations.Len() {
		annotation := annotations.Index(i)
		if look := annotation.Key("AP").Key("N"); look.Kind() == pdf.Stream {
			d.text.WriteByte('\n')
			d.draw(readStream(look, d.work), resourcesOf(look, resources), graphics{transform: identity, stretch: 1}, 1)
		} else if value := annotation.Key("V").Text(); value != "" {
			d.work.spend(len(value))
			d.text.WriteString("\n" + value)
		}
	}
	if d.painted && strings.TrimSpace(d.text.String()[before:]) == "" {
		d.miss("is a picture, with no text")
	}
	d.text.WriteByte('\n')
}

func resourcesOf(v, inherited pdf.Value) pdf.Value {
	if own := v.Key("Resources"); !own.IsNull() {
		return own
	}
	return inherited
}

// matrix is an affine transformation, in the order in which a PDF writes it.
type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

func (m matrix) moved(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y}.then(m) }

// graphics is the part of the graphics state that places text (ISO 32000, 9.3).
type graphics struct {
	transform                                    matrix
	font                                         *font
	size, letterSpace, wordSpace, stretch, lines float64
}

// pen draws one content stream.
type pen struct {
	*document
	graphics
	saved    []graphics
	at, line matrix
	// actual is the text that stands for the glyphs of the marked content, such as a ligature's letters.
	actual   string
	replaced bool
}

func (d *document) draw(content []byte, resources pdf.Value, state graphics, depth int) {
	if depth > maxNesting {
		panic(errors.New("its drawings are nested too deeply"))
	}
	p := &pen{document: d, graphics: state, at: identity, line: identity}
	fonts := map[string]*font{}
	for operator, operands := range operations(content) {
		var n matrix
		for i := range min(len(operands), len(n)) {
			n[i] = operands[i].number
		}
		switch {
		case operator == "Tf" && len(operands) == 2:
			name := operands[0].text
			if fonts[name] == nil {
				fonts[name] = d.fontOf(resources.Key("Font").Key(name))
			}
			p.font, p.size = fonts[name], n[1]
		case operator == "Do" && len(operands) == 1:
			d.painted = true
			d.work.spend(1 << 10)
			if form := resources.Key("XObject").Key(operands[0].text); form.Key("Subtype").Name() == "Form" {
				d.draw(readStream(form, d.work), resourcesOf(form, resources), p.graphics, depth+1)
			}
		default:
			p.apply(operator, operands, n)
		}
	}
}

func (d *document) fontOf(v pdf.Value) *font {
	key := v.String()
	d.work.spend(len(key))
	if d.fonts[key] == nil {
		d.fonts[key] = loadFont(v, d.work)
	}
	return d.fonts[key]
}

func (p *pen) apply(operator string, operands []operand, n matrix) {
	switch operator {
	case "q":
		p.work.spend(256)
		p.saved = append(p.saved, p.graphics)
	case "Q":
		if last := len(p.saved) - 1; last >= 0 {
			p.graphics, p.saved = p.saved[last], p.saved[:last]
		}
	case "cm":
		p.transform = n.then(p.transform)
	case "BT":
		p.startLine(identity)
	case "Tm":
		p.startLine(n)
	case "TD":
		p.lines = -n[1]
		fallthrough
	case "Td":
		p.startLine(p.line.moved(n[0], n[1]))
	case "TL":
		p.lines = n[0]
	case "Tc":
		p.letterSpace = n[0]
	case "Tw":
		p.wordSpace = n[0]
	case "Tz":
		p.stretch = n[0] / 100
	case `"`:
		p.wordSpace, p.letterSpace = n[0], n[1]
		operands = operands[min(2, len(operands)):]
		fallthrough
	case "T*", "'":
		p.startLine(p.line.moved(0, -p.lines))
		fallthrough
	case "Tj", "TJ":
		for _, o := range operands {
			p.at = p.at.moved(-o.number/1000*p.size*p.stretch, 0)
			p.show(o.text)
		}
	case "BDC":
		for i := 1; i < len(operands); i++ {
			if operands[i-1].text == "ActualText" {
				p.actual, p.replaced = textString(operands[i].text), true
			}
		}
	case "EMC":
		p.actual, p.replaced = "", false
	case "ID", "c":
		p.painted = true
	}
}

func (p *pen) startLine(m matrix) { p.at, p.line = m, m }

func textString(raw string) string {
	if units, ok := strings.CutPrefix(raw, "\xfe\xff"); ok {
		return string(fromUTF16(units))
	}
	return strings.ToValidUTF8(raw, "\uFFFD")
}

func (p *pen) show(codes string) {
	for codes != "" {
		if p.font == nil {
			panic(errors.New("it has text without a font"))
		}
		code := codes[:min(p.font.codeLength, len(codes))]
		codes = codes[len(code):]
		text, width := p.font.glyph(codeOf(code))
		if p.replaced {
			text, p.actual = p.actual, ""
		} else if text == "" {
			p.miss("has a font that does not say which letters it draws")
			text = "\uFFFD"
		}
		p.work.spend(32 + len(text))
		p.separate()
		p.text.WriteString(text)
		// Some producers space words by the letter spacing, so it counts towards the gap.
		p.at = p.at.moved(width*p.size*p.stretch, 0)
		end := p.at.then(p.transform)
		p.x, p.y = end[4], end[5]
		space := p.letterSpace
		if code == " " {
			space += p.wordSpace
		}
		p.at = p.at.moved(space*p.stretch, 0)
	}
}

// separate writes a space or a line break if the next glyph does not follow on from the last.
func (p *pen) separate() {
	m := p.at.then(p.transform)
	scale := (m[0]*m[0] + m[1]*m[1]) * p.size
	dx, dy := m[4]-p.x, m[5]-p.y
	along, across := (dx*m[0]+dy*m[1])/scale, (dy*m[0]-dx*m[1])/scale
	switch {
	case math.Abs(across) > 0.5:
		p.text.WriteByte('\n')
	case along > wordGap, along < -1:
		p.text.WriteByte(' ')
	}
}
