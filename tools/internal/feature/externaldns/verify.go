package externaldns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/phrase"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

const expiryNotice = 30 * 24 * time.Hour

// ExpiryCheck needs no cloud and no domain, so any run can give the warning.
func (site Site) ExpiryCheck(session *cli.Session) check.Check {
	return check.Check{Name: "dns/expiry", Needs: []string{kube.AccessCheck, settings.HypershiftNamespace.CheckName()}, Run: func(ctx context.Context) (string, error) {
		secret, err := site.readSecret(ctx)
		switch {
		case apierrors.IsForbidden(err): // Nor could this user replace it.
			return "", nil
		case secret == nil || secret.Annotations[keyExpires] == "":
			return "", err
		}
		return judgeExpiry(secret.Annotations[keyExpires], time.Now(), session.Suggest(tasks.DNSRotateCredentials))
	}}
}

func judgeExpiry(text string, now time.Time, rotate string) (string, error) {
	expires, err := time.Parse(time.RFC3339, text)
	switch day := expires.Format(time.DateOnly); {
	case err != nil:
		return "", fault.Warn("the annotation %s of the secret of external-dns is not a time", keyExpires).Fix("Run `%s`.", rotate)
	case now.After(expires):
		return "", fault.Warn("the secret of external-dns expired on %s, so new clusters get no DNS records", day).Fix("Run `%s`.", rotate)
	case expires.Sub(now) < expiryNotice:
		return "", fault.Warn("the secret of external-dns expires on %s", day).Fix("Run `%s`.", rotate)
	default:
		return "the secret of external-dns is valid until " + day, nil
	}
}

// verifyChecks follow the path of a name: Deployment, zone, delegation, credentials, records.
func (s *Service) verifyChecks(session *cli.Session) []check.Check {
	repair := session.Suggest(tasks.MgmtSetupWithDNS)
	zone := s.check("dns/zone", "", func(ctx context.Context) (string, error) {
		for _, step := range s.cloud.ZoneSteps() {
			state, err := step.Look(ctx)
			if err = cmp.Or(err, state.Conflict); err != nil {
				return "", err
			}
			if !state.Settled() {
				return "", fault.New("the %s is missing, or not as it should be", step.Title).Fix("Run `%s`.", repair)
			}
		}
		return "the zone " + s.domain + " exists, and so does its delegation if the parent zone is in this account", nil
	})
	afterZone := func(c check.Check) check.Check {
		c.Needs = append(c.Needs, zone.Name)
		return c
	}
	return []check.Check{
		s.check("dns/deployment", "", func(ctx context.Context) (string, error) { return s.verifyDeployment(ctx, repair) }),
		zone, s.ExpiryCheck(session),
		afterZone(s.check(credentialsStep, "", func(ctx context.Context) (string, error) { return s.verifyCredentials(ctx, session) })),
		afterZone(s.check("dns/records", "", s.verifyRecords)),
	}
}

func (s *Service) verifyDeployment(ctx context.Context, repair string) (string, error) {
	var d appsv1.Deployment
	found, err := s.Mgmt.Find(ctx, s.namespace(), operator.ExternalDNSDeployment, &d)
	switch {
	case err != nil:
		return "", err
	case !found || s.installed == nil:
		return "", fault.New("there is no external-dns in namespace %s", s.namespace()).Fix("Run `%s`.", repair)
	case !s.serving():
		return "", fault.New("external-dns serves %s, not %s", s.installed.Domain, s.domain).Fix("Set EXTERNAL_DNS_DOMAIN=%s.", s.installed.Domain)
	case !kube.RolledOut(&d):
		return "", fault.New("external-dns is not ready: %s", cmp.Or(s.Mgmt.DeploymentTrouble(ctx, &d), "its Pod is not available")).
			Fix("See: oc describe --namespace %s deployment/%s", d.Namespace, d.Name)
	}
	return fmt.Sprintf("external-dns runs for %s, as owner %s", s.domain, s.ownerID), nil
}

func (s *Service) verifyCredentials(ctx context.Context, session *cli.Session) (string, error) {
	secret, err := s.readSecret(ctx)
	if secret == nil {
		if err == nil && s.serving() && !s.foreign {
			err = fault.New("%s is missing", kube.Title(s.secretNamed())).Fix("Run `%s`.", tasks.MgmtSetupWithDNS)
		}
		return "", err
	}
	err = blame(kube.Title(secret), s.cloud.Prove(ctx, secret.Data[operator.ExternalDNSSecretKey]))
	if err != nil && secret.Annotations[keyID] != "" {
		err = fault.New("%w", err).Fix("Run `%s`, which also restores the principal's roles.", tasks.DNSRotateCredentials)
	}
	return "the stored credentials can list the zone", err
}

func (s *Service) clustersServed(ctx context.Context) ([]hyperv1.HostedCluster, error) {
	var list hyperv1.HostedClusterList
	err := s.Mgmt.ListAny(ctx, &list)
	return slices.DeleteFunc(list.Items, func(hc hyperv1.HostedCluster) bool { return len(hostNamesIn(&hc, s.domain)) == 0 }), err
}

func (s *Service) verifyRecords(ctx context.Context) (string, error) {
	clusters, err := s.clustersServed(ctx)
	if err != nil {
		return "", err
	}
	records, err := s.cloud.Records(ctx)
	if err != nil {
		return "", err
	}
	var faults []error
	proved := 0
	for _, hc := range clusters {
		if hc.DeletionTimestamp != nil {
			continue
		}
		for _, host := range hostNamesIn(&hc, s.domain) {
			ours, others := claim{s.ownerID, hosted.ControlPlaneNamespace(hc.Namespace, hc.Name)}.split(records, host)
			switch {
			case slices.ContainsFunc(ours, func(r platform.DNSRecord) bool { return r.Name == host }):
				proved++
			case len(others) > 0:
				faults = append(faults, fault.New("cluster %s needs %s, but the %s is not owned by this external-dns for it", hc.Name, host, describe(others[0])).
					Fix("Delete that record if nothing else uses it. external-dns then writes its own."))
			default:
				faults = append(faults, fault.New("cluster %s has no record for %s", hc.Name, host).
					Fix("A new cluster gets them within minutes. Otherwise see: oc logs --namespace %s deployment/%s", s.namespace(), operator.ExternalDNSDeployment))
			}
		}
	}
	if proved == 0 {
		return "no cluster has host names in " + s.domain + " yet", errors.Join(faults...)
	}
	return "the zone has a record, and its owner record, for each of " + phrase.Count(proved, "host name"), errors.Join(faults...)
}

// ReadyStep is done when external-dns runs.
const ReadyStep = "dns/running"

// readyStep catches an external-dns whose image cannot be pulled, which the installer does not wait for.
func (s *Service) readyStep() *graph.Step {
	running := func(d *appsv1.Deployment) bool { return d.Status.AvailableReplicas > 0 }
	return &graph.Step{
		Name: ReadyStep, Title: "external-dns running", Phase: Phase, Kind: graph.Wait, Needs: []string{operator.OperatorStep},
		Look: func(ctx context.Context) (graph.State, error) {
			var d appsv1.Deployment
			_, err := s.Mgmt.Find(ctx, s.namespace(), operator.ExternalDNSDeployment, &d)
			return graph.State{Exists: running(&d)}, err
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			return s.Mgmt.AwaitDeployment(ctx, s.namespace(), operator.ExternalDNSDeployment, restartedWithin, running)
		},
		Explain: func() []string {
			return []string{shell.Cmd("oc", "rollout", "status", "deployment/"+operator.ExternalDNSDeployment, "--namespace", s.namespace())}
		},
	}
}
