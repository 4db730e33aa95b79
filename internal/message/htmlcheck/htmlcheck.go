// Package htmlcheck says which mail clients lack the HTML and CSS that a message uses. It is advice, and gives no findings.
//
// The data is that of Can I email; see caniemail.LICENSE.
package htmlcheck

import (
	"cmp"
	"maps"
	"slices"
)

// Report is the check of one HTML body. Its lists are never nil.
type Report struct {
	// Date is the day of the data, as 2006-01-02.
	Date   string `json:"data_date"`
	Credit string `json:"credit"`
	// Features are those in use that the newest version of some client lacks in whole or in part, the most used first.
	Features []Feature `json:"features"`
	// Clients has every client, by name.
	Clients []Client `json:"clients"`

	// uses counts the places of every feature in use, by its slug.
	uses     map[string]int
	elements int
}

// Feature is one thing that HTML or CSS can do.
type Feature struct {
	Slug  string `json:"slug"`
	Title string `json:"title"`
	URL   string `json:"url"`
	// Found is the number of elements and style rules that use it.
	Found int `json:"found"`
}

// Client is the newest tested version of a mail client on one platform.
type Client struct {
	// Name is such as "Outlook Windows", whose Family is "outlook" and whose Platform is "windows".
	Name     string `json:"name"`
	Family   string `json:"family"`
	Platform string `json:"platform"`
	// Unsupported and Partial are slugs, in the order of [Report.Features].
	Unsupported []string `json:"unsupported"`
	Partial     []string `json:"partial"`
}

// Check reads an HTML body. It requests nothing.
func Check(html string) Report {
	d := data()
	r := Report{Date: d.Date, Credit: Credit, Features: []Feature{}}
	r.uses, r.elements = detect(html)
	for _, c := range d.Clients {
		r.Clients = append(r.Clients, Client{c.name(), c.Family, c.Platform, []string{}, []string{}})
	}
	for _, f := range r.used() {
		lacking := false
		for i := range r.Clients {
			results, c := f.results(i), &r.Clients[i]
			if len(results) == 0 {
				continue
			}
			switch results[len(results)-1].support {
			case unsupported:
				c.Unsupported, lacking = append(c.Unsupported, f.Slug), true
			case partial:
				c.Partial, lacking = append(c.Partial, f.Slug), true
			}
		}
		if lacking {
			r.Features = append(r.Features, Feature{f.Slug, f.Title, f.URL, r.uses[f.Slug]})
		}
	}
	slices.SortFunc(r.Clients, func(a, b Client) int { return cmp.Compare(a.Name, b.Name) })
	return r
}

// used returns the features in use, the most used first.
func (r Report) used() []*feature {
	var features []*feature
	for _, slug := range slices.SortedFunc(maps.Keys(r.uses), func(a, b string) int {
		return cmp.Or(r.uses[b]-r.uses[a], cmp.Compare(a, b))
	}) {
		features = append(features, data().bySlug[slug])
	}
	return features
}
