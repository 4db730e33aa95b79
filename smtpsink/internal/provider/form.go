package provider

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sentproof/sentproof/internal/message/compose"
)

// maxFormFields leaves room for a field for each recipient, which net/http's own limit does not.
const maxFormFields = 5 * maxList

// form holds the fields of a query and of a URL-encoded or multipart body.
type form []formField

type formField struct {
	name string
	compose.Part
}

func readForm(r *http.Request, body []byte) (form, error) {
	var fields form
	query := r.URL.RawQuery
	switch mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType {
	case "multipart/form-data":
		if err := fields.readParts(multipart.NewReader(bytes.NewReader(body), parameters["boundary"])); err != nil {
			return nil, err
		}
	case "application/x-www-form-urlencoded", "":
		query += "&" + string(body)
	default:
		return nil, fmt.Errorf("its type is %s, not multipart/form-data or application/x-www-form-urlencoded", mediaType)
	}
	values, err := url.ParseQuery(strings.ReplaceAll(query, ";", "%3B")) // curl -d leaves them unescaped
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			fields.add(name, compose.Part{Content: []byte(value)})
		}
	}
	return fields, err
}

func (f *form) readParts(parts *multipart.Reader) error {
	for len(*f) <= maxFormFields {
		next, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut off
			return nil
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(next)
		}
		if err != nil {
			return err
		}
		f.add(next.FormName(), compose.Part{MediaType: next.Header.Get("Content-Type"), Filename: next.FileName(), Content: content})
	}
	return fmt.Errorf("it has more than %d fields", maxFormFields)
}

// add files a field under its name, without the index that PHP adds to a repeated one.
func (f *form) add(name string, p compose.Part) {
	name, _, _ = strings.Cut(name, "[")
	*f = append(*f, formField{name, p})
}

func (f form) all(name string) []string {
	var values []string
	for _, field := range f {
		if strings.EqualFold(field.name, name) {
			values = append(values, string(field.Content))
		}
	}
	return values
}

func (f form) get(name string) string { return append(f.all(name), "")[0] }
