package web

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"hcpkit/tools/internal/engine/runlog"
	"hcpkit/tools/internal/engine/wait"
)

var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// Retrying repeats requests that fail in passing. A write may thus take effect
// twice, so callers accept "already exists" and "not found". A server that has
// never answered is given up at once, so that a wrong address is reported in seconds.
// Each attempt goes into the run's log.
func Retrying(next http.RoundTripper) http.RoundTripper { return &retrying{next: Bounded(next)} }

type retrying struct {
	next     http.RoundTripper
	answered atomic.Bool
}

func (r *retrying) RoundTrip(req *http.Request) (*http.Response, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		sent := time.Now()
		resp, err := r.next.RoundTrip(req)
		exchange := runlog.Exchange{Request: req, Sent: sent, Response: resp, Err: err}
		runlog.Record(runlog.WithRetry(req.Context(), attempt-1), exchange)
		if err == nil {
			r.answered.Store(true)
		}
		passing := err == nil && slices.Contains(passingStatuses, resp.StatusCode) ||
			err != nil && (r.answered.Load() || !Unreachable(err))
		repeatable := req.Body == nil || req.Body == http.NoBody || req.GetBody != nil
		if !passing || !repeatable || attempt == attempts || req.Context().Err() != nil {
			return resp, err
		}
		pause := Backoff(attempt)
		if resp != nil {
			if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
				pause = max(pause, time.Duration(seconds)*time.Second)
			}
			_ = resp.Body.Close() // The reply is being discarded.
		}
		if err := wait.Sleep(req.Context(), pause); err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		if req.GetBody != nil {
			req.Body, err = req.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

// Backoff is the pause after a failed attempt, counted from 1: doubling from
// a tenth of a second up to five, with jitter so that parallel steps spread out.
func Backoff(attempt int) time.Duration {
	pause := min(50*time.Millisecond<<min(attempt, 10), 5*time.Second)
	return pause/2 + rand.N(pause/2)
}
