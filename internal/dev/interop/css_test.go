//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sentproof/sentproof/internal/dev/testkit"
)

// showsScript writes each page into a frame, and takes a word for shown if the middle of it can be pointed at.
const showsScript = `
const shown = PAGES.map(page => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.style = "width:1024px;height:768px;border:0";
  const doc = frame.contentDocument;
  doc.write("<!doctype html>" + page + "<div style=margin-top:99px>end</div>");
  doc.close();
  doc.getAnimations().forEach(a => a.finish());
  const words = [];
  for (const texts = doc.createTreeWalker(doc, NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
    const range = doc.createRange(), parent = texts.currentNode.parentElement;
    range.selectNode(texts.currentNode);
    const box = range.getBoundingClientRect();
    if (box.height > 0 && parent.checkVisibility({opacityProperty: true}) &&
        !/^rgba.*, 0\)$/.test(frame.contentWindow.getComputedStyle(parent).color) &&
        doc.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2).includes(parent)) {
      words.push(texts.currentNode.data);
    }
  }
  frame.remove();
  return words.join(" ");
});
document.body.innerHTML = "<pre></pre>";
document.body.firstChild.textContent = JSON.stringify(shown);`

// The pages that htmltext is tested with must say what a browser really shows.
func TestChromiumShowsWhatWeDo(t *testing.T) {
	t.Parallel()
	table, err := os.ReadFile(testkit.Path("internal", "message", "htmltext", "testdata", "pages.txt"))
	testkit.Must(t, err)
	var wants, pages, shown []string
	for line := range strings.Lines(string(table)) {
		if want, page, ok := strings.Cut(strings.TrimSpace(line), " | "); ok {
			wants, pages = append(wants, want), append(pages, page)
		}
	}
	list, err := json.Marshal(pages)
	testkit.Must(t, err)
	dir := t.TempDir()
	file := filepath.Join(dir, "pages.html")
	testkit.Must(t, os.WriteFile(file, []byte("<!doctype html><body><script>"+strings.Replace(showsScript, "PAGES", string(list), 1)+"</script>"), 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir="+filepath.Join(dir, "profile"), "--dump-dom", "file://"+file).Output()
	testkit.Must(t, err)
	result := regexp.MustCompile(`<pre>(\[.*\])</pre>`).FindSubmatch(dom)
	if result == nil {
		t.Fatalf("the script gave no result:\n%s", dom)
	}
	testkit.Must(t, json.Unmarshal([]byte(html.UnescapeString(string(result[1]))), &shown))
	for i, page := range pages {
		testkit.Equal(t, page, shown[i], wants[i])
	}
}
