package azure

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/storage/armstorage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/platform/issuer"
)

// lateHost is a blob endpoint whose name resolves only from a certain time on.
type lateHost struct{ from time.Time }

func (h lateHost) RoundTrip(req *http.Request) (*http.Response, error) {
	if time.Now().Before(h.from) {
		return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", Name: req.URL.Host, IsNotFound: true}}
	}
	reply := httptest.NewRecorder()
	reply.WriteHeader(map[string]int{http.MethodGet: http.StatusNotFound, http.MethodPut: http.StatusCreated}[req.Method])
	resp := reply.Result()
	resp.Request = req
	return resp, nil
}

// issuerIn is the issuer of a cluster whose account has the given age. The key is known, so only blobs are asked for.
func issuerIn(t *testing.T, age time.Duration, host lateHost) issuer.Issuer {
	c := &Cloud{Account: Connect(settings.New(t.TempDir()), host)}
	_, err := c.accountKeys.Get("account", func() (*blob.SharedKeyCredential, error) {
		return blob.NewSharedKeyCredential("account", "a2V5")
	})
	require.NoError(t, err)
	return c.newStore("account", "demo", "").blobs(&armstorage.Account{Properties: &armstorage.AccountProperties{
		CreationTime:     new(time.Now().Add(-age)),
		PrimaryEndpoints: &armstorage.Endpoints{Blob: new("https://a.blob.invalid/")},
	}}).issuer()
}

// The clock here is synctest's, so the waits cost nothing.
func TestOnlyANewAccountsHostNameIsWaitedFor(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // No az, so nothing can sign in.
	for name, c := range map[string]struct {
		age, resolvesIn time.Duration
		works           bool
	}{
		"new":            {0, 3 * time.Minute, true},
		"resumed":        {5 * time.Minute, 3 * time.Minute, true},
		"never resolves": {0, time.Hour, false},
		"old":            {time.Hour, time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, readErr := issuerIn(t, c.age, lateHost{time.Now().Add(c.resolvesIn)}).Read(t.Context())
				putErr := issuerIn(t, c.age, lateHost{time.Now().Add(c.resolvesIn)}).Put(t.Context(), issuer.KeySetPath, nil, "")
				for _, err := range []error{readErr, putErr} {
					if c.works {
						require.NoError(t, err)
					} else {
						require.ErrorContains(t, err, "no such host")
					}
				}
			})
		})
	}
}
