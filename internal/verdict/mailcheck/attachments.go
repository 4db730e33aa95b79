package mailcheck

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/message/attachtext"
	"github.com/sentproof/sentproof/internal/text/wording"
)

// ValidateAttachments returns the first expectation that no attachment could meet, if any.
func ValidateAttachments(want []record.AttachmentExpectation) error {
	for _, w := range want {
		if _, err := path.Match(w.Filename, ""); err != nil {
			return fmt.Errorf(`the filename %q is not a glob; write a bracket as \[`, w.Filename)
		}
		if sum, err := hex.DecodeString(w.SHA256); w.SHA256 != "" && (err != nil || len(sum) != sha256.Size) {
			return fmt.Errorf("the sha256 %q is not 64 hexadecimal digits", w.SHA256)
		}
		if _, _, err := mime.ParseMediaType(w.ContentType); w.ContentType != "" && (err != nil || !strings.Contains(w.ContentType, "/")) {
			return fmt.Errorf("the content_type %q is not a type such as application/pdf", w.ContentType)
		}
		if slices.ContainsFunc(slices.Concat(w.Contains, w.NotContains), func(s string) bool { return strings.TrimSpace(s) == "" }) {
			return fmt.Errorf("a text for %s is empty, and so is in any file", describeWanted(w))
		}
	}
	return nil
}

// file is an attachment, whose text and checksum are worked out once, if they are asked for.
type file struct {
	inbox.Attachment
	text func() attachtext.Text
	sum  func() string
}

// filesOf returns a mail's attachments but for its inline images and other bodies.
func filesOf(c inbox.Content) []*file {
	var files []*file
	for _, a := range c.Attachments {
		embedded := a.Inline || a.ContentID != "" && strings.Contains(c.HTML, "cid:"+a.ContentID)
		if embedded && strings.HasPrefix(a.ContentType, "image/") || IsOtherBody(a) {
			continue
		}
		files = append(files, &file{
			Attachment: a,
			text: sync.OnceValue(func() attachtext.Text {
				return attachtext.Read(attachtext.File{Name: a.Filename, ContentType: a.ContentType, Charset: a.Charset, Data: a.Data})
			}),
			sum: sync.OnceValue(func() string { return fmt.Sprintf("%x", sha256.Sum256(a.Data)) }),
		})
	}
	return files
}

func (f *file) name() string {
	if f.Filename == "" {
		return "a file with no name"
	}
	return fmt.Sprintf("%q", f.Filename)
}

func (f *file) String() string {
	return fmt.Sprintf("%s (%s, %s)", f.name(), f.ContentType, wording.Plural(len(f.Data), "byte"))
}

func (f *file) cutFindings(parts []string) (found []inbox.Finding) {
	kind := f.ContentType + strings.ToLower(path.Ext(f.Filename))
	for _, part := range parts {
		text := f.text().Text
		// In a table or a list, a comma stands between two numbers.
		if strings.Contains(kind, "csv") || strings.Contains(kind, "json") {
			text, part = strings.ReplaceAll(text, ",", ", "), strings.ReplaceAll(part, ",", ", ")
		}
		found = append(found, CutFindings("attachment "+f.name(), text, part)...)
	}
	return found
}

func describeWanted(w record.AttachmentExpectation) string {
	text := "a file"
	if w.Filename != "" {
		text = fmt.Sprintf("%q", w.Filename)
	}
	if w.ContentType != "" {
		text += " of type " + w.ContentType
	}
	if w.SHA256 != "" {
		text += " with SHA-256 " + wording.Shorten(w.SHA256, 12)
	}
	for _, part := range w.Contains {
		text += fmt.Sprintf(" showing %q", part)
	}
	for _, part := range w.NotContains {
		text += fmt.Sprintf(" without %q", part)
	}
	return text
}

// comparison is how a file differs from an expectation, and what could not be told.
type comparison struct {
	otherName           bool
	differences, doubts []string
}

func compare(w record.AttachmentExpectation, f *file) (c comparison) {
	// A slash in a file's name is no separator.
	plain := func(name string) string { return norm.NFC.String(strings.ReplaceAll(name, "/", "\x00")) }
	if fits, _ := path.Match(plain(w.Filename), plain(f.Filename)); !fits && w.Filename != "" && w.Filename != f.Filename {
		return comparison{otherName: true}
	}
	wantType, _, _ := strings.Cut(strings.ToLower(w.ContentType), ";")
	if fits, _ := path.Match(strings.TrimSpace(wantType), f.ContentType); !fits && wantType != "" {
		c.differences = append(c.differences, fmt.Sprintf("is of type %s, not %s", f.ContentType, wantType))
	}
	if w.SHA256 != "" && !strings.EqualFold(w.SHA256, f.sum()) {
		c.differences = append(c.differences, "has the SHA-256 "+f.sum())
	}
	for i, part := range slices.Concat(w.Contains, w.NotContains) {
		wanted := i < len(w.Contains)
		switch found, doubt := f.text().Search(part); {
		case doubt != "":
			c.doubts = append(c.doubts, fmt.Sprintf("may or may not show %q: %s", part, doubt))
		case wanted && !found:
			c.differences = append(c.differences, fmt.Sprintf("does not show %q, but %q", part, wording.Excerpt(f.text().Text, 240)))
		case !wanted && found:
			c.differences = append(c.differences, fmt.Sprintf("shows %q", part))
		}
	}
	return c
}

