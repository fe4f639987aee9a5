package runlog

import (
	"context"
	"sync/atomic"
)

type (
	logKey   struct{}
	stepKey  struct{}
	retryKey struct{}
)

type step struct{ name, cluster string }

var fallback atomic.Pointer[Log]

// SetFallback names the log of requests that libraries send without their caller's
// context, as Kubernetes discovery does. It is for a process that holds one run.
func SetFallback(l *Log) { fallback.Store(l) }

// With sends the requests made under the context to l.
func With(ctx context.Context, l *Log) context.Context { return context.WithValue(ctx, logKey{}, l) }

func logOf(ctx context.Context) *Log {
	if l, ok := ctx.Value(logKey{}).(*Log); ok {
		return l
	}
	return fallback.Load()
}

// InStep names the step or check on whose behalf requests are sent. cluster is empty for a shared one.
func InStep(ctx context.Context, name, cluster string) context.Context {
	return context.WithValue(ctx, stepKey{}, step{name, cluster})
}

// WithRetry says how often a request has been sent before.
func WithRetry(ctx context.Context, retry int) context.Context {
	return context.WithValue(ctx, retryKey{}, retry)
}
