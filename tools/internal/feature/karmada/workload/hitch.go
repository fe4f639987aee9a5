package workload

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

// hitch is a reason why the members cannot yet be said to be as the file wants them.
type hitch struct {
	subject, text string
	// fix is for a hitch whose pace has a limit.
	fix  fault.Remedy
	pace pace
	// nudge has Karmada try again. It may be nil.
	nudge func(context.Context, *kube.Client) error
}

// pace says when a hitch is nudged: after the delay, and then at intervals.
// A hitch that outlasts a nudge at the limit fails the task. With no limit, only TIMEOUT does.
type pace struct{ delay, interval, limit time.Duration }

var (
	unconfirmed = pace{}
	unanswered  = pace{delay: 10 * time.Second, interval: 10 * time.Second}
	// A refusal may pass, as when another object of the file is still on its way.
	refused  = pace{interval: time.Second, limit: 3 * time.Second}
	blocked  = pace{limit: time.Second}
	unplaced = pace{interval: 3 * time.Second, limit: 30 * time.Second}
)

// chaser follows hitches through the rounds of one wait.
type chaser struct {
	plane  *kube.Client
	now    func() time.Time
	clocks map[clockKey]*clock
}

type clockKey struct {
	subject string
	pace    pace
}

type clock struct{ seen, nudged time.Time }

func newChaser(plane *kube.Client) *chaser {
	return &chaser{plane: plane, now: time.Now, clocks: map[clockKey]*clock{}}
}

// round nudges what is due. It asks for another round until only hitches past their limit are left, and then returns those.
func (c *chaser) round(ctx context.Context, hitches []hitch) error {
	var lasting []error
	var shown *hitch
	for _, h := range hitches {
		now := c.now()
		key := clockKey{h.subject, h.pace}
		if c.clocks[key] == nil {
			c.clocks[key] = &clock{seen: now}
		}
		times := c.clocks[key]
		// The first hitch with a fix explains a timeout better than any mere wait.
		if shown == nil || shown.pace.limit == 0 && h.pace.limit > 0 {
			shown = &h
		}
		if h.pace.limit > 0 && times.nudged.Sub(times.seen) >= h.pace.limit {
			lasting = append(lasting, fault.New("%s: %s", h.subject, h.text).Fix("%s", h.fix))
			continue
		}
		if now.Sub(times.seen) < h.pace.delay || now.Sub(times.nudged) < h.pace.interval {
			continue
		}
		var err error
		if h.nudge != nil {
			err = h.nudge(ctx, c.plane)
		}
		switch {
		case err == nil:
			times.nudged = now
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err): // Those mean that Karmada has moved on meanwhile.
			return err
		}
	}
	if len(lasting) == len(hitches) {
		return errors.Join(lasting...)
	}
	return wait.NotYet("%s: %s", shown.subject, shown.text)
}
