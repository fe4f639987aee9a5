package access

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
)

// limited is a provider with a token bucket.
type limited struct {
	bucket  *rate.Limiter
	mu      sync.Mutex
	refused int
}

func (l *limited) Do(req *http.Request) (*http.Response, error) {
	reply, takes := httptest.NewRecorder(), time.Second
	if !l.bucket.Allow() {
		l.mu.Lock()
		l.refused++
		l.mu.Unlock()
		reply.Header().Set("Retry-After", "1")
		reply.WriteHeader(http.StatusTooManyRequests)
		takes = 100 * time.Millisecond
	}
	time.Sleep(takes)
	resp := reply.Result()
	resp.Request = req
	return resp, nil
}

func sendAll(ctx context.Context, server *limited, requests int) []error {
	pipeline := runtime.NewPipeline("test", "v1", runtime.PipelineOptions{}, &policy.ClientOptions{
		Transport: server, Retry: policy.RetryOptions{MaxRetries: -1}, PerCallPolicies: []policy.Policy{&retrying{}},
	})
	faults := make([]error, requests)
	var wg sync.WaitGroup
	for i := range faults {
		wg.Go(func() {
			const url = "https://arm.invalid/providers/Microsoft.ManagedIdentity/userAssignedIdentities/x"
			req, err := runtime.NewRequest(ctx, http.MethodPut, url)
			if err == nil {
				var resp *http.Response
				if resp, err = pipeline.Do(req); err == nil {
					err = resp.Body.Close()
				}
			}
			faults[i] = err
		})
	}
	wg.Wait()
	return faults
}

// The clock here is synctest's, so the durations are exact and cost nothing.
func TestACrowdKeepsToTheLimitWithoutAStorm(t *testing.T) {
	const requests = 1000
	for _, limit := range []struct{ perSecond, burst int }{{2, 20}, {10, 200}, {25, 250}} {
		synctest.Test(t, func(t *testing.T) {
			server, start := &limited{bucket: rate.NewLimiter(rate.Limit(limit.perSecond), limit.burst)}, time.Now()
			assert.Equal(t, make([]error, requests), sendAll(t.Context(), server, requests))
			floor := float64(requests-limit.burst) / float64(limit.perSecond)
			assert.Less(t, time.Since(start).Seconds(), 1.05*floor+5, "%+v", limit)
			assert.Less(t, server.refused, requests/8, "%+v", limit)
		})
	}
}

func TestNothingWaitsBeforeAzureSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		sendAll(t.Context(), &limited{bucket: rate.NewLimiter(2, 20)}, 20)
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func TestAQueuedRequestEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start := time.Now()
		for _, err := range sendAll(ctx, &limited{bucket: rate.NewLimiter(0, 0)}, 100) {
			if err != nil {
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
		}
		assert.Less(t, time.Since(start), 6*time.Second)
	})
}
