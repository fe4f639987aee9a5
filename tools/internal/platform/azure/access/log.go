package access

import (
	"net/http"
	"time"

	"hcpkit/tools/internal/engine/runlog"
)

// logged lies beneath the SDK, where it also sees the requests that the SDK adds: sign-ins, polls and pages.
type logged struct{ next http.RoundTripper }

func (l logged) RoundTrip(req *http.Request) (*http.Response, error) {
	sent := time.Now()
	resp, err := l.next.RoundTrip(req)
	exchange := runlog.Exchange{Request: req, Sent: sent, Response: resp, Err: err}
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		exchange.Code = readError(resp).Code
	}
	runlog.Record(req.Context(), exchange)
	return resp, err
}