func (c comparison) isPossible() bool { return !c.otherName && c.differences == nil }

func (c comparison) isCertain() bool { return c.isPossible() && c.doubts == nil }

// Attachments checks that a mail has these attachments and no others, in any order. Inline images do not count.
// The findings are of texts that matched less well than it seems.
func Attachments(want []record.AttachmentExpectation, c inbox.Content) (record.Check, []inbox.Finding) {
	files := filesOf(c)
	var wanted, got []string
	table := make([][]comparison, len(want))
	for i, w := range want {
		wanted = append(wanted, describeWanted(w))
		for _, f := range files {
			table[i] = append(table[i], compare(w, f))
		}
	}
	for _, f := range files {
		got = append(got, f.String())
	}
	check := record.Check{
		Name: "the mail has the attachments", Status: record.Pass,
		Want: wording.List(wanted, maxListed, "no attachments"), Got: wording.List(got, maxListed, "no attachments"),
	}

	// Each round pairs off as many as can be, and is laxer than the one before. The last only serves to explain.
	pairs := newAssignment(table, len(files))
	if pairs.extend(comparison.isCertain) {
		var found []inbox.Finding
		for j, i := range pairs.wantOf {
			found = append(found, files[j].cutFindings(want[i].Contains)...)
		}
		return unlessCutShort(check, c), found
	}
	check.Status, check.Next = record.Unknown, "check this file by its filename, content_type or sha256"
	if !pairs.extend(comparison.isPossible) {
		check.Status, check.Next = record.Fail, "attach what is wanted and no more; attachments lists all of a mail's files"
		pairs.pairRest(func(c comparison) bool { return !c.otherName })
	}
	paired := make([]bool, len(want))
	for j, i := range pairs.wantOf {
		if i < 0 {
			check.Extra = append(check.Extra, "the attachment "+got[j])
			continue
		}
		paired[i] = true
		for _, remark := range slices.Concat(table[i][j].differences, table[i][j].doubts) {
			check.Notes = append(check.Notes, files[j].name()+" "+remark)
		}
	}
	for i := range want {
		if !paired[i] {
			check.Missing = append(check.Missing, "the attachment "+wanted[i])
		}
	}
	if inline := len(c.Attachments) - len(files); inline > 0 && check.Missing != nil {
		check.Notes = append(check.Notes, "not counted: "+wording.Plural(inline, "inline image"))
	}
	if check.Missing == nil && check.Extra == nil {
		check.Got, check.Notes = check.Notes[0], check.Notes[1:]
	}
	check.Extra, check.Notes = wording.FirstFew(check.Extra, maxNotes), wording.FirstFew(check.Notes, maxNotes)
	return check, nil
}

// assignment pairs expectations with files by augmenting paths, so that a loose expectation
// never keeps the one file that a narrow one needs.
type assignment struct {
	table [][]comparison
	// wantOf gives each file's expectation, or -1.
	wantOf []int
}

func newAssignment(table [][]comparison, files int) *assignment {
	return &assignment{table, slices.Repeat([]int{-1}, files)}
}

// extend makes as many pairs as there can be, and says whether nothing is left over on either side.
func (a *assignment) extend(fits func(comparison) bool) bool {
	complete := len(a.table) == len(a.wantOf)
	for i := range a.table {
		if !slices.Contains(a.wantOf, i) && !a.place(i, fits, make([]bool, len(a.wantOf))) {
			complete = false
		}
	}
	return complete
}

func (a *assignment) place(i int, fits func(comparison) bool, tried []bool) bool {
	for j, c := range a.table[i] {
		if !tried[j] && fits(c) {
			tried[j] = true
			if a.wantOf[j] < 0 || a.place(a.wantOf[j], fits, tried) {
				a.wantOf[j] = i
				return true
			}
		}
	}
	return false
}

// pairRest gives each expectation that is left the free file that differs least, and undoes no pair.
func (a *assignment) pairRest(fits func(comparison) bool) {
	for i, row := range a.table {
		var free []int
		for j, c := range row {
			if a.wantOf[j] < 0 && fits(c) {
				free = append(free, j)
			}
		}
		if free != nil && !slices.Contains(a.wantOf, i) {
			a.wantOf[slices.MinFunc(free, func(x, y int) int { return cmp.Compare(len(row[x].differences), len(row[y].differences)) })] = i
		}
	}
}

// IsOtherBody says whether a part is the body once more, for Gmail's AMP or the Apple Watch.
func IsOtherBody(a inbox.Attachment) bool {
	return a.Filename == "" && (a.ContentType == "text/x-amp-html" || a.ContentType == "text/watch-html")
}
