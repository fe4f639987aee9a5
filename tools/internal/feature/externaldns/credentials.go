package externaldns

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/operator"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

// Annotations of the Secret. They are written in one request with its content, so a killed run cannot part them.
const (
	// principalFor is the domain for which hcpkit has made a principal.
	principalFor = "hcpkit/principal-for"
	// keyID and keyExpires are absent from the user's own credentials.
	keyID      = "hcpkit/key-id"
	keyExpires = "hcpkit/key-expires"
	// restartDue says that the Pod may still hold the previous credentials.
	restartDue = "hcpkit/restart-due"
)

const (
	credentialsID = "dns/credentials"
	// A new key, and a new principal's roles, take minutes to reach every region.
	provedWithin = 10 * time.Minute
)

// secretNamed is the Secret that external-dns mounts, without its content.
func (s *Service) secretNamed() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: kube.Meta(s.namespace, operator.ExternalDNSSecret)}
}

func contentOf(secret *corev1.Secret) []byte { return secret.Data[operator.ExternalDNSSecretKey] }

// readSecret returns nil if there is none.
func (s *Service) readSecret(ctx context.Context) (*corev1.Secret, error) {
	secret, found, err := kube.Lookup(ctx, s.Mgmt, s.secretNamed())
	if found {
		fault.Hide(string(contentOf(secret)))
	}
	return secret, err
}

// secretNote is an annotation that the Secret had when the run began, or "".
func (s *Service) secretNote(name string) string {
	if s.secret == nil {
		return ""
	}
	return s.secret.Annotations[name]
}

// usersCredentials reports whether this run, or an earlier one, was given the user's own.
func (s *Service) usersCredentials() bool {
	return s.credentialsGiven || s.secret != nil && s.secretNote(keyID) == ""
}

