package access

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"hcpkit/tools/internal/engine/runlog"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/engine/web"
)

// passingAttempts bounds retries of server errors and broken connections: about half a minute.
const passingAttempts = 12

// retrying replaces the SDK's retries, which know only status codes and give up
// on a long Retry-After. Policy, locks and missing rights are never retried.
type retrying struct {
	// answered holds the hosts that have replied. One that never has is given up at once.
	answered sync.Map
	// resume holds, for reads, writes and deletes, when the subscription's limit lets requests through again.
	resume [3]atomic.Int64
	lanes  sync.Map
	recent recentWrites
}

func (r *retrying) Do(req *policy.Request) (*http.Response, error) {
	raw, start := req.Raw(), time.Now()
	ctx, resume := raw.Context(), &r.resume[bucket(raw.Method)]
	known, _ := r.lanes.LoadOrStore(laneOf(raw), &lane{})
	queue, refused := known.(*lane), false
	r.recent.forget(raw)
	for attempt, failures := 1, 0; ; attempt++ {
		if wait := time.Until(time.Unix(0, resume.Load())); wait > 0 {
			if err := wait.Sleep(ctx, wait); err != nil {
				return nil, err
			}
		}
		if err := req.RewindBody(); err != nil {
			return nil, err
		}
		turn, err := queue.enter(ctx)
		if err != nil {
			return nil, err
		}
		resp, err := req.Clone(runlog.WithRetry(ctx, attempt-1)).Next()
		throttled := throttledFor(resp)
		if queue.leave(turn, throttled, refused); throttled > 0 && !refused {
			refused = true
			defer queue.through()
		}
		pause, again := web.Backoff(attempt), false
		if err != nil {
			_, answered := r.answered.Load(raw.URL.Host)
			var final signInError
			failures++
			again = failures < passingAttempts && !errors.As(err, &final) && (answered || !web.Unreachable(err))
		} else if r.answered.Store(raw.URL.Host, true); resp.StatusCode < http.StatusBadRequest {
			r.recent.note(raw)
		} else {
			refusal := readError(resp)
			code, asked := refusal.Code, retryAfter(resp)
			switch {
			case resp.StatusCode == http.StatusTooManyRequests:
				again = true
				if asked > 0 {
					pause = asked + web.Backoff(1)
				}
				if code == "SubscriptionRequestsThrottled" {
					resume.Store(time.Now().Add(asked).UnixNano())
				}
			case resp.StatusCode == http.StatusRequestTimeout || resp.StatusCode >= http.StatusInternalServerError || code == "ExpiredAuthenticationToken":
				failures++
				again, pause = failures < passingAttempts, max(pause, asked)
			default:
				again, pause = time.Since(start) < r.recent.patience(raw, resp.StatusCode, refusal), max(pause, asked)
			}
			if again && time.Since(start)+pause > 10*time.Second {
				wait.Progress(ctx, "Azure asks to wait (%s)", cmp.Or(code, resp.Status))
			}
		}
		if !again || ctx.Err() != nil {
			return resp, err
		}
		runtime.Drain(resp)
		if err := wait.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// Azure limits these three buckets of requests apart.
const (
	reads = iota
	writes
	deletes
)

func bucket(method string) int {
	switch method {
	case http.MethodGet, http.MethodHead:
		return reads
	case http.MethodDelete:
		return deletes
	}
	return writes
}

func retryAfter(resp *http.Response) time.Duration {
	for _, header := range []string{"retry-after-ms", "x-ms-retry-after-ms"} {
		if ms, err := strconv.Atoi(resp.Header.Get(header)); err == nil {
			return time.Duration(ms) * time.Millisecond
		}
	}
	text := resp.Header.Get("Retry-After")
	if seconds, err := strconv.Atoi(text); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return time.Until(at)
	}
	return 0
}

// finalFailure matches the codes of a failed operation that would only fail again.
var finalFailure = regexp.MustCompile(`Policy|Lock|Authorization|Quota|Limit|InUse|Invalid|BadRequest|NotFound|NotAllowed|Blocked|Taken`)

// passes reports the code of a failed operation that may succeed if it is started again.
func passes(code string) bool { return writePatience[code] > 0 || !finalFailure.MatchString(code) }

// Complete starts a long-running operation and waits for its result. One that
// is accepted and then fails in passing is started again.
func Complete[T any](ctx context.Context, begin func() (*runtime.Poller[T], error)) (result T, err error) {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		poller, err := begin()
		if err != nil {
			return result, err
		}
		result, err = poller.PollUntilDone(ctx, &runtime.PollUntilDoneOptions{Frequency: time.Second})
		var failed *azcore.ResponseError
		if !errors.As(err, &failed) || !passes(failed.ErrorCode) || attempt == attempts {
			return result, err
		}
		if err := wait.Sleep(ctx, web.Backoff(attempt)); err != nil {
			return result, err
		}
	}
}

// All reads every page of a list.
func All[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []Item) ([]Item, error) {
	var all []Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}
