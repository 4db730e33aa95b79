package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

func TestTagsAreThoseOfTheWholeStore(t *testing.T) {
	inBothStores(t, func(t *testing.T, f fixture) {
		counts := func() string { return fmt.Sprint(get[info](f, "/api/v1/info").Tags) }
		f.want(200, `"Tags":{}`, "GET /api/v1/info", "")
		f.send("ana+promo@example.test", "first", "X-Tags: a/b, bills, Zoo")
		f.send("bo@example.test", "second", "X-Tags: bills")
		f.send("cy@example.test", "third")
		page := get[listing](f, "/api/v1/messages?limit=1")
		testkit.Equal(t, "beside a page", page.Tags, []string{"a/b", "bills", "promo", "Zoo"})
		testkit.Equal(t, "listed", get[[]string](f, "/api/v1/tags"), page.Tags)

		f.want(200, "ok", "PUT /api/v1/tags", `{"Tags": ["for nobody"]}`)
		f.want(200, "ok", "PUT /api/v1/tags", `{"IDs": ["`+page.Messages[0].ID+`"], "Tags": [" by  hand "]}`)
		testkit.Equal(t, "set", counts(), "map[Zoo:1 a/b:1 bills:2 by hand:1 promo:1]")
		f.want(200, "ok", "PUT /api/v1/tags/BILLS", `{"Name": "promo"}`)
		f.want(200, "ok", "DELETE /api/v1/tags/a%2Fb", "")
		testkit.Equal(t, "found", get[listing](f, searchFor("tag:promo")).subjects(), "second first")

		f.want(400, `no message has the tag "bills"`, "DELETE /api/v1/tags/bills", "")
		f.want(400, "no message has", "DELETE /api/v1/tags/%20", "")
		f.want(400, "new name", "PUT /api/v1/tags/promo", `{"Name": " "}`)
		f.want(400, "255 bytes", "PUT /api/v1/tags/promo", `{"Name": "`+strings.Repeat("x", 256)+`"}`)
		testkit.Equal(t, "at the end", counts(), "map[Zoo:1 by hand:1 promo:2]")
	})
}
