// Package wait is the one way to wait for something. It polls, so a broken watch cannot stall it.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hcpkit/tools/internal/engine/fault"
)

// The pause between tries starts short, so that quick things feel quick, and then grows.
const firstPause, longestPause = 100 * time.Millisecond, 3 * time.Second

// Pending is what a try returns to be called again. An error that is joined to it ends the wait.
type Pending struct {
	progress string
	// atLimit is what Within returns if this was the last try.
	atLimit error
}

// ErrNotYet asks for another try, and leaves the step's progress text as it is.
var ErrNotYet = &Pending{atLimit: errors.New("it did not happen in time")}

// NotYet asks for another try, and shows the text as the running step's progress.
func NotYet(format string, args ...any) *Pending {
	text := fmt.Sprintf(format, args...)
	return &Pending{progress: text, atLimit: errors.New(text)}
}

// Else sets the error with which Within ends if its limit has passed.
func (p *Pending) Else(err error) error { return &Pending{progress: p.progress, atLimit: err} }

func (p *Pending) Error() string { return fmt.Sprint(p.atLimit) }

func onlyPending(err error) (*Pending, bool) {
	pending, found := errors.AsType[*Pending](err)
	return pending, found && len(fault.Split(err)) == 1
}

// Until calls try until it returns anything but a Pending, or ctx ends.
func Until(ctx context.Context, try func() error) error {
	for pause := firstPause; ; pause = min(pause*5/4, longestPause) {
		err := try()
		pending, again := onlyPending(err)
		if !again {
			return err
		}
		if pending.progress != "" {
			Progress(ctx, "%s", pending.progress)
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Within is Until with a limit of its own. It never cuts a try short, so its error is that of a whole try.
func Within(ctx context.Context, limit time.Duration, try func() error) error {
	deadline := time.Now().Add(limit)
	return Until(ctx, func() error {
		err := try()
		if pending, again := onlyPending(err); again && !time.Now().Before(deadline) {
			return pending.atLimit
		}
		return err
	})
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

type progressKey struct{}

// WithProgress returns a context whose progress texts go to show.
func WithProgress(ctx context.Context, show func(text string)) context.Context {
	return context.WithValue(ctx, progressKey{}, show)
}

// Progress says what the running step is waiting for. The last such text also explains a timeout.
func Progress(ctx context.Context, format string, args ...any) {
	if show, ok := ctx.Value(progressKey{}).(func(string)); ok {
		show(fmt.Sprintf(format, args...))
	}
}
