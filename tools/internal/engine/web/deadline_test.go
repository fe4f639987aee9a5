package web

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// stalling sends a reply's header, and never its body.
type stalling struct{}

func (stalling) RoundTrip(req *http.Request) (*http.Response, error) {
	body, server := io.Pipe()
	context.AfterFunc(req.Context(), func() { server.CloseWithError(req.Context().Err()) })
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestAReplyThatStallsHalfWayEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/", nil)
		require.NoError(t, err)
		resp, err := Bounded(stalling{}).RoundTrip(req)
		require.NoError(t, err)
		defer resp.Body.Close()
		_, err = io.ReadAll(resp.Body)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
