//go:build interop

package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/ledongthuc/pdf"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/dev/testkit"
	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/verdict/judge"
)

// writeLargeReport writes runs of which every tenth has a duplicate, and every tenth a failed check.
func writeLargeReport(t *testing.T, runs int) string {
	const to = "ana@example.test"
	suite, now := new(report.Suite), time.Now()
	for i := range runs {
		body := fmt.Sprintf(`<p>Order %d. Password: <b>Xk3#pq&amp;9Lm</b><script>top.document.title="taken"</script>`, i)
		rec := &record.Record{
			Name: fmt.Sprint("scenario ", i%3), TraceID: fmt.Sprintf("%08dtrace", i), Started: now, Closed: now, End: record.EndDrained,
			Messages: []inbox.Message{{ID: "1", Received: now, Raw: []byte(testkit.Letter(to, "Hi <img src=x>", body))}},
			Steps:    []record.Step{{Kind: record.StepMail, Claims: []record.Delivery{{Message: "1", Recipient: to}}, Checks: []record.Check{{Status: record.Pass}}}},
		}
		switch i % 10 {
		case 0:
			rec.Messages = append(rec.Messages, inbox.Message{ID: "2", Received: now.Add(time.Second), Raw: rec.Messages[0].Raw})
		case 1:
			check := record.Check{Status: record.Fail, Got: "no", Next: fmt.Sprintf("mend%dend", i)}
			rec.Steps = append(rec.Steps, record.Step{Kind: record.StepCheck, Checks: []record.Check{check}})
		}
		planned := report.Planned{Scenario: rec.Name, Repeat: i/3 + 1}
		suite.Plan, suite.Runs = append(suite.Plan, planned), append(suite.Runs, report.Run{Planned: planned, Record: rec, Verdict: judge.Judge(rec)})
	}
	dir := t.TempDir()
	testkit.Must(t, suite.Write(dir))
	return "file://" + filepath.Join(dir, report.PageFile)
}

type reportTab struct {
	t   *testing.T
	ctx context.Context
}

func (tab reportTab) holds(script string) {
	tab.t.Helper()
	eventually(tab.t, func() bool {
		done, _ := chromedp.Run(tab.ctx, chromedp.Evaluate[bool]("!!("+script+")")) // it fails between pages
		return done
	})
}

func (tab reportTab) click(selector string) {
	tab.t.Helper()
	tab.holds(`(e => e && (e.click(), true))(document.querySelector('` + selector + `'))`)
}

func (tab reportTab) choose(name, value string) {
	tab.t.Helper()
	tab.holds(fmt.Sprintf(`(e => (e.value = %q, e.dispatchEvent(new Event("input", {bubbles: true}))))(tools.elements[%q])`, value, name))
}

func (tab reportTab) shows(runs int) {
	tab.t.Helper()
	tab.holds(fmt.Sprintf(`[...document.querySelectorAll(".result")].filter(r => r.checkVisibility()).length == %d`, runs))
}

func (tab reportTab) printed() string {
	tab.t.Helper()
	file, err := chromedp.Run(tab.ctx, chromedp.PrintToPDF())
	testkit.Must(tab.t, err)
	reader, err := pdf.NewReader(bytes.NewReader(file), int64(len(file)))
	testkit.Must(tab.t, err)
	plain, err := reader.GetPlainText()
	testkit.Must(tab.t, err)
	text, err := io.ReadAll(plain)
	testkit.Must(tab.t, err)
	return strings.Join(strings.Fields(string(text)), "")
}

func TestReportInChromium(t *testing.T) {
	t.Parallel()
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(t.Context(), flags...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	tab, large := reportTab{t, ctx}, writeLargeReport(t, 300)
	testkit.Must(t, chromedp.Do(ctx, chromedp.Navigate(large)))
	tab.shows(300)
	tab.holds(`document.querySelectorAll("*").length < 10000 && !document.querySelector("iframe")`)

	printed := tab.printed()
	for i := 1; i < 300; i += 10 {
		if !strings.Contains(printed, fmt.Sprintf("mend%dend", i)) {
			t.Errorf("the print lacks the failure of run %d", i+1)
		}
	}

	tab.click(".causes a")
	tab.shows(30)
	tab.choose("state", "")
	tab.choose("text", "SCENARIO duplicate 00000290")
	tab.shows(1)
	tab.choose("text", "")
	tab.choose("group", "scenario")
	tab.holds(`[...document.querySelectorAll(".group > h3")].map(h => h.textContent).join() == "scenario 0 (100),scenario 1 (100),scenario 2 (100)"`)
	tab.choose("state", "complete")
	tab.shows(240)

	// A link leads to a run that is packed, folded and filtered out.
	tab.holds(`location.hash = "#run-292"`)
	tab.holds(`document.querySelector("#run-292[open] .chain")?.checkVisibility() && document.querySelectorAll("iframe").length == 1`)
	tab.holds(`(f => f.sandbox.length == 0 && f.hasAttribute("sandbox") && f.srcdoc.includes("Order 291") && !f.srcdoc.includes("Xk3"))(document.querySelector("iframe"))`)
	tab.holds(`document.title != "taken" && !document.querySelector("img")`)

	downloads := t.TempDir()
	_, err := chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	testkit.Must(t, err)
	tab.click("#run-292 a[download]")
	eventually(t, func() bool {
		raw, _ := os.ReadFile(filepath.Join(downloads, "mail-1.eml"))
		return strings.Contains(inbox.Message{Raw: raw}.Decode().Visible, "Order 291. Password: ***~1")
	})

	// A small report is plain HTML, and prints its folded failures too.
	testkit.Must(t, chromedp.Do(ctx, chromedp.Navigate(writeLargeReport(t, 22)+"#mail-00000005-1")))
	tab.holds(`document.querySelector("#run-6[open] iframe") && !document.querySelector("[data-packed], #run-22[open]")`)
	testkit.Contains(t, tab.printed(), "mend1end", "mend11end", "mend21end")
}

func TestTheDemosSavedRunsAreJudgedTheSame(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mustRun(t, nil, binary(t), "demo", "--report", dir)
	text, err := os.ReadFile(filepath.Join(dir, "report.json"))
	testkit.Must(t, err)
	var first, again report.Document
	testkit.Must(t, json.Unmarshal(text, &first))
	stdout, _, _ := runProgram(t, nil, binary(t), "report", dir, "--json")
	testkit.Must(t, json.Unmarshal([]byte(stdout), &again))
	testkit.Equal(t, "runs", len(again.Runs), len(first.Runs))
	for i, run := range first.Runs {
		testkit.Equal(t, run.Scenario, again.Runs[i].Verdict, run.Verdict)
	}
}
