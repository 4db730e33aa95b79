package compose

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/emersion/go-message/textproto"

	"github.com/sentproof/sentproof/internal/message/finding"
	"github.com/sentproof/sentproof/internal/message/mimetree"
)

// Rewrite returns a message with replace applied to its own header fields and to its bodies, as in
// a mail merge. Each of set takes the place of the fields of its name, or removes them if it is empty.
func Rewrite(raw []byte, replace func(string) string, set ...Field) ([]byte, error) {
	root := rewritten(mimetree.Parse(raw, new(finding.List)), replace, true)
	for _, field := range set {
		if err := checkName(field.Name); err != nil {
			return nil, err
		}
		root.fields = without(root.fields, field.Name)
		if field.Value != "" {
			root.fields = slices.Insert(root.fields, 0, field.encoded())
		}
	}
	var out bytes.Buffer
	err := errors.Join(textproto.WriteHeader(&out, header(root.fields)), root.write(&out))
	return out.Bytes(), err
}

func without(fields []Field, names ...string) []Field {
	return slices.DeleteFunc(fields, func(f Field) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(f.Name, name) })
	})
}

func rewritten(part *mimetree.Part, replace func(string) string, isRoot bool) entity {
	var fields []Field
	for _, f := range part.Header {
		field := Field{f.Name(), f.Raw()}
		if checkName(field.Name) != nil {
			continue
		}
		if text := f.Text(); isRoot && !strings.HasPrefix(strings.ToLower(field.Name), "content-") {
			if replaced := replace(text); replaced != text {
				field = Field{field.Name, replaced}.encoded()
			}
		}
		fields = append(fields, field)
	}
	content, changed := rewrittenContent(part, replace)
	if changed {
		fields = append(without(fields, "Content-Type", "Content-Transfer-Encoding"), content.fields...)
	}
	return entity{fields, content.write}
}

func rewrittenContent(part *mimetree.Part, replace func(string) string) (content entity, changed bool) {
	switch {
	case part.IsMultipart() && len(part.Children) > 0:
		var children []entity
		for _, child := range part.Children {
			children = append(children, rewritten(child, replace, false))
		}
		return multipartOf(part.Type, part.Params, children), true
	case strings.HasPrefix(part.Type, "text/") && part.Disposition != "attachment" && part.Type != "text/calendar":
		text := part.Text(new(finding.List))
		if replaced := replace(text); replaced != text {
			return Part{MediaType: part.Type, Content: []byte(replaced)}.asBody(), true
		}
	}
	return entity{write: func(w io.Writer) error {
		_, err := w.Write(part.Body)
		return err
	}}, false
}
