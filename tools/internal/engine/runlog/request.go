package runlog

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"hcpkit/tools/internal/engine/fault"
)

// Exchange is one request and what came of it.
type Exchange struct {
	Request *http.Request
	Sent    time.Time
	// Response is nil where none came, and Err then says why.
	Response *http.Response
	Err      error
	// Code is the cloud's name for a refusal, such as AuthorizationFailed.
	Code string
	// RequestID is needed only where no header has it.
	RequestID string
	// Operation names the call where the URL does not, as on AWS.
	Operation string
}

// requestIDHeaders are those of Azure, Microsoft Graph, AWS, S3, Kubernetes and registries.
var requestIDHeaders = []string{
	"X-Ms-Request-Id", "Request-Id", "X-Amzn-Requestid", "X-Amz-Request-Id", "Audit-Id", "X-Request-Id",
}

// RequestID is what a service's support, or its audit log, knows a request by. It may be empty.
func RequestID(resp *http.Response) string {
	if resp == nil {
		return ""
	}
	for _, name := range requestIDHeaders {
		if id := resp.Header.Get(name); id != "" {
			return id
		}
	}
	return ""
}

// Record adds an exchange to the log of the context's run, if there is one.
func Record(ctx context.Context, e Exchange) {
	l := logOf(ctx)
	if l == nil {
		return
	}
	in, _ := ctx.Value(stepKey{}).(step)
	retry, _ := ctx.Value(retryKey{}).(int)
	var reply http.Response
	if e.Response != nil {
		reply = *e.Response
	}
	attrs := []slog.Attr{
		slog.String("step", in.name), optional("cluster", in.cluster),
		slog.String("method", e.Request.Method), slog.String("url", addressOf(e.Request)),
		optional("operation", e.Operation), slog.Int("status", reply.StatusCode), optional("code", e.Code),
		slog.String("requestID", cmp.Or(e.RequestID, RequestID(e.Response))),
		// Azure's activity log is searched by this ID.
		optional("correlationID", reply.Header.Get("X-Ms-Correlation-Request-Id")),
		slog.Int("retry", retry), seconds(time.Since(e.Sent)),
	}
	level := slog.LevelInfo
	if e.Response == nil && e.Err != nil {
		level = slog.LevelWarn
		attrs = append(attrs, slog.String("error", e.Err.Error()))
	}
	if warnings := warningsIn(reply.Header); len(warnings) > 0 {
		level = slog.LevelWarn
		attrs = append(attrs, slog.Any("warnings", warnings))
	}
	l.record(level, "request", attrs...)
}

// addressOf gives only the host of a redirect, whose very path may be a permit to download.
func addressOf(req *http.Request) string {
	if req.Response != nil {
		return req.URL.Scheme + "://" + req.URL.Host + "/" + fault.Masked
	}
	return req.URL.String()
}

// warningsIn reads headers of the form `299 - "text"`. Any other form is kept whole.
func warningsIn(header http.Header) (warnings []string) {
	for _, warning := range header.Values("Warning") {
		if words := strings.SplitN(warning, " ", 3); len(words) == 3 {
			if text, err := strconv.Unquote(words[2]); err == nil {
				warning = text
			}
		}
		warnings = append(warnings, Redact(warning))
	}
	return warnings
}
