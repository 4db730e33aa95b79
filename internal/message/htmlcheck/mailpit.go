package htmlcheck

import (
	"cmp"
	"html"
	"maps"
	"slices"
	"strings"
)

// Mailpit is the answer of Mailpit's /api/v1/message/{ID}/html-check. Its names are those of the JSON.
type Mailpit struct {
	Warnings []Warning
	// Platforms lists the names of the families that run on each platform.
	Platforms map[string][]string
	Total     Total
}

// Warning is a feature in use that some version of a client lacks.
type Warning struct {
	// Description and the notes are HTML that holds only text and code elements.
	Slug, Title, Description, URL, Category, Keywords string
	Tags                                              []string
	Results                                           []Result
	NotesByNumber                                     map[string]string
	Score                                             Score
}

// Result is the test of one version of a client.
type Result struct {
	Name, Platform, Family, Version string
	// Support is "yes", "partial" or "no".
	Support    string
	NoteNumber string
}

// Shares are percentages that add up to 100.
type Shares struct{ Supported, Partial, Unsupported float32 }

// Score gives the shares of a feature's results.
type Score struct {
	Found int
	Shares
}

// Total gives the worst feature's shares, each weighted by the part of the page's elements that use it.
type Total struct {
	Tests, Nodes int
	Shares
}

// Mailpit returns the report with the result of every tested version, the weightiest feature first.
func (r Report) Mailpit() Mailpit {
	d := data()
	m := Mailpit{Warnings: []Warning{}, Platforms: map[string][]string{}, Total: Total{Tests: len(d.Features), Nodes: r.elements}}
	for _, c := range d.Clients {
		m.Platforms[c.Platform] = append(m.Platforms[c.Platform], c.FamilyName)
	}
	for names := range maps.Values(m.Platforms) {
		slices.Sort(names)
	}
	weight := func(w Warning) float32 { return min(1, float32(w.Score.Found)/float32(max(1, r.elements))) }
	for _, f := range r.used() {
		if w := f.warning(r.uses[f.Slug]); w.Score.Partial+w.Score.Unsupported > 0 {
			m.Warnings = append(m.Warnings, w)
			m.Total.Partial = max(m.Total.Partial, w.Score.Partial*weight(w))
			m.Total.Unsupported = max(m.Total.Unsupported, w.Score.Unsupported*weight(w))
		}
	}
	m.Total.Partial = min(m.Total.Partial, 100-m.Total.Unsupported)
	m.Total.Supported = 100 - m.Total.Unsupported - m.Total.Partial
	slices.SortStableFunc(m.Warnings, func(a, b Warning) int {
		return cmp.Compare((100-b.Score.Supported)*weight(b), (100-a.Score.Supported)*weight(a))
	})
	return m
}

func (f *feature) warning(found int) Warning {
	w := Warning{
		Slug: f.Slug, Title: f.Title, Description: asHTML(f.Description), URL: f.URL, Category: f.Category, Keywords: f.Keywords,
		Tags: append([]string{}, f.Tags...), NotesByNumber: map[string]string{},
	}
	for number, note := range f.Notes {
		w.NotesByNumber[number] = asHTML(note)
	}
	counts := map[support]float32{}
	for i, c := range data().Clients {
		for _, r := range f.results(i) {
			counts[r.support]++
			result := Result{
				Name: c.FamilyName + " " + c.PlatformName + " (" + r.version + ")", Platform: c.Platform, Family: c.Family,
				Version: r.version, Support: string(r.support),
			}
			if len(r.notes) > 0 {
				result.NoteNumber = r.notes[0]
			}
			w.Results = append(w.Results, result)
		}
	}
	share := func(s support) float32 { return 100 * counts[s] / float32(max(1, len(w.Results))) }
	w.Score = Score{found, Shares{share(supported), share(partial), share(unsupported)}}
	return w
}

// asHTML escapes the data's Markdown, and marks up only its code.
func asHTML(markdown string) string {
	pieces := strings.Split(html.EscapeString(markdown), "`")
	for i := 1; i < len(pieces); i += 2 {
		pieces[i] = "<code>" + pieces[i] + "</code>"
	}
	return strings.Join(pieces, "")
}
