package dnsoperator

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
)

const (
	certificateSecret = "webhook-server-cert"
	certificateName   = "dns/certificate"
	bundleKey         = "ca.crt"
	lifetime          = 2 * 365 * 24 * time.Hour
	renewWithin       = 90 * 24 * time.Hour
)

// webhook names the two ends of the connection that the certificate secures.
type webhook struct {
	Configuration string `json:"configuration"`
	Service       string `json:"service"`
}

func (w webhook) host() string { return w.Service + "." + namespace + ".svc" }

// issue makes the Secret's data. The authority's key is thrown away, and earlier authorities stay
// in the bundle until they expire, because the operator's Pod learns of a new certificate late.
func (w webhook) issue(earlierBundle []byte, validFor time.Duration) (map[string][]byte, error) {
	chainPEM, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{
		Host: w.host(), AlternateDNS: []string{w.host() + ".cluster.local"}, MaxAge: validFor,
	})
	if err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(chainPEM)
	if err != nil {
		return nil, err
	}
	earlier, _ := certutil.ParseCertsPEM(earlierBundle) // One that cannot be read vouches for nothing.
	earlier = slices.DeleteFunc(earlier, func(c *x509.Certificate) bool { return time.Now().After(c.NotAfter) })
	bundle, err := certutil.EncodeCertificates(append(chain[1:], earlier...)...)
	return map[string][]byte{corev1.TLSCertKey: chainPEM, corev1.TLSPrivateKeyKey: key, bundleKey: bundle}, err
}

// due says why the Secret's certificate must be replaced, or is empty.
func (w webhook) due(data map[string][]byte) string {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return "not a key pair"
	}
	if time.Until(pair.Leaf.NotAfter) < renewWithin {
		return "valid only until " + pair.Leaf.NotAfter.Format(time.DateOnly)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data[bundleKey])
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: w.host(), Roots: roots}); err != nil {
		return "not trusted for " + w.host()
	}
	return ""
}

func (t *target) certificateStep(hook webhook, needs ...string) *graph.Step {
	var live corev1.Secret
	secret := &corev1.Secret{ObjectMeta: kube.Meta(namespace, certificateSecret), Type: corev1.SecretTypeTLS}
	return &graph.Step{
		Name: certificateName, Title: "webhook certificate in " + kube.Title(secret), Needs: needs,
		Look: func(ctx context.Context) (state graph.State, err error) {
			live = corev1.Secret{}
			if state.Exists, err = t.client.Find(ctx, namespace, certificateSecret, &live); !state.Exists {
				return state, err
			}
			if state.Foreign = !kube.Owned(&live); state.Foreign {
				state.Conflict = inTheWay(secret)
			} else if why := hook.due(live.Data); why != "" {
				state.Diffs = graph.Compare("the certificate", "renewed", why)
			}
			return state, nil
		},
		Apply: func(ctx context.Context, state graph.State) error {
			data, err := hook.issue(live.Data[bundleKey], lifetime)
			if err != nil {
				return err
			}
			if secret.Data = data; !state.Exists {
				return t.client.Ensure(ctx, secret) // Of two runs one wins, and both go on to trust what it wrote.
			}
			return t.client.Change(ctx, &live, func() { live.Data = data })
		},
		Explain: func() []string {
			return []string{
				shell.Cmd("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", fmt.Sprint(lifetime.Hours()/24), "-keyout", "tls.key", "-out", "tls.crt",
					"-subj", "/CN="+hook.host(), "-addext", "subjectAltName=DNS:"+hook.host()),
				shell.Cmd("oc", "create", "secret", "tls", certificateSecret, "--namespace", namespace, "--cert=tls.crt", "--key=tls.key"),
				kube.OC(secret, "label", kube.OwnerLabel+"="+kube.Owner),
			}
		},
	}
}

// trustStep copies the Secret's bundle to the webhook's caBundle.
func (t *target) trustStep(hook webhook, needs ...string) *graph.Step {
	var secret corev1.Secret
	var live admissionv1.ValidatingWebhookConfiguration
	return &graph.Step{
		Name: "dns/ca-bundle", Title: "caBundle of " + webhookKind + " " + hook.Configuration, Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			secret, live = corev1.Secret{}, admissionv1.ValidatingWebhookConfiguration{}
			if found, err := t.client.Find(ctx, namespace, certificateSecret, &secret); !found {
				return graph.State{}, err
			}
			found, err := t.client.Find(ctx, "", hook.Configuration, &live)
			stale := slices.ContainsFunc(live.Webhooks, func(w admissionv1.ValidatingWebhook) bool {
				return !bytes.Equal(w.ClientConfig.CABundle, secret.Data[bundleKey])
			})
			return graph.State{Exists: found, Unfinished: stale}, err
		},
		Apply: func(ctx context.Context, state graph.State) error {
			if !state.Exists {
				return fault.New("%s %s is missing", webhookKind, hook.Configuration).Fix("Run `%s` again.", t.task("install"))
			}
			before := client.StrategicMergeFrom(live.DeepCopy())
			for i := range live.Webhooks {
				live.Webhooks[i].ClientConfig.CABundle = secret.Data[bundleKey]
			}
			return t.client.Patch(ctx, &live, before)
		},
		Explain: func() []string {
			return []string{
				shell.Capture("CA_BUNDLE_DATA", `base64 < tls.crt | tr -d '\n'`),
				shell.Cmd("oc", "patch", "validatingwebhookconfiguration", hook.Configuration, "--type=json",
					`--patch=[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"`+shell.Var("CA_BUNDLE_DATA")+`"}]`),
			}
		},
	}
}

func (t *target) certificateSteps() []*graph.Step {
	return []*graph.Step{t.certificateStep(*t.record.Webhook), t.trustStep(*t.record.Webhook, certificateName)}
}

func (t *target) renewCertificate(ctx context.Context) error {
	if t.deployment == nil {
		return t.notInstalled()
	}
	if t.record == nil || t.record.Webhook == nil {
		t.Report.Say("Nothing to change: hcpkit did not issue this operator's certificate. OLM and OpenShift's service CA renew their own.")
		return nil
	}
	return t.Apply(ctx, gate.Job{Checks: []check.Check{t.adminCheck()}, Steps: t.certificateSteps()})
}
