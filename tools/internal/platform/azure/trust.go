package azure

import (
	"context"
	"crypto/rsa"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/platform/azure/access"
	"hcpkit/tools/internal/platform/signing"
)

// A new credential, identity or key takes minutes to reach every Entra server.
const propagationPatience = 10 * time.Minute

// spreading are Entra's refusals that a correct set-up gives while it propagates.
var spreading = []int{70021, 700211, 700212, 700213, 70025, 700016, 700027, 7000272, 50166, 501661, 90061}

var runSetup = fault.Advise("Run `%s`, which repairs what hcpkit owns.", tasks.Setup)

// trustStep proves the chain whenever a link of it has changed, or no running cluster proves it already.
func (c *Cloud) trustStep(chain []*graph.Step) *graph.Step {
	proven := c.Existing != nil && readiness.HasBeenAvailable(c.Existing)
	return &graph.Step{
		Name: "azure/trust", Cluster: c.Name, Phase: phaseWhole, Kind: graph.Wait,
		Title: "Entra accepts the cluster's tokens", Needs: graph.Names(chain),
		Look: func(context.Context) (graph.State, error) {
			state := graph.State{Exists: proven}
			proven = false
			return state, nil
		},
		Apply: func(ctx context.Context, _ graph.State) error { return c.Prove(ctx, c.Keys.Key()) },
	}
}

// Prove implements platform.Cloud. It compares each link first, so that only a
// chain which looks right is given time to propagate.
func (c *Cloud) Prove(ctx context.Context, key *rsa.PrivateKey) error {
	if err := c.issuerServes(ctx, &key.PublicKey); err != nil {
		return err
	}
	var faults []error
	for _, i := range c.members {
		faults = append(faults, i.brokenLinks()...)
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	var wg sync.WaitGroup
	var mu sync.Mutex
	for _, i := range c.members {
		for _, account := range i.accounts {
			wg.Go(func() {
				err := c.exchange(ctx, key, i, account.subject())
				mu.Lock()
				defer mu.Unlock()
				faults = append(faults, err)
			})
		}
	}
	wg.Wait()
	return errors.Join(faults...)
}

func (c *Cloud) issuerServes(ctx context.Context, key *rsa.PublicKey) error {
	url := c.issuer.URL()
	published, err := c.issuer.Read(ctx)
	switch {
	case err != nil:
		return err
	case url == "":
		return fault.New("issuer: its storage account does not exist").Fix("%s", runSetup)
	case published.Discovery == nil:
		return fault.New("issuer: %s serves no discovery document to anonymous readers", url).Fix("%s", runSetup)
	case published.Discovery.Issuer != url:
		return fault.New("issuer: the discovery document says %q, but tokens say %q", published.Discovery.Issuer, url).Fix("%s", runSetup)
	case len(published.KeyIDs()) == 0:
		return fault.New("key set: %s serves no key, but tokens are signed with %s", published.Discovery.KeySetURL, signing.ID(key)).Fix("%s", runSetup)
	case !published.Has(key):
		return fault.New("key: tokens are signed with %s, but the key set at %s holds %s", signing.ID(key), url, strings.Join(published.KeyIDs(), ", ")).
			Fix("`%s` publishes the key that the cluster signs with; `%s` recovers it to this machine.", tasks.Setup, tasks.PrereqKeys)
	}
	return nil
}

func (i *identity) brokenLinks() (faults []error) {
	if i.live == nil {
		return []error{fault.New("identity: %s does not exist", i.azureName).Fix("%s", runSetup)}
	}
	for _, f := range i.credentials {
		if f.live == nil {
			faults = append(faults, fault.New("subject: %s has no federated credential for %q", i.title, f.account.subject()).Fix("%s", runSetup))
			continue
		}
		for _, diff := range f.diffs() {
			faults = append(faults, fault.New("%s: federated credential %s has %q, but tokens have %q", diff.Field, value(f.live.Name), diff.Have, diff.Want).Fix("%s", runSetup))
		}
	}
	for _, g := range i.grants {
		if g.liveID == "" {
			faults = append(faults, fault.New("role: %s should hold %s (%s) on %s, and holds no such role there", i.title, i.roleName, i.roleID, g.scopeID()).Fix("%s", runSetup))
		}
	}
	return faults
}

func (c *Cloud) exchange(ctx context.Context, key *rsa.PrivateKey, i *identity, subject string) error {
	credential, err := c.Federated(i.clientID(), func(context.Context) (string, error) { return signing.Token(key, c.issuer.URL(), subject) })
	if err != nil {
		return err
	}
	deadline := time.Now().Add(propagationPatience)
	// A caller with less time still gets Entra's own words.
	if limit, set := ctx.Deadline(); set && limit.Before(deadline) {
		deadline = limit.Add(-10 * time.Second)
	}
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		_, err := credential.GetToken(ctx, c.ARMScope())
		codes, description := access.EntraRefusal(err)
		switch {
		case err == nil:
			return true, nil
		case len(codes) == 0:
			return true, access.DescribeSignIn(err)
		case slices.Contains(spreading, codes[0]) && time.Now().Before(deadline):
			wait.Progress(ctx, "waiting for the new credentials to spread through Entra")
			return false, nil
		}
		refusal := fault.WithRequestID(errors.New(description), access.RequestID(err))
		return true, fault.New("Entra refuses the token of %s for %s, though each link looks right from here: %w", subject, i.title, refusal).
			Fix("Check that %s can be read from the internet. Entra also caches an issuer's old keys for some hours.", c.issuer.URL())
	})
}
