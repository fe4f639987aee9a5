package externaldns

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	credentialsStep = "dns/credentials"
	// A new key, and a new principal's roles, take minutes to reach every region.
	provedWithin    = 10 * time.Minute
	restartedWithin = 10 * time.Minute
)

func (site Site) secretNamed() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: site.namespace(), Name: operator.ExternalDNSSecret}}
}

func (site Site) readSecret(ctx context.Context) (*corev1.Secret, error) {
	secret := site.secretNamed()
	if found, err := site.Mgmt.Find(ctx, secret.Namespace, secret.Name, secret); !found {
		return nil, err
	}
	fault.Hide(string(secret.Data[operator.ExternalDNSSecretKey]))
	return secret, nil
}

// usersCredentials holds too when an earlier run was given them.
func (s *Service) usersCredentials() bool {
	return s.Settings.IsSet(settings.ExternalDNSCreds) || s.secret != nil && s.secret.Annotations[keyID] == ""
}

// credentials keeps the Secret that external-dns mounts.
type credentials struct {
	*Service
	rotate bool
}

// holding is the Secret beside what it should hold.
type holding struct {
	// stored is empty while there is no Secret.
	stored corev1.Secret
	// given is the content of EXTERNAL_DNS_CREDS.
	given []byte
	// replace says why the content has to change, if it has to.
	replace string
	// unused are the keys that the Secret does not hold.
	unused []platform.DNSKey
}

func (h holding) content() []byte { return h.stored.Data[operator.ExternalDNSSecretKey] }

func (s *Service) credentialsStep(needs []string, rotate bool) *graph.Step {
	c := &credentials{s, rotate}
	return &graph.Step{
		Name: credentialsStep, Title: "credentials of external-dns in " + kube.Title(s.secretNamed()), Needs: needs,
		Look: c.look, Explain: c.explain,
		// Without the lock, one run would take another's new key for a dead run's.
		Apply: func(ctx context.Context, _ graph.State) error { return s.Operator.Exclusively(ctx, c.apply) },
	}
}

func (c *credentials) read(ctx context.Context) (h holding, err error) {
	secret, err := c.readSecret(ctx)
	if err != nil {
		return h, err
	}
	if secret != nil {
		h.stored = *secret
	}
	if path := settings.ExternalDNSCreds.Of(c.Settings); path != "" {
		text, err := files.ReadText(settings.ExternalDNSCreds.Name, path)
		fault.Hide(text)
		if h.given = []byte(text); !bytes.Equal(h.given, h.content()) {
			h.replace = "not that of " + settings.ExternalDNSCreds.Name
		}
		return h, err
	}
	if c.usersCredentials() {
		return h, nil
	}
	keys, err := c.cloud.Keys(ctx)
	held := func(key platform.DNSKey) bool { return key.ID == h.stored.Annotations[keyID] }
	switch i := slices.IndexFunc(keys, held); {
	case i < 0 || len(h.content()) == 0:
		h.replace = "without a key of the principal"
	case !keys[i].Expires.IsZero() && time.Now().After(keys[i].Expires):
		h.replace = "expired"
	case c.rotate:
		h.replace = "the present key"
	}
	h.unused = slices.DeleteFunc(keys, held)
	return h, err
}

func (c *credentials) look(ctx context.Context) (graph.State, error) {
	h, err := c.read(ctx)
	if err != nil {
		return graph.State{}, err
	}
	state := graph.State{Exists: h.stored.UID != "", Unfinished: h.stored.Annotations[restartDue] != "", Diffs: graph.Compare("unused keys", 0, len(h.unused))}
	if h.replace != "" && state.Exists {
		state.Diffs = append(state.Diffs, graph.Diff{Field: "content", Have: h.replace, Want: "new"})
	}
	switch {
	case h.given != nil:
		state.Conflict = blame(settings.ExternalDNSCreds.Name, c.cloud.Prove(ctx, h.given))
	case c.usersCredentials() && c.rotate:
		state.Conflict = fault.New("external-dns has your own credentials, for which hcpkit cannot make a new secret").
			Fix("Make one, and give the new file as %s.", settings.ExternalDNSCreds.Name)
	case c.usersCredentials() && !c.serving():
		state.Conflict = blame(kube.Title(&h.stored), c.cloud.Prove(ctx, h.content()))
	}
	return state, nil
}

