package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sentproof/sentproof/harness"
	"github.com/sentproof/sentproof/internal/scenario"
	"github.com/sentproof/sentproof/internal/text/wording"
	"github.com/sentproof/sentproof/internal/transport/process"
)

const (
	// programTime is how long a program may take to end, unless its step says.
	programTime = time.Minute
	// maxOutput is how much of a program's output can be a value.
	maxOutput = 16 << 20
)

var errInterrupted = errors.New("the run was interrupted")

// exit is how a program ended.
type exit struct {
	group  *process.Group
	stdout capped
	tail   process.Tail
	// err says that it did not end as it should, and wrongExit that this is certain.
	err       error
	wrongExit bool
}

// capped keeps output up to the limit, and takes the rest without keeping it.
type capped struct {
	mu   sync.Mutex
	data []byte
}

func (c *capped) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.data) <= maxOutput {
		c.data = append(c.data, p...)
	}
	return len(p), nil
}

func (c *capped) bytes() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.data) > maxOutput {
		return nil, fmt.Errorf("its output is past the limit of %d MiB", maxOutput>>20)
	}
	return slices.Clip(c.data), nil
}

func (s *Session) execute(ctx context.Context, r *scenario.Run, stdout, stderr io.Writer) *exit {
	o, within := &exit{}, cmp.Or(r.Within, programTime)
	if ctx.Err() != nil {
		o.err = errInterrupted
		return o
	}
	command := r.Command(r.Args)
	if command.Env, o.err = s.run.Control().Env(); o.err != nil {
		return o
	}
	maps.Copy(command.Env, r.Env)
	command.LeaveDaemons = true // such as a build tool's, which is not the application
	o.group, o.err = process.Start(command, io.MultiWriter(&o.stdout, &o.tail, stdout), io.MultiWriter(&o.tail, stderr))
	if o.err != nil {
		return o
	}
	select {
	case <-o.group.Exited():
		o.group.Drain()
		status := o.group.Status()
		if o.wrongExit = r.Exit != "any" && strconv.Itoa(status.ExitCode()) != cmp.Or(r.Exit, "0"); o.wrongExit {
			o.err = fmt.Errorf("%s ended with %s", r.Args[0], status)
		}
		return o
	case <-time.After(within):
		o.err = fmt.Errorf("%s had not ended after %s, and was stopped", r.Args[0], wording.Duration(within))
	case <-ctx.Done():
		o.err = fmt.Errorf("%s was stopped before it had ended", r.Args[0])
	}
	o.group.Stop()
	return o
}

// trigger runs a program whose output is evidence.
func (s *Session) trigger(ctx context.Context, r *scenario.Run) *exit {
	o := s.execute(ctx, r, s.run.Evidence(), s.run.Evidence())
	if o.group != nil && o.group.Alive() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.groups = append(s.groups, o.group)
	}
	return o
}

func (s *Session) probeProgram(r *scenario.Run) harness.Probe {
	return func(ctx context.Context) (json.RawMessage, error) {
		o := s.execute(ctx, r, io.Discard, io.Discard)
		if o.group != nil {
			o.group.Stop()
		}
		if o.err != nil {
			lines := strings.Split(o.tail.String(), "\n")
			return nil, fmt.Errorf("%w: %s", o.err, cmp.Or(lines[len(lines)-1], "no output"))
		}
		stdout, err := o.stdout.bytes()
		return asJSON(stdout), err
	}
}
