package hazard

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sentproof/sentproof/harness/record"
	"github.com/sentproof/sentproof/inbox"
	"github.com/sentproof/sentproof/internal/text/mask"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/verdict/steps"
)

// maxRowName is how much of a step's name a place has.
const maxRowName = 48

// plan knows the places of a clean run. A step that acts, with the steps up to the next that does, is a block.
type plan struct {
	Test
	clean Outcome
	// deliveries are in the order of the steps that claim them.
	deliveries []*delivery
	// later is how far the clock moves at the end of a trial.
	later time.Duration
}

// delivery is one recipient of one message of the clean run.
type delivery struct {
	message *inbox.Message
	// to is the address, and name is how the test calls it.
	to, name string
	step     int
	// earlier counts the messages that this recipient got before it, and earlierOfAll those that anyone got.
	earlier, earlierOfAll int
	// leads says that it is the first of its message's deliveries, and stands for all of them.
	leads bool
}

func (d *delivery) String() string {
	if d.earlier > 0 {
		return fmt.Sprintf("mail no. %d to %s", d.earlier+1, d.name)
	}
	return "mail to " + d.name
}

func (d *delivery) alone() bool { return len(d.message.Recipients()) == 1 }

func newPlan(test Test, clean Outcome) *plan {
	p := &plan{Test: test, clean: clean}
	messages := slices.SortedStableFunc(slices.Values(clean.Record.Messages), func(a, b inbox.Message) int { return a.Received.Compare(b.Received) })
	all, got := map[record.Delivery]*delivery{}, map[string]int{}
	for i := range messages {
		for _, to := range messages[i].Recipients() {
			all[record.Delivery{Message: messages[i].ID, Recipient: to}] = &delivery{
				message: &messages[i], to: to, name: clean.tidy(to), earlier: got[to], earlierOfAll: i,
			}
			got[to]++
		}
	}
	led := map[string]bool{}
	for i, step := range p.Steps {
		for _, claim := range clean.Record.Steps[i].Claims {
			if d := all[claim]; d != nil && step.Kind == record.StepMail {
				d.step, d.leads, led[claim.Message] = i, !led[claim.Message], true
				p.deliveries = append(p.deliveries, d)
			}
		}
	}
	return p
}

var loopbackOrigin = regexp.MustCompile(`https?://(127\.0\.0\.1|localhost|\[::1\]):\d+`)

// tidy takes out of a text what differs from run to run: it calls addresses by their names, and leaves out local ports.
func (o Outcome) tidy(text string) string {
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		if short, ok := strings.CutPrefix(name, "address."); ok {
			text = strings.NewReplacer(o.Values[name], short, strings.ToLower(o.Values[name]), short).Replace(text)
		}
	}
	if trace := o.Record.TraceID; trace != "" {
		text = strings.ReplaceAll(text, trace, "TRACE")
	}
	return mask.Text(loopbackOrigin.ReplaceAllString(text, ""))
}

func (p *plan) acts(i int) bool { return steps.Of(p.Steps[i].Kind).Acts }

// blockOf returns the last step up to i that acts, or -1.
func (p *plan) blockOf(i int) int {
	for i >= 0 && !p.acts(i) {
		i--
	}
	return i
}

// endOf returns the last step of a block.
func (p *plan) endOf(block int) int {
	for block+1 < len(p.Steps) && !p.acts(block+1) {
		block++
	}
	return block
}

// afterMail returns the last mail step of a block, or else its first step.
func (p *plan) afterMail(block int) int {
	i := p.endOf(block)
	for i > block && p.Steps[i].Kind != record.StepMail {
		i--
	}
	return i
}

func (p *plan) claimedBy(step int) []*delivery {
	first, _ := slices.BinarySearchFunc(p.deliveries, step, func(d *delivery, step int) int { return cmp.Compare(d.step, step) })
	last := first
	for last < len(p.deliveries) && p.deliveries[last].step == step {
		last++
	}
	return p.deliveries[first:last]
}

// sentInside says that the application sent the mail before it answered the step that asked for it.
func (p *plan) sentInside(d *delivery) bool {
	block := p.blockOf(d.step)
	return block < 0 || d.message.Received.Before(p.clean.Record.Steps[block].Ended)
}

func (p *plan) rowOf(step int) string {
	if claims := p.claimedBy(step); len(claims) > 0 {
		return claims[len(claims)-1].row()
	}
	return fmt.Sprintf("step %d, %s", step+1, wording.Excerpt(p.clean.tidy(p.clean.Record.Steps[step].Name), maxRowName))
}

func (d *delivery) row() string { return fmt.Sprintf("step %d, %s", d.step+1, d) }
