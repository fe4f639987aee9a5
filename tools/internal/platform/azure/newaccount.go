package azure

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/platform/azure/access"
)

// A new storage account can take this long to reach DNS and the Blob service.
const newAccountPatience = 10 * time.Minute

// isNew goes by Azure's own record too, so that a run which resumes another is as patient.
func (s *storageAccount) isNew() bool {
	if made := s.made.Load(); made != nil {
		return time.Since(*made) < newAccountPatience
	}
	return time.Since(value(s.properties().CreationTime)) < newAccountPatience
}

// onceKnown repeats a call to the account's blob endpoint while a new account has not arrived there.
func (s *storageAccount) onceKnown(ctx context.Context, call func() error) error {
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := call()
		var unresolved *net.DNSError
		early := errors.As(err, &unresolved) || access.NotFound(err)
		if !early || !s.isNew() {
			return true, err
		}
		wait.Progress(ctx, "waiting for the new storage account to answer at %s", s.blobEndpoint())
		return false, nil
	})
}

// patientReader carries anonymous reads of an account, whose host name may not resolve yet.
type patientReader struct {
	account *storageAccount
	next    http.RoundTripper
}

func (p patientReader) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	err = p.account.onceKnown(req.Context(), func() (err error) {
		resp, err = p.next.RoundTrip(req) //nolint:bodyclose // It is returned to the caller.
		return err
	})
	return resp, err
}
