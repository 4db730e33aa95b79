package webui

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sentproof/sentproof/internal/serve/search"
)

// place is a page of a search. Links keep it, so that the list stays as it was.
type place struct {
	Query string
	Page  int
}

func placeOf(r *http.Request) place {
	page, _ := strconv.ParseInt(r.FormValue("page"), 10, 24) // anything else is the first page
	return place{r.FormValue("q"), max(int(page), 1)}
}

// Link returns a path with the place, and with further parameters given as names and values.
func (at place) Link(path string, more ...string) string {
	params := url.Values{}
	if at.Query != "" {
		params.Set("q", at.Query)
	}
	if at.Page > 1 {
		params.Set("page", strconv.Itoa(at.Page))
	}
	for i := 0; i+1 < len(more); i += 2 {
		params.Set(more[i], more[i+1])
	}
	if len(params) == 0 {
		return path
	}
	return path + "?" + params.Encode()
}

func messagePath(id string) string { return "/message/" + url.PathEscape(id) }

// searchPath is the page of the mail that has one value of a filter.
func searchPath(filter, value string) string {
	if strings.ContainsAny(value, `" `) {
		value = `"` + strings.ReplaceAll(value, `"`, `\"`) + `"`
	}
	return place{Query: filter + ":" + value}.Link("/")
}

func (at place) parse() (search.Query, error) {
	query, err := search.Parse(at.Query, time.Local)
	if err != nil {
		return query, refusal{http.StatusBadRequest, err.Error()}
	}
	return query, nil
}
