package azurecloud

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestHook(t *testing.T) {
	r := newRig(t, Config{})
	failWrites := func(fault Fault) {
		r.SetHook(func(request Request) *Fault {
			if request.Service == ARM && request.Method != http.MethodGet && request.ClientID == r.User.ClientID {
				return &fault
			}
			return nil
		})
	}
	failWrites(Fault{Status: 503, Code: "Busy"})
	r.refuses(r.put(identityID, eastUS), 503, "Busy")
	require.Empty(t, r.Inventory().OfType(typeIdentity))

	failWrites(Fault{After: true})
	require.Error(t, r.put(identityID, eastUS))
	require.Len(t, r.Inventory().OfType(typeIdentity), 1)

	failWrites(Fault{Operation: true, Code: "Broken"})
	r.refuses(r.put(nsgID, eastUS), 200, "Broken")
	r.refuses(r.put(accountID, accountBody("")), 409, "Broken")
	r.refuses(r.destroy(groupID), 409, "Broken")
	require.Equal(t, stateFailed, r.property(nsgID, "provisioningState"))

	r.SetHook(nil)
	r.create(nsgID, eastUS)
	r.create(accountID, accountBody(""))
	require.Equal(t, stateSucceeded, r.property(accountID, "provisioningState"))
}

func TestFaultsFileAndRequestLog(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, Config{Dir: dir})
	faults := filepath.Join(dir, "faults.json")
	write := func(content string) { require.NoError(t, os.WriteFile(faults, []byte(content), 0o600)) }

	write(`[{"method":"PUT","path":"Identities/w","status":429,"code":"Slow","times":2}]`)
	r.refuses(r.put(identityID, eastUS), 429, "Slow")
	r.refuses(r.put(identityID, eastUS), 429, "Slow")
	r.create(identityID, eastUS)
	write(`[{"method":"DELETE","path":"worker$","status":0,"after":true}]`)
	require.Error(t, r.destroy(identityID))
	require.Error(t, r.destroy(identityID))
	require.Empty(t, r.Inventory().OfType(typeIdentity))
	write(`[{"staus":500}]`)
	r.answers(r.arm("GET", groupID, ""), 400, "faults.json")
	require.NoError(t, os.Remove(faults))
	r.answers(r.arm("GET", groupID, ""), 200, "Main")

	var logged []string
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "requests.jsonl"))))) {
		entry := decoded[struct {
			Time         time.Time
			Method, Path string
			Status       int
		}](t, exchange{body: line})
		require.NotZero(t, entry.Time)
		logged = append(logged, fmt.Sprint(entry.Method, " ", lastSegment(entry.Path), " ", entry.Status))
	}
	want := []string{
		"PUT Main 201",
		"PUT worker 429", "PUT worker 429", "PUT worker 201",
		"GET worker 200",
		"DELETE worker 0", "DELETE worker 0",
		"GET Main 400", "GET Main 200",
	}
	require.Equal(t, want, logged)
}

func TestControl(t *testing.T) {
	r := newRig(t, Config{})
	ctx, control := t.Context(), Control{ARMEndpoint: r.ARMEndpoint, Client: r.HTTPClient()}
	require.NoError(t, control.Tune(ctx, func(k *Knobs) { k.Quota["cores"], k.ReplicationLag = 4, time.Second }))
	require.Equal(t, Knobs{Quota: map[string]int64{"cores": 4}, ReplicationLag: time.Second}, r.Knobs())
	require.ErrorContains(t, control.Tune(ctx, func(k *Knobs) { k.Quota["coers"] = 4 }), "unknown quota")
	reader := must(control.AddPrincipal(ctx, Role{Name: "reader", Actions: []string{"*/read"}}))
	r.answers(r.as(reader).arm("GET", groupID, ""), 200, "Main")
	require.Equal(t, r.Inventory(), must(control.Inventory(ctx)))
}

func TestTwoCloudsHaveComparableInventories(t *testing.T) {
	first := newRig(t, Config{})
	second := rig{Cloud: must(Start(Config{})), t: t}
	defer func() { require.NoError(t, second.Close()) }()
	second = second.as(second.User)
	second.create(groupID, eastUS)
	for _, r := range []rig{first, second} {
		r.createNetwork()
		r.create(identityID, eastUS)
		must(r.publicContainer().UploadBuffer(t.Context(), "keys", "discovery", []byte(r.BlobEndpoint), nil))
	}
	require.Equal(t, first.Inventory(), second.Inventory())
	second.create(identityID, `{"location":"eastus","tags":{"a":"b"}}`)
	require.NotEqual(t, first.Inventory(), second.Inventory())
}

func TestRateLimits(t *testing.T) {
	r := newRig(t, Config{RateLimits: true})
	last, accepted := r.arm("PUT", identityID, eastUS), 0
	require.NotEmpty(t, last.header.Get("x-ms-ratelimit-remaining-subscription-writes"))
	for ; last.status != http.StatusTooManyRequests && accepted < 100; accepted++ {
		last = r.arm("PUT", identityID, eastUS)
	}
	r.answers(last, 429, "worker")
	require.GreaterOrEqual(t, accepted, 5)
	require.Contains(t, []string{"1", "2", "3", "4"}, last.header.Get("Retry-After"))
	r.create(identityID+"2", eastUS)
}

func TestDurations(t *testing.T) {
	r := newRig(t, Config{Durations: true})
	zone := inMain(typePrivateZone, "c.example.com")
	started := r.arm("PUT", zone, everywhere)
	require.Equal(t, "1", started.header.Get("Retry-After"))
	poll := r.send(r.ARMEndpoint, "GET", started.header.Get("Azure-AsyncOperation"), "")
	r.answers(poll, 200, "InProgress")
	require.Equal(t, "1", poll.header.Get("Retry-After"))
	r.answers(r.arm("PUT", zone, everywhere), 409, "Conflict")

	_, err := Start(Config{Profile: "slow"})
	require.ErrorContains(t, err, "use fast or azure")
}

// BenchmarkFleet reads from a subscription that holds about as much as 50 clusters need.
func BenchmarkFleet(b *testing.B) {
	c := must(Start(Config{}))
	defer func() { require.NoError(b, c.Close()) }()
	for i := range 1000 {
		id := fmt.Sprint(subscriptionPath, "/resourceGroups/dns/providers/", typeIdentity, "/worker", i)
		require.Nil(b, c.createOwn(id, envelope{Location: "eastus"}))
		objectID := strings.Trim(string(c.find(id).Properties["principalId"]), `"`)
		for path, body := range map[string]string{
			id + "/federatedIdentityCredentials/one": credentialBody("https://issuer", "a"),
			assignmentID(zoneID):                     assignmentBody(objectID, readerRoleID),
		} {
			var parsed envelope
			require.Nil(b, fromJSON([]byte(body), &parsed))
			require.Nil(b, c.createOwn(path, parsed))
		}
	}
	token := must(c.signToken(c.clients[c.User.ClientID], c.ARMEndpoint, time.Hour))
	paths := map[string]string{
		"get":         zoneID,
		"assignments": zoneID + "/providers/" + typeAssignment,
		"resources":   subscriptionPath + "/resources",
	}
	for name, path := range paths {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				request := must(http.NewRequestWithContext(b.Context(), http.MethodGet, c.ARMEndpoint+path+"?api-version=1", nil))
				request.Header.Set("Authorization", "Bearer "+token)
				require.NoError(b, fetchJSON(c.client, request, new(page[envelope])))
			}
		})
	}
}
