package externaldns

import (
	"cmp"
	"context"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/platform"
)

// The installer starts external-dns with this --txt-suffix.
const txtSuffix = "-external-dns"

var addressTypes = []string{"A", "AAAA", "CNAME"}

// ownerRecordNames are where external-dns says who owns a record: with the type, and before its version 0.12 without.
func ownerRecordNames(host, recordType string) []string {
	label, rest, _ := strings.Cut(host, ".")
	plain := label + txtSuffix + "." + rest
	return []string{strings.ToLower(recordType) + "-" + plain, plain}
}

// claim is who a TXT owner record must name. An empty namespace stands for any.
type claim struct{ owner, namespace string }

func claimOf(owner string, c *platform.Cluster) claim {
	return claim{owner, hosted.ControlPlaneNamespace(c.Namespace, c.Name)}
}

// madeBy reads "heritage=external-dns,external-dns/owner=ID,external-dns/resource=route/NAMESPACE/NAME".
func (c claim) madeBy(record platform.DNSRecord) bool {
	if record.Type != "TXT" || len(record.Values) != 1 {
		return false
	}
	labels := map[string]string{}
	for pair := range strings.SplitSeq(strings.Trim(record.Values[0], `"`), ",") {
		name, value, _ := strings.Cut(pair, "=")
		labels[name] = value
	}
	// Clusters of one name in two namespaces share an owner and their host names.
	source := strings.Split(labels["external-dns/resource"], "/")
	return labels["heritage"] == "external-dns" && labels["external-dns/owner"] == c.owner &&
		(c.namespace == "" || len(source) == 3 && source[1] == c.namespace)
}

// split sorts a host name's records, and their owner records, by whether an owner record proves them ours.
func (c claim) split(records []platform.DNSRecord, host string) (ours, others []platform.DNSRecord) {
	var owners []platform.DNSRecord
	for _, record := range records {
		if record.Type == "TXT" && slices.ContainsFunc(addressTypes, func(t string) bool { return slices.Contains(ownerRecordNames(host, t), record.Name) }) {
			owners = append(owners, record)
		}
	}
	for _, record := range records {
		if record.Name != host || !slices.Contains(addressTypes, record.Type) {
			continue
		}
		if c.proves(owners, record) {
			ours = append(ours, record)
		} else {
			others = append(others, record)
		}
	}
	// Owner records come last, so that an interrupted removal still has its proof.
	for _, record := range owners {
		if c.madeBy(record) {
			ours = append(ours, record)
		} else {
			others = append(others, record)
		}
	}
	return ours, others
}

// proves lets the owner record with the type overrule the one without.
func (c claim) proves(owners []platform.DNSRecord, record platform.DNSRecord) bool {
	names := ownerRecordNames(record.Name, record.Type)
	if record.Type == "A" { // external-dns counts a Route 53 alias as a CNAME.
		names = append(names, ownerRecordNames(record.Name, "CNAME")[0])
	}
	for _, name := range names {
		if i := slices.IndexFunc(owners, func(owner platform.DNSRecord) bool { return owner.Name == name }); i >= 0 {
			return c.madeBy(owners[i])
		}
	}
	return false
}

// splitZone is split for every record of a zone.
func (c claim) splitZone(records []platform.DNSRecord) (ours, others []platform.DNSRecord) {
	var owners []platform.DNSRecord
	for _, record := range records {
		switch {
		case c.madeBy(record):
			owners = append(owners, record)
		case slices.Contains(addressTypes, record.Type) && c.proves(records, record):
			ours = append(ours, record)
		default:
			others = append(others, record)
		}
	}
	return append(ours, owners...), others
}

func describe(record platform.DNSRecord) string { return record.Type + " record " + record.Name }

// hostNames lists the names under which a cluster publishes its services.
func hostNames(hc *hyperv1.HostedCluster) (hosts []string) {
	for _, service := range hc.Spec.Services {
		if service.Route != nil && service.Route.Hostname != "" {
			hosts = append(hosts, strings.ToLower(service.Route.Hostname))
		}
	}
	return hosts
}

func hostNamesIn(hc *hyperv1.HostedCluster, domain string) []string {
	return slices.DeleteFunc(hostNames(hc), func(host string) bool { return !within(host, domain) })
}

// hostsOf gives a cluster that does not exist the names that it would have.
func hostsOf(c *platform.Cluster, domain string) []string {
	if c.Existing != nil {
		return hostNamesIn(c.Existing, domain)
	}
	named := *c
	named.Settings = c.Settings.With(settings.Given{Name: settings.ExternalDNSDomain.Name, Text: domain, Origin: "External DNS"})
	return hostNames(hosted.NewHostedCluster(&named))
}

// recordsStep deletes what find returns. It looks again first, since external-dns may have written or deleted some.
func recordsStep(name, title string, cloud func() platform.DNS, find func(context.Context) ([]platform.DNSRecord, error)) *graph.Step {
	var seen []platform.DNSRecord
	return &graph.Step{
		Name: name, Title: title,
		Look: func(ctx context.Context) (_ graph.State, err error) {
			seen, err = find(ctx)
			return graph.State{Exists: len(seen) > 0}, err
		},
		BeforeRemove: func(context.Context) (notes []string, _ error) {
			for _, record := range seen {
				notes = append(notes, describe(record))
			}
			return notes, nil
		},
		Remove: func(ctx context.Context) error {
			records, err := find(ctx)
			for i := 0; i < len(records) && err == nil; i++ {
				err = cloud().DeleteRecord(ctx, records[i])
			}
			return err
		},
		ExplainRemove: func() (lines []string) {
			for _, record := range seen {
				lines = append(lines, cloud().ExplainDelete(record))
			}
			return lines
		},
	}
}

// Leftovers remove a cluster's records, which external-dns does only while it runs and can sign in.
// They join removals only, and must follow the HostedCluster's.
func (site Site) Leftovers(c *platform.Cluster) []*graph.Step {
	if site.Platform.ExternalDNS == nil || c.Unknown != nil || c.Existing != nil && len(hostNames(c.Existing)) == 0 {
		return nil
	}
	var cloud platform.DNS
	step := recordsStep("dns/records", "DNS records of the control plane of "+c.Name, func() platform.DNS { return cloud },
		func(ctx context.Context) (ours []platform.DNSRecord, _ error) {
			// One who may only manage clusters cannot see the Deployment. The owner is then taken to be our usual one.
			installed, err := site.Operator.InstalledExternalDNS(ctx)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			}
			domain := settings.ExternalDNSDomain.Of(c.Settings)
			if c.Existing != nil {
				_, domain, _ = strings.Cut(hostNames(c.Existing)[0], ".")
			}
			if installed != nil && (c.Existing == nil || len(hostNamesIn(c.Existing, installed.Domain)) > 0) {
				domain = cmp.Or(installed.Domain, domain)
			}
			uid, err := site.Mgmt.UID(ctx)
			if domain == "" || err != nil {
				return nil, err
			}
			cloud = site.Platform.ExternalDNS(site.Account, platform.DNSDomain{Settings: site.Settings, Name: domain, Management: uid})
			records, err := cloud.Records(ctx)
			for _, host := range hostsOf(c, domain) {
				proved, _ := claimOf(ownerID(installed, uid), c).split(records, host)
				ours = append(ours, proved...)
			}
			return ours, err
		})
	look := step.Look
	step.Look = func(ctx context.Context) (graph.State, error) {
		state, err := look(ctx)
		// A cluster that is still booting may get its records before it is deleted.
		state.Exists = state.Exists || c.Existing != nil
		return state, err
	}
	return []*graph.Step{step}
}
