package hosted

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/signing"
)

// Neighbourhood lists the clusters of one management cluster, in requests that a run's clusters share.
type Neighbourhood struct {
	Mgmt *kube.Client

	clusters memo.Recent[[]platform.Neighbour]
	keys     memo.Map[string, *rsa.PrivateKey]
}

// Share has the cluster learn of its neighbours here.
func (h *Neighbourhood) Share(c *platform.Cluster) {
	c.Neighbours = func(ctx context.Context) ([]platform.Neighbour, error) {
		if c.Unknown != nil {
			return nil, nil //nolint:nilerr // The run has said that it goes on without the management cluster.
		}
		const fresh = 2 * time.Second
		all, err := h.clusters.Get(time.Now().Add(-fresh), func() ([]platform.Neighbour, error) { return h.list(ctx) })
		return slices.DeleteFunc(slices.Clone(all), func(n platform.Neighbour) bool { return n.Title() == c.Title() }), err
	}
}

func (h *Neighbourhood) list(ctx context.Context) ([]platform.Neighbour, error) {
	var records corev1.ConfigMapList
	hosted, err := All(ctx, h.Mgmt)
	if err := errors.Join(err, h.Mgmt.List(ctx, &records, client.HasLabels{recordLabel})); err != nil {
		return nil, fmt.Errorf("list the other clusters: %w", err)
	}
	byTitle := map[string]platform.Neighbour{}
	for i := range hosted {
		n := platform.Neighbour{Name: hosted[i].Name, Namespace: hosted[i].Namespace, Hosted: &hosted[i]}
		byTitle[n.Title()] = n
	}
	for i := range records.Items {
		obj := &records.Items[i]
		n := platform.Neighbour{Name: obj.Labels[recordLabel], Namespace: obj.Namespace}
		n.Hosted = byTitle[n.Title()].Hosted
		n.Record, _ = decodeRecord(obj) // That cluster's own tasks report it. Its name is still taken.
		byTitle[n.Title()] = n
	}
	return slices.SortedFunc(maps.Values(byTitle), func(a, b platform.Neighbour) int { return strings.Compare(a.Title(), b.Title()) }), nil
}

// signingSecretOf names a neighbour's signing Secret, or is "".
func signingSecretOf(n platform.Neighbour) string {
	return secretNamesOf(&platform.Cluster{Name: n.Name, Existing: n.Hosted}).signing
}

// keyOf is the key that a neighbour signs with, or nil.
func (h *Neighbourhood) keyOf(ctx context.Context, n platform.Neighbour) (*rsa.PrivateKey, error) {
	return h.keys.Get(n.Title(), func() (*rsa.PrivateKey, error) {
		secret, err := readSecret(ctx, h.Mgmt, n.Namespace, signingSecretOf(n))
		key, _ := signing.Parse(secret.Data[SigningKeyEntry]) // A key that does not parse is nobody's.
		return key, err
	})
}

// readSecret returns an empty Secret for one that is not there.
func readSecret(ctx context.Context, mgmt *kube.Client, namespace, name string) (secret corev1.Secret, err error) {
	if name != "" {
		_, err = mgmt.Find(ctx, namespace, name, &secret)
	}
	return secret, err
}

// accountedKeys lists the keys that the issuer has a reason to publish:
// those that a cluster behind it signs with or still trusts, and this machine's next one.
func accountedKeys(ctx context.Context, c *platform.Cluster, issuerURL string) (keys []*rsa.PublicKey, _ error) {
	others, err := c.Neighbours(ctx)
	others = slices.DeleteFunc(others, func(n platform.Neighbour) bool { return !n.SignsFor(issuerURL) })
	for _, n := range append(others, platform.Neighbour{Name: c.Name, Namespace: c.Namespace, Hosted: c.Existing}) {
		secret, readErr := readSecret(ctx, c.Mgmt, n.Namespace, signingSecretOf(n))
		if key, err := signing.Parse(secret.Data[SigningKeyEntry]); err == nil {
			keys = append(keys, &key.PublicKey)
		}
		keys, err = append(keys, signing.PublicKeys(secret.Data[OldKeyEntry])...), errors.Join(err, readErr)
	}
	next, readErr := c.Keys.Next().Read()
	if next != nil {
		keys = append(keys, &next.PublicKey)
	}
	return keys, errors.Join(err, readErr)
}
