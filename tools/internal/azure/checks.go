package azure

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"

	"hcpkit/tools/internal/azure/access"
	"hcpkit/tools/internal/check"
	"hcpkit/tools/internal/cluster"
	"hcpkit/tools/internal/fault"
	"hcpkit/tools/internal/graph"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/settings"
)

const regionCheck = "azure/region"

// Checks implements platform.Account.
func (a *Account) Checks(steps []*graph.Step) []check.Check {
	signedIn := func(name string, run func(context.Context) (string, error), needs ...string) check.Check {
		return check.Check{Name: name, Needs: append(needs, signInCheck), Run: func(ctx context.Context) (string, error) {
			message, err := run(ctx)
			return message, access.Describe(err)
		}}
	}
	checks := []check.Check{
		signedIn(regionCheck, a.regionsExist, settings.Location.CheckName()),
		signedIn("azure/providers", a.providersRegistered),
		signedIn("azure/rights", func(ctx context.Context) (string, error) { return a.hasRights(ctx, steps) }),
	}
	// Machines matter only to a run that creates clusters.
	if !slices.ContainsFunc(steps, func(s *graph.Step) bool { return s.Name == cluster.SubmitStep }) {
		return checks
	}
	var demands []demand
	encrypted := false
	for _, c := range a.clouds {
		manifests, err := cluster.Build(c.Cluster, c)
		if c.Existing != nil || err != nil {
			continue // A faulty patch is reported by the HostedCluster's step.
		}
		for _, pool := range manifests.Pools {
			spec := value(pool.Typed.Spec.Platform.Azure)
			machines := platform.Machines{Size: spec.VMSize, Arch: pool.Typed.Spec.Arch, Count: int(cluster.WantedNodes(pool.Typed))}
			if spec.AvailabilityZone != "" {
				machines.Zones = []string{spec.AvailabilityZone}
			}
			// The CRD turns encryption at host on unless a patch turns it off.
			d := demand{machines, c.location, spec.EncryptionAtHost != "Disabled"}
			demands, encrypted = append(demands, d), encrypted || d.encrypted
		}
	}
	if encrypted {
		checks = append(checks, signedIn("azure/encryption-at-host", a.encryptionAtHost))
	}
	if len(demands) > 0 {
		checks = append(checks, signedIn("azure/machines", func(ctx context.Context) (string, error) { return a.canSupply(ctx, demands) },
			regionCheck, settings.VMSize.CheckName(), settings.Arch.CheckName()))
	}
	return checks
}

// Regions lists those that the subscription may use.
func (a *Account) Regions(ctx context.Context) ([]string, error) {
	locations, err := access.All(ctx, a.subscriptions.NewListLocationsPager(a.SubscriptionID, nil),
		func(page armsubscriptions.ClientListLocationsResponse) []*armsubscriptions.Location {
			return page.Value
		})
	var names []string
	for _, location := range locations {
		if value(value(location.Metadata).RegionType) != armsubscriptions.RegionTypeLogical {
			names = append(names, value(location.Name))
		}
	}
	slices.Sort(names)
	return names, err
}

func (a *Account) regionsExist(ctx context.Context) (string, error) {
	regions, err := a.Regions(ctx)
	if err != nil {
		return "", err
	}
	for _, c := range a.clouds {
		if !slices.Contains(regions, c.location) {
			return "", fault.New("LOCATION is %s, which is not a region of this subscription", c.location).Fix("Choose one of %s.", strings.Join(regions, ", "))
		}
	}
	return "the region exists", nil
}

func (a *Account) providersRegistered(ctx context.Context) (string, error) {
	namespaces := []string{"Microsoft.Compute", "Microsoft.ManagedIdentity", "Microsoft.Network", "Microsoft.Storage"}
	faults := make([]error, len(namespaces))
	var wg sync.WaitGroup
	for i, namespace := range namespaces {
		wg.Go(func() {
			provider, err := a.resources.NewProvidersClient().Get(ctx, namespace, nil)
			if faults[i] = access.Describe(err); err == nil && !strings.EqualFold(value(provider.RegistrationState), "Registered") {
				faults[i] = fault.New("the resource provider %s is %s in this subscription", namespace, value(provider.RegistrationState)).
					Fix("Run `az provider register --namespace %s --wait`.", namespace)
			}
		})
	}
	wg.Wait()
	return "the resource providers are registered", errors.Join(faults...)
}

func (a *Account) encryptionAtHost(ctx context.Context) (string, error) {
	var feature struct{ Properties struct{ State string } }
	err := a.read(ctx, a.subscriptionScope()+"/providers/Microsoft.Features/providers/Microsoft.Compute/features/EncryptionAtHost", "2021-07-01", &feature)
	if err == nil && !strings.EqualFold(feature.Properties.State, "Registered") {
		err = fault.New("the feature Microsoft.Compute/EncryptionAtHost is %s, and HyperShift's nodes use it by default", feature.Properties.State).
			Fix("Run `az feature register --namespace Microsoft.Compute --name EncryptionAtHost`, then `az provider register --namespace Microsoft.Compute`. " +
				"Or set NODEPOOL_PATCH to {spec: {platform: {azure: {encryptionAtHost: Disabled}}}}.")
	}
	return "encryption at host is enabled", err
}
