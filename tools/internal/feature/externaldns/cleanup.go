package externaldns

import (
	"context"
	"fmt"
	"slices"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

// removal deletes the records, the stored key, the principal, the delegation and the zone.
func (s *Service) removal() []*graph.Step {
	zone := s.cloud.ZoneSteps()
	for _, step := range zone {
		s.keepWhileInUse(step)
	}
	steps := slices.Clone(zone)
	// Who has only ever brought credentials may have no right to look for a principal.
	if !s.foreign && (!s.usersCredentials() || s.secret != nil && s.secret.Annotations[principalFor] != "") {
		steps = append(steps, s.cloud.PrincipalSteps()...)
	}
	records := recordsStep("dns/records", "records that external-dns left in "+s.domain, func() platform.DNS { return s.cloud },
		func(ctx context.Context) ([]platform.DNSRecord, error) {
			all, err := s.cloud.Records(ctx)
			if s.foreign {
				return nil, err
			}
			ours, _ := claim{owner: s.ownerID}.splitZone(all)
			return ours, err
		})
	records.Needs = graph.Names(zone)
	// The Secret goes last, since it tells a resumed run that there is a principal.
	secret := s.secretRemoval()
	secret.RemoveAfter = graph.Names(steps)
	return graph.For("", Phase, append(steps, records, secret)...)
}

func (s *Service) secretRemoval() *graph.Step {
	secret := s.secretNamed()
	ours := s.secret != nil && kube.Owned(s.secret) && (s.installed == nil || s.secret.Annotations[keyID] != "" && s.secret.Annotations[principalFor] == s.domain)
	return &graph.Step{
		Name: credentialsStep, Title: kube.Title(secret),
		Look:          func(context.Context) (graph.State, error) { return graph.State{Exists: ours}, nil },
		Remove:        func(ctx context.Context) error { return s.Mgmt.Discard(ctx, secret) },
		ExplainRemove: func() []string { return []string{kube.OC(secret, "delete", "--ignore-not-found")} },
	}
}

// keepWhileInUse spares the zone and its delegation when others have put records there.
func (s *Service) keepWhileInUse(step *graph.Step) {
	reason := func(ctx context.Context) (string, error) {
		records, err := s.cloud.Records(ctx)
		_, others := claim{owner: s.ownerID}.splitZone(records)
		if s.foreign {
			others = records
		}
		if len(others) == 0 {
			return "", err
		}
		return fmt.Sprintf("the zone has %s of others, such as the %s", phrase.Count(len(others), "record"), describe(others[0])), err
	}
	remove, explain, inUse := step.Remove, step.ExplainRemove, ""
	step.BeforeRemove = func(ctx context.Context) (_ []string, err error) {
		if inUse, err = reason(ctx); inUse == "" {
			return nil, err
		}
		return []string{"will stay: " + inUse}, err
	}
	step.Remove = func(ctx context.Context) error {
		if why, err := reason(ctx); err != nil {
			return err
		} else if why != "" {
			return graph.Kept(why)
		}
		return remove(ctx)
	}
	step.ExplainRemove = func() []string {
		if inUse != "" {
			return nil
		}
		return explain()
	}
}

func (s *Service) unusedCheck(session *cli.Session) check.Check {
	return s.check("dns/unused", "", func(ctx context.Context) (string, error) {
		clusters, err := s.clustersServed(ctx)
		if len(clusters) > 0 {
			hc := clusters[0]
			return "", fault.New("HostedCluster %s/%s has its host names in %s, and would be cut off from its nodes and users", hc.Namespace, hc.Name, s.domain).
				Fix("Delete it first: %s", tasks.Teardown.With("CLUSTER_NAME="+hc.Name, "CLUSTER_NAMESPACE="+hc.Namespace))
		}
		return "no cluster has host names in " + s.domain, err
	})
}
