package graph

import (
	"context"
	"time"
)

// Poll calls done until it says so, fails, or ctx ends. It asks often at first,
// so that quick things feel quick, and then every few seconds.
func Poll(ctx context.Context, done func(context.Context) (bool, error)) error {
	const first, longest = 100 * time.Millisecond, 3 * time.Second
	for pause := first; ; pause = min(pause*5/4, longest) {
		if finished, err := done(ctx); finished || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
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
