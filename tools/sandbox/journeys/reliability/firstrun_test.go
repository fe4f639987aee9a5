package reliability

import (
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/harness"
)

// failOnce fails the first request that matches and, if after is given, follows a PUT that matches that.
// It returns whether that has happened.
func (r *rig) failOnce(method, path, after string, fault azurecloud.Fault) *atomic.Bool {
	var armed, failed atomic.Bool
	armed.Store(after == "")
	target, trigger := regexp.MustCompile("(?i)"+path), regexp.MustCompile("(?i)"+after)
	r.cloud.SetHook(func(req azurecloud.Request) *azurecloud.Fault {
		if armed.Load() && req.Method == method && target.MatchString(req.Path) && !failed.Swap(true) {
			return &fault
		}
		if req.Method == http.MethodPut && trigger.MatchString(req.Path) {
			armed.Store(true)
		}
		return nil
	})
	return &failed
}

func TestOneRefusalThatPassesDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	clean := newRig(t)
	clean.must("azure:all")
	const clash = "ConflictingConcurrentWriteNotAllowed"
	notFound := func(code string) azurecloud.Fault { return azurecloud.Fault{Status: 404, Code: code} }
	conflict := func(code string) azurecloud.Fault { return azurecloud.Fault{Status: 409, Code: code} }
	for name, c := range map[string]struct {
		method, path, after string
		fault               azurecloud.Fault
	}{
		"a write in a new group":      {"PUT", "/networkSecurityGroups/", "", notFound("ResourceGroupNotFound")},
		"a role on a new group":       {"PUT", "-vnet-rg/.*/roleAssignments/", "", notFound("ResourceGroupNotFound")},
		"reading back in a new group": {"GET", "/loadBalancers/", "/loadBalancers/", notFound("ResourceGroupNotFound")},
		"reading back a new resource": {"GET", "/loadBalancers/", "/loadBalancers/", notFound("ResourceNotFound")},
		"a new account's keys":        {"POST", "/listKeys", "", notFound("StorageAccountNotFound")},
		"a new account's container":   {"PUT", "/containers/", "", notFound("ContainerOperationFailure")},
		"a new account's first blob":  {"PUT", "/jwks$", "", notFound("ResourceNotFound")},
		"a blob in a new container":   {"PUT", "/jwks$", "", notFound("ContainerNotFound")},
		"reading a going container":   {"GET", "/containers/", "", conflict("ContainerOperationFailure")},
		"a concurrent write":          {"PUT", "/publicIPAddresses/", "", conflict(clash)},
		"an interrupted operation":    {"PUT", "/publicIPAddresses/", "", azurecloud.Fault{Operation: true, Code: clash}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			failed := r.failOnce(c.method, c.path, c.after, c.fault)
			r.must("azure:all")
			require.True(t, failed.Load(), "no request met the fault")
			harness.RequireSame(t, clean.cloud.Inventory(), r.cloud.Inventory())
		})
	}
}

func TestNewGroupsAndAccountsAreWaitedFor(t *testing.T) {
	t.Parallel()
	for name, lag := range map[string]func(*azurecloud.Knobs){
		"groups":  func(k *azurecloud.Knobs) { k.GroupLag = time.Second },
		"storage": func(k *azurecloud.Knobs) { k.StorageLag = time.Second },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.tune(lag)
			r.must("azure:all")
			require.Contains(t, r.must("azure:all"), "Nothing to change.")
		})
	}
}

func TestAContainerIsMadeAgainOnceItsNameIsFree(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must("azure:oidc")
	built := r.cloud.Inventory()
	r.tune(func(k *azurecloud.Knobs) { k.StorageLag = 2 * time.Second })
	r.send(http.MethodDelete, built.OfType("Microsoft.Storage/storageAccounts/blobServices/containers")[0].ID, "")
	r.must("azure:oidc")
	require.Equal(t, built.IDs(), r.cloud.Inventory().IDs())
}
