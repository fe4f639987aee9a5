package azure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armsubscriptions"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/azure/access"
)

const regionCheck = "azure/region"

// Checks implements platform.Account. What is short for the sum fails the clusters that draw on it, and no others.
func (a *Account) Checks(steps []*graph.Step) []check.Check {
	var checks []check.Check
	var answers memo.Map[string, string]
	// add asks once for all the clusters that give the same key.
	add := func(name, cluster, key string, run func(context.Context) (string, error), needs ...string) {
		checks = append(checks, check.Check{Name: name, Cluster: cluster, Needs: append(needs, signInCheck), Run: func(ctx context.Context) (string, error) {
			message, err := answers.Get(name+" "+key, func() (string, error) { return run(ctx) })
			return message, access.Describe(err)
		}})
	}
	for _, c := range a.clouds {
		add(regionCheck, c.Name, c.location, c.regionExists, settings.Location.CheckName())
	}
	add("azure/providers", "", "", a.providersRegistered)
	add("azure/rights", "", "", func(ctx context.Context) (string, error) { return a.hasRights(ctx, steps) })
	// Machines and limits matter only to a run that creates clusters.
	if !slices.ContainsFunc(steps, func(s *graph.Step) bool { return s.Name == hosted.SubmitStep }) {
		return checks
	}
	var fresh []*Cloud
	freshIn, demandsIn := map[string][]*Cloud{}, map[string][]demand{}
	for _, c := range a.clouds {
		own, location := c.demands(), c.location
		demandsIn[location] = append(demandsIn[location], own...)
		if slices.ContainsFunc(own, func(d demand) bool { return d.encrypted }) {
			add("azure/encryption-at-host", c.Name, "", a.encryptionAtHost)
		}
		if len(own) > 0 {
			add("azure/machines", c.Name, fmt.Sprint(own), func(ctx context.Context) (string, error) { return a.canSupply(ctx, own, demandsIn[location]) },
				regionCheck, settings.VMSize.CheckName(), settings.Arch.CheckName())
		}
		if c.Existing == nil {
			checks = append(checks, check.Known("azure/cloud", "", warnOutsidePublicCloud(c.Settings)))
			fresh, freshIn[location] = append(fresh, c), append(freshIn[location], c)
			add("azure/apps-name", c.Name, c.Name, c.appsRecordFree, settings.ParentDNSZone.CheckName())
			add("azure/role-assignments", c.Name, "", func(ctx context.Context) (string, error) { return a.roomForRoles(ctx, fresh) })
			add("azure/public-ips", c.Name, location, func(ctx context.Context) (string, error) { return a.roomForAddresses(ctx, location, freshIn[location]) }, regionCheck)
		}
	}
	return checks
}

// demands are the machines that the run asks for on the cluster's behalf.
func (c *Cloud) demands() (demands []demand) {
	if c.Existing != nil && len(c.Further) == 0 {
		return nil
	}
	manifests, err := hosted.Build(c.Cluster, c)
	if err != nil {
		return nil // A faulty patch is reported by the HostedCluster's step.
	}
	encrypted := false
	for _, pool := range manifests.Pools {
		spec := value(pool.Typed.Spec.Platform.Azure)
		// The CRD turns encryption at host on unless a patch turns it off.
		encrypted = spec.EncryptionAtHost != "Disabled"
		machines := platform.Machines{Size: spec.VMSize, Arch: pool.Typed.Spec.Arch, Count: int(readiness.WantedNodes(pool.Typed))}
		if spec.AvailabilityZone != "" {
			machines.Zones = []string{spec.AvailabilityZone}
		}
		if c.Existing == nil {
			demands = append(demands, demand{machines, c.location, encrypted})
		}
	}
	for _, machines := range c.Further {
		demands = append(demands, demand{machines, c.location, encrypted})
	}
	return demands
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

func (c *Cloud) regionExists(ctx context.Context) (string, error) {
	regions, err := c.Regions(ctx)
	if err == nil && !slices.Contains(regions, c.location) {
		err = fault.New("LOCATION is %s, which is not a region of this subscription", c.location).Fix("Choose one of %s.", strings.Join(regions, ", "))
	}
	return "the region exists", err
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