// prove tries credentials once. Its error starts with where they come from.
func prove(ctx context.Context, zone platform.DNSZone, source string, content []byte) error {
	if err := zone.Prove(ctx, content); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// credentials is the step that keeps the Secret.
type credentials struct {
	*Service
	zone platform.DNSZone
	// principal is nil with the user's own credentials.
	principal platform.DNSPrincipal
	rotate    bool
}

// secretState is the Secret beside what it should hold.
type secretState struct {
	// stored is empty while there is no Secret.
	stored *corev1.Secret
	// given is the content of EXTERNAL_DNS_CREDS.
	given []byte
	// outdated says what is wrong with the stored content, if it has to be replaced.
	outdated string
	// unusedKeys are those of the principal that the Secret does not hold.
	unusedKeys []platform.DNSKey
}

func (c credentials) addStep(b *graph.Builder, needs []graph.Node) {
	graph.AddPlain(b, graph.Plain{
		ID: credentialsID, Title: "credentials of external-dns in " + kube.Title(c.secretNamed()), Needs: needs,
		Look: c.look,
		// Without the lock, one run would take another's new key for a dead run's, and revoke it.
		Apply:   func(ctx context.Context) error { return c.Operator.Exclusively(ctx, c.apply) },
		Explain: c.explain,
	})
}

func (c credentials) read(ctx context.Context) (secretState, error) {
	secret, err := c.readSecret(ctx)
	now := secretState{stored: cmp.Or(secret, &corev1.Secret{})}
	if err != nil {
		return now, err
	}
	if c.credentialsPath != "" {
		text, err := files.ReadText(settings.ExternalDNSCreds.Name, c.credentialsPath)
		fault.Hide(text)
		now.given = []byte(text)
		if !bytes.Equal(now.given, contentOf(now.stored)) {
			now.outdated = "not that of " + settings.ExternalDNSCreds.Name
		}
		return now, err
	}
	if c.principal == nil {
		return now, nil
	}
	keys, err := c.principal.Keys(ctx)
	isStored := func(key platform.DNSKey) bool { return key.ID == now.stored.Annotations[keyID] }
	switch i := slices.IndexFunc(keys, isStored); {
	case i < 0 || len(contentOf(now.stored)) == 0:
		now.outdated = "without a key of the principal"
	case !keys[i].Expires.IsZero() && time.Now().After(keys[i].Expires):
		now.outdated = "expired"
	case c.rotate && !kube.RotatedByPlan(now.stored, c.plan):
		now.outdated = "the present key"
	}
	now.unusedKeys = slices.DeleteFunc(keys, isStored)
	return now, err
}

func (c credentials) look(ctx context.Context) (graph.State, error) {
	now, err := c.read(ctx)
	if err != nil {
		return graph.State{}, err
	}
	state := graph.State{
		Exists:     now.stored.UID != "",
		Unfinished: now.stored.Annotations[restartDue] != "",
		Diffs:      graph.Leftovers("unused keys", len(now.unusedKeys)),
	}
	if now.outdated != "" && state.Exists {
		state.Diffs = append(state.Diffs, graph.Diff{Field: "content", Have: now.outdated, Want: "new"})
		state.UID = now.stored.ResourceVersion // A saved plan replaces only the content that it has seen.
	}
	switch {
	case now.given != nil:
		state.Conflict = prove(ctx, c.zone, settings.ExternalDNSCreds.Name, now.given)
	case c.principal != nil: // A new key is proved when it is made.
	case c.rotate:
		state.Conflict = fault.New("external-dns has your own credentials, for which hcpkit cannot make a new secret").
			Fix("Make one, and give the new file as %s.", settings.ExternalDNSCreds.Name)
	case !c.serving():
		state.Conflict = prove(ctx, c.zone, kube.Title(now.stored), contentOf(now.stored))
	}
	return state, nil
}

func (c credentials) apply(ctx context.Context) error {
	// What a killed run left is finished first, since a principal may have only so many keys.
	now, err := c.settle(ctx)
	if err != nil || now.outdated == "" {
		return err
	}
	notes := map[string]string{restartDue: "true"}
	if domain := now.stored.Annotations[principalFor]; domain != "" {
		notes[principalFor] = domain
	}
	if c.plan != "" {
		notes[kube.RotatedBy] = c.plan
	}
	content := now.given
	if content == nil {
		content, err = c.mint(ctx, notes)
		if err != nil {
			return err
		}
	}
	if err := c.Mgmt.EnsureNamespace(ctx, c.namespace); err != nil {
		return err
	}
	secret := c.secretNamed()
	secret.Annotations = notes
	secret.Data = map[string][]byte{operator.ExternalDNSSecretKey: content}
	if err := c.Mgmt.ApplyObject(ctx, secret); err != nil {
		return err
	}
	_, err = c.settle(ctx)
	return err
}

// mint makes a key, waits until it works, and describes it in notes. A key that never works is revoked.
func (c credentials) mint(ctx context.Context, notes map[string]string) ([]byte, error) {
	key, content, err := c.principal.Mint(ctx)
	if err != nil {
		return nil, err
	}
	fault.Hide(string(content))
	err = wait.Within(ctx, provedWithin, func() error {
		if err := c.zone.Prove(ctx, content); err != nil {
			return wait.NotYet("waiting for the new credentials to work: %v", err).Else(fmt.Errorf("the new credentials: %w", err))
		}
		return nil
	})
	if err != nil {
		ctx, cancel := kube.Afterwards(ctx)
		defer cancel()
		return nil, errors.Join(err, c.principal.Revoke(ctx, key.ID))
	}
	notes[principalFor] = c.domain
	notes[keyID] = key.ID
	if !key.Expires.IsZero() {
		notes[keyExpires] = key.Expires.UTC().Format(time.RFC3339)
	}
	return content, nil
}

// settle has external-dns take up the stored credentials, and only then revokes all others.
func (c credentials) settle(ctx context.Context) (secretState, error) {
	now, err := c.read(ctx)
	if err != nil {
		return now, err
	}
	if now.stored.Annotations[restartDue] != "" {
		if err := c.restart(ctx, now.stored.ResourceVersion); err != nil {
			return now, err
		}
		if err := c.Mgmt.Change(ctx, now.stored, func() { delete(now.stored.Annotations, restartDue) }); err != nil {
			return now, err
		}
	}
	for _, key := range now.unusedKeys {
		if err := c.principal.Revoke(ctx, key.ID); err != nil {
			return now, fmt.Errorf("revoke key %s: %w", key.ID, err)
		}
	}
	return now, nil
}

// restart is needed because external-dns reads its credentials only when it starts.
func (c credentials) restart(ctx context.Context, version string) error {
	d, err := c.Operator.FindExternalDNS(ctx)
	if d == nil {
		return err
	}
	err = c.Mgmt.Change(ctx, d, func() {
		metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, "hcpkit/credentials-version", version)
	})
	if err != nil || ptr.Deref(d.Spec.Replicas, 1) == 0 {
		return err
	}
	return c.Mgmt.AwaitDeployment(ctx, d.Namespace, d.Name, runningWithin, kube.RolledOut)
}

func (c credentials) explain(ctx context.Context) (lines []string) {
	const file = operator.ExternalDNSSecret // The installer's command reads it.
	switch {
	case c.credentialsPath != "":
		lines = []string{shell.Line("cp", c.credentialsPath, file)}
	case c.principal == nil:
		get := kube.OC(c.secretNamed(), "get", "--output", "jsonpath={.data.credentials}")
		return []string{"(umask 077; " + get + " | base64 -d > " + file + ")"}
	default:
		lines = c.principal.ExplainMint(ctx, file)
	}
	if c.installed == nil {
		return lines
	}
	fromFile := "--from-file=" + operator.ExternalDNSSecretKey + "=" + file
	return append(lines,
		shell.Cmd("oc", "set", "data", "secret/"+operator.ExternalDNSSecret, "--namespace", c.namespace, fromFile),
		c.explainRollout("restart"),
		c.explainRollout("status"),
		shell.Comment("Then revoke the previous key."))
}
