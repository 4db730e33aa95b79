package htmlcheck

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"strings"
	"sync"
)

//go:generate python3 regenerate.py

//go:embed caniemail.json.gz
var packed []byte

// Credit says whose the data is. Show it, and [Report.Date], wherever a report is shown.
const Credit = "Can I email (caniemail.com), MIT licence"

type dataset struct {
	Date     string
	Clients  []client
	Features []feature

	bySlug map[string]*feature
}

type client struct{ Family, Platform, FamilyName, PlatformName string }

func (c client) name() string {
	if strings.HasPrefix(c.PlatformName, c.FamilyName) { // Outlook.com
		return c.PlatformName
	}
	return c.FamilyName + " " + c.PlatformName
}

type feature struct {
	Slug, Title, Description, URL, Category, Keywords string
	Tags                                              []string
	Notes                                             map[string]string
	// Tests has an entry for each client, as regenerate.py describes.
	Tests []string
}

// support is how well a client supports a feature, in Mailpit's words.
type support string

const (
	supported   support = "yes"
	partial     support = "partial"
	unsupported support = "no"
)

// result is what a test of one version of a client showed.
type result struct {
	version string
	support support
	notes   []string
}

// results returns those of one client, the newest last. Tests whose outcome is unknown are left out.
func (f *feature) results(client int) []result {
	var list []result
	for test := range strings.SplitSeq(f.Tests[client], "|") {
		version, outcome, _ := strings.Cut(test, "=")
		words := strings.Split(outcome, " #")
		switch words[0] {
		case "y":
			list = append(list, result{version, supported, words[1:]})
		case "a":
			list = append(list, result{version, partial, words[1:]})
		case "n":
			list = append(list, result{version, unsupported, words[1:]})
		}
	}
	return list
}

var data = sync.OnceValue(func() *dataset {
	d := &dataset{bySlug: map[string]*feature{}}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(text).Decode(d)
	}
	if err != nil {
		panic("htmlcheck: the embedded data is damaged: " + err.Error())
	}
	for i := range d.Features {
		d.bySlug[d.Features[i].Slug] = &d.Features[i]
	}
	return d
})