func blame(source string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", source, err)
}

func (c *credentials) apply(ctx context.Context) error {
	// What a killed run left is finished first: a principal may have only so many keys.
	h, err := c.settle(ctx)
	if err != nil || h.replace == "" {
		return err
	}
	notes, content := map[string]string{restartDue: "true"}, h.given
	if domain := h.stored.Annotations[principalFor]; domain != "" {
		notes[principalFor] = domain
	}
	if content == nil {
		var key platform.DNSKey
		if key, content, err = c.cloud.Mint(ctx); err != nil {
			return err
		}
		fault.Hide(string(content))
		if err := c.awaitProof(ctx, content); err != nil {
			ctx, cancel := kube.Afterwards(ctx)
			defer cancel()
			return errors.Join(err, c.cloud.Revoke(ctx, key.ID))
		}
		notes[principalFor], notes[keyID] = c.domain, key.ID
		if !key.Expires.IsZero() {
			notes[keyExpires] = key.Expires.UTC().Format(time.RFC3339)
		}
	}
	if err := c.Mgmt.EnsureNamespace(ctx, c.namespace()); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: kube.Meta(c.namespace(), operator.ExternalDNSSecret), Data: map[string][]byte{operator.ExternalDNSSecretKey: content}}
	secret.Annotations = notes
	if err := c.Mgmt.ApplyObject(ctx, secret); err != nil {
		return err
	}
	_, err = c.settle(ctx)
	return err
}

func (c *credentials) awaitProof(ctx context.Context, content []byte) error {
	deadline := time.Now().Add(provedWithin)
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := c.cloud.Prove(ctx, content)
		if err == nil || time.Now().After(deadline) {
			return true, blame("the new credentials", err)
		}
		wait.Progress(ctx, "waiting for the new credentials to work: %v", err)
		return false, nil
	})
}

// settle has external-dns take up the stored credentials, and only then revokes all others.
func (c *credentials) settle(ctx context.Context) (holding, error) {
	h, err := c.read(ctx)
	if err != nil {
		return h, err
	}
	if h.stored.Annotations[restartDue] != "" {
		if err := c.restart(ctx, h.stored.ResourceVersion); err != nil {
			return h, err
		}
		if err := c.Mgmt.Change(ctx, &h.stored, func() { delete(h.stored.Annotations, restartDue) }); err != nil {
			return h, err
		}
	}
	for _, key := range h.unused {
		if err := c.cloud.Revoke(ctx, key.ID); err != nil {
			return h, fmt.Errorf("revoke key %s: %w", key.ID, err)
		}
	}
	return h, nil
}

// restart is needed because external-dns reads its credentials only when it starts.
func (c *credentials) restart(ctx context.Context, version string) error {
	var d appsv1.Deployment
	if found, err := c.Mgmt.Find(ctx, c.namespace(), operator.ExternalDNSDeployment, &d); !found {
		return err
	}
	err := c.Mgmt.Change(ctx, &d, func() {
		metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, "hcpkit/credentials-version", version)
	})
	if err != nil || d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
		return err
	}
	return c.Mgmt.AwaitDeployment(ctx, d.Namespace, d.Name, restartedWithin, kube.RolledOut)
}

func (c *credentials) explain() (lines []string) {
	const file = operator.ExternalDNSSecret // The installer's command reads it.
	switch path := settings.ExternalDNSCreds.Of(c.Settings); {
	case path != "":
		lines = []string{shell.Line("cp", path, file)}
	case c.usersCredentials():
		return []string{"(umask 077; " + kube.OC(c.secretNamed(), "get", "--output", "jsonpath={.data.credentials}") + " | base64 -d > " + file + ")"}
	default:
		lines = c.cloud.ExplainMint(file)
	}
	if c.installed == nil {
		return lines
	}
	deployment := "deployment/" + operator.ExternalDNSDeployment
	return append(lines,
		shell.Cmd("oc", "set", "data", "secret/"+operator.ExternalDNSSecret, "--namespace", c.namespace(), "--from-file="+operator.ExternalDNSSecretKey+"="+file),
		shell.Cmd("oc", "rollout", "restart", deployment, "--namespace", c.namespace()),
		shell.Cmd("oc", "rollout", "status", deployment, "--namespace", c.namespace()),
		shell.Comment("Then revoke the previous key."))
}
