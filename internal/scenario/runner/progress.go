package runner

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sentproof/sentproof/internal/report"
	"github.com/sentproof/sentproof/internal/text/term"
)

// Progress prints a line for each run as it ends, and on a terminal those that are under way.
type Progress struct {
	Out io.Writer

	mu          sync.Mutex
	done, total int
	repeated    bool
	running     []report.Planned
}

func (p *Progress) begin(plan *Plan) {
	for _, planned := range plan.Plan {
		p.repeated = p.repeated || planned.Repeat > 1
		if planned.Shard == plan.Shard.Index {
			p.total++
		}
	}
}

func (p *Progress) started(planned report.Planned) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, planned)
	p.showRunning()
}

func (p *Progress) ended(run report.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.running, run.Planned)
	p.running, p.done = slices.Delete(p.running, at, at+1), p.done+1
	term.Status(p.Out, "")
	run.WriteLine(p.Out, p.repeated)
	p.showRunning()
}

func (p *Progress) showRunning() {
	var names []string
	for _, planned := range p.running {
		names = append(names, planned.Scenario)
	}
	if names != nil {
		term.Status(p.Out, fmt.Sprintf("%d of %d done; running %s", p.done, p.total, strings.Join(names, ", ")))
	}
}
