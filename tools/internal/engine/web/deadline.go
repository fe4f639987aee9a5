package web

import (
	"context"
	"io"
	"net/http"
	"time"
)

// LongestExchange is ample for the largest reply that hcpkit reads, an image's layer or a list of machine sizes.
const LongestExchange = 5 * time.Minute

// Bounded gives each request a deadline that lasts until its reply has been read.
// A transport's own timeouts end with the reply's header.
func Bounded(next http.RoundTripper) http.RoundTripper { return bounded{next} }

type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), LongestExchange)
	resp, err := b.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Body = cancelling{resp.Body, cancel}
	return resp, nil
}

type cancelling struct {
	io.ReadCloser
	cancel func()
}

func (c cancelling) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
