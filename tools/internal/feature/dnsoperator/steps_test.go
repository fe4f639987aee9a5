package dnsoperator

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
)

func sampleManifests(t *testing.T) []*manifest {
	t.Helper()
	source, err := operatorManifests.read(filepath.Join("..", "..", "..", "sandbox", "journeys", "dnsoperator", "testdata"))
	require.NoError(t, err)
	return source
}

func TestTheWebhookIsInstalledLast(t *testing.T) {
	objects, hook, err := adaptation{}.adapt(sampleManifests(t))
	require.NoError(t, err)
	b := graph.NewBuilder()
	(&target{options: options{wait: true}}).addManifests(b, record{Method: methodDirect, Webhook: &hook}, objects)
	var ids []string
	for _, step := range b.Steps() {
		ids = append(ids, step.ID)
	}
	require.Equal(t, []string{"dns/namespace", "dns/record", "dns/monitoring", "dns/certificate"}, ids[:4])
	require.Equal(t, []string{
		"dns/deployment/external-dns-operator/external-dns-operator",
		"dns/validatingwebhookconfiguration/external-dns-operator",
		"dns/ca-bundle",
		"dns/available",
	}, ids[len(ids)-4:])
}

func TestARunChangesOnlyWhatItNames(t *testing.T) {
	first := options{
		provider: infoblox,
		domain:   option[string]{"apps.example.com", true},
		gridHost: "grid",
		source:   option[string]{"route", true},
		wapiPort: option[int32]{8443, true},
		zones:    option[[]string]{[]string{"a"}, true},
	}
	present, err := first.describe("one", nil)
	require.NoError(t, err)
	defaults := options{provider: infoblox, source: option[string]{value: "service"}, wapiPort: option[int32]{value: 443}}
	e, err := defaults.describe("one", present)
	require.NoError(t, err)
	require.Equal(t, "apps.example.com", e.Spec.Domains[0].Name)
	require.Equal(t, routeSource, e.Spec.Source.Type)
	require.Equal(t, []string{"a"}, e.Spec.Zones)
	require.Equal(t,
		&infobloxOptions{Credentials: secretRef{"one-dns-credentials"}, GridHost: "grid", WAPIPort: 8443}, e.Spec.Provider.Infoblox)

	_, err = defaults.describe("two", nil)
	require.ErrorContains(t, err, "DNS_DOMAIN is not given")
	_, err = options{provider: aws}.describe("one", present)
	require.ErrorContains(t, err, "is for Infoblox, not AWS")

	subscribed := &olm.Subscription{Spec: &olm.SubscriptionSpec{Channel: "alpha", CatalogSource: "mine"}}
	defaults = options{channel: option[string]{value: "stable"}, catalogSource: option[string]{value: "market/red-hat"}}
	require.Equal(t, subscribed.Spec, defaults.wantedSubscription(subscribed))
	fresh := defaults.wantedSubscription(nil)
	require.Equal(t, []string{"stable", "red-hat"}, []string{fresh.Channel, fresh.CatalogSource})
}

func TestTheParentZoneIsOnlyTheDomainOfANewInstance(t *testing.T) {
	v := settings.New("/home").
		With(settings.Given{Name: "PARENT_DNS_ZONE", Text: "example.com", Origin: ".env"}).
		With(settings.Given{Name: "PROVIDER", Text: "aws", Origin: settings.FromCommandLine})
	present, err := optionsOf(v).describe("one", nil)
	require.NoError(t, err)
	require.Equal(t, "example.com", present.Spec.Domains[0].Name)

	present.Spec.Domains[0].Name = "apps.example.com"
	e, err := optionsOf(v).describe("one", present)
	require.NoError(t, err)
	require.Equal(t, "apps.example.com", e.Spec.Domains[0].Name)
}

func TestWhatWasMadeForOurInstall(t *testing.T) {
	installed := time.Now()
	for _, c := range []struct {
		method, name string
		older, byOLM bool
		want         bool
	}{
		{method: methodOLM, name: crdName, want: true},
		{method: methodOLM, name: crdName, older: true, byOLM: true},
		{method: methodOLM, name: operator.SharedRights, older: true},
		{method: methodOLM, name: operator.SharedRights, older: true, byOLM: true, want: true},
		{method: methodDirect, name: certificateSecret, want: true},
		{method: methodDirect, name: crdName},
	} {
		live := kube.Ref{Name: c.name}.Object()
		if !c.older {
			live.CreationTimestamp = metav1.NewTime(installed)
		}
		if c.byOLM {
			live.Labels = map[string]string{"olm.managed": "true"}
		}
		cluster := &target{record: &record{Method: c.method}, recordedAt: installed}
		require.Equal(t, c.want, cluster.madeForOurInstall(live), "%+v", c)
		require.False(t, (&target{}).madeForOurInstall(live), "without a record")
	}
}

func TestAWaitOutlastsOnlyAnObstacleWithinItsLimit(t *testing.T) {
	for _, last := range []error{nil, obstacle{"broken", "Mend it.", 0}, errors.New("forbidden")} {
		answers := []error{obstacle{"starting", "Wait.", longLimit}, last}
		err := await(t.Context(), func(context.Context, time.Duration) error {
			answer := answers[0]
			answers = answers[1:]
			return answer
		})
		require.Equal(t, last, err)
	}
}
