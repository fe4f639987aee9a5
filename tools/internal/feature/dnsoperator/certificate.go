package dnsoperator

import (
	"bytes"
	"cmp"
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

	"hcpkit/tools/internal/config/tasks"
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

func (t *target) certificateSpec(hook webhook, needs ...graph.Node) graph.Spec[*corev1.Secret] {
	named := namedCertificateSecret()
	return graph.Spec[*corev1.Secret]{
		ID: certificateName, Title: "webhook certificate in " + kube.Title(named), Needs: needs,
		Look: func(ctx context.Context) (*corev1.Secret, graph.State, error) {
			live, found, err := kube.Lookup(ctx, t.client, named)
			if !found {
				return nil, graph.State{}, err
			}
			if !kube.Owned(live) {
				return live, graph.State{Exists: true, Foreign: true, Conflict: notOurs(named)}, nil
			}
			state := graph.State{Exists: true}
			if why := hook.due(live.Data); why != "" {
				state.Diffs = graph.Compare("the certificate", "renewed", why)
			}
			return live, state, nil
		},
		Apply: func(ctx context.Context, seen graph.Seen[*corev1.Secret]) (*corev1.Secret, error) {
			secret := cmp.Or(seen.Value, named).DeepCopy()
			data, err := hook.issue(secret.Data[bundleKey], lifetime)
			if err != nil {
				return nil, err
			}
			if seen.Exists {
				return secret, t.client.Change(ctx, secret, func() { secret.Data = data })
			}
			secret.Data = data
			return secret, t.client.Ensure(ctx, secret)
		},
		Explain: graph.Script[*corev1.Secret](
			shell.Cmd("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", fmt.Sprint(lifetime.Hours()/24),
				"-keyout", "tls.key", "-out", "tls.crt", "-subj", "/CN="+hook.host(), "-addext", "subjectAltName=DNS:"+hook.host()),
			shell.Cmd("oc", "create", "secret", "tls", certificateSecret, "--namespace", namespace, "--cert=tls.crt", "--key=tls.key"),
			kube.OC(named, "label", kube.OwnerLabel+"="+kube.Owner),
		),
	}
}

func namedCertificateSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: kube.Meta(namespace, certificateSecret), Type: corev1.SecretTypeTLS}
}

// caBundle is the Secret's bundle, and the configuration that should hold it.
type caBundle struct {
	pem           []byte
	configuration *admissionv1.ValidatingWebhookConfiguration
}

// caBundleSpec copies the Secret's bundle to the webhook's caBundle.
// It reads the Secret itself, so that of two runs that issue a certificate, both trust the one that was stored.
func (t *target) caBundleSpec(hook webhook, needs ...graph.Node) graph.Spec[caBundle] {
	return graph.Spec[caBundle]{
		ID: "dns/ca-bundle", Title: "caBundle of " + webhookKind + " " + hook.Configuration, Needs: needs,
		Look: func(ctx context.Context) (caBundle, graph.State, error) {
			secret, found, err := kube.Lookup(ctx, t.client, namedCertificateSecret())
			if !found {
				return caBundle{}, graph.State{}, err
			}
			bundle := caBundle{secret.Data[bundleKey], &admissionv1.ValidatingWebhookConfiguration{}}
			found, err = t.client.Find(ctx, "", hook.Configuration, bundle.configuration)
			stale := slices.ContainsFunc(bundle.configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool {
				return !bytes.Equal(w.ClientConfig.CABundle, bundle.pem)
			})
			return bundle, graph.State{Exists: found, Unfinished: stale}, err
		},
		Apply: func(ctx context.Context, seen graph.Seen[caBundle]) (caBundle, error) {
			if !seen.Exists {
				return caBundle{}, fault.New("%s %s is missing", webhookKind, hook.Configuration).
					Fix("Run `%s` again.", t.suggest(tasks.DNSOperatorInstall))
			}
			before := seen.Value.configuration
			after := before.DeepCopy()
			for i := range after.Webhooks {
				after.Webhooks[i].ClientConfig.CABundle = seen.Value.pem
			}
			return caBundle{seen.Value.pem, after}, t.client.Patch(ctx, after, client.StrategicMergeFrom(before))
		},
		Explain: graph.Script[caBundle](
			shell.Capture("CA_BUNDLE_DATA", `base64 < tls.crt | tr -d '\n'`),
			shell.Cmd("oc", "patch", "validatingwebhookconfiguration", hook.Configuration, "--type=json",
				`--patch=[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"`+shell.Var("CA_BUNDLE_DATA")+`"}]`),
		),
	}
}

func (t *target) renewCertificate(ctx context.Context) error {
	if t.deployment == nil {
		return t.notInstalled()
	}
	if t.record == nil || t.record.Webhook == nil {
		t.Report.Say("Nothing to change: hcpkit did not issue this operator's certificate. " +
			"OLM and OpenShift's service CA renew their own.")
		return nil
	}
	b := graph.NewBuilder()
	certificate := graph.Add(b, t.certificateSpec(*t.record.Webhook))
	graph.Add(b, t.caBundleSpec(*t.record.Webhook, certificate))
	return t.Apply(ctx, gate.Job{Checks: []check.Check{t.adminCheck()}, Steps: b})
}
