package member

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

// judgeKubeconfig returns the validity of an agent's kubeconfig, and why it must be replaced, if it must.
func judgeKubeconfig(content []byte, server, user string, now time.Time) (validity karmada.Validity, flaw string) {
	config, err := clientcmd.RESTConfigFromKubeConfig(content)
	if err != nil {
		return validity, "unreadable"
	}
	chain, err := cert.ParseCertsPEM(config.CertData)
	if err != nil {
		return validity, "unreadable"
	}
	leaf := chain[0]
	validity = karmada.Validity{From: leaf.NotBefore, Until: leaf.NotAfter}
	switch {
	case config.Host != server:
		flaw = "for " + config.Host
	case leaf.Subject.CommonName != user:
		flaw = "for " + leaf.Subject.CommonName
	case validity.Due(now):
		flaw = "valid until " + leaf.NotAfter.Format(time.DateOnly)
	}
	return validity, flaw
}

func (n memberName) signingRequest() *certificatesv1.CertificateSigningRequest {
	return &certificatesv1.CertificateSigningRequest{
		ObjectMeta: n.meta("", "hcpkit-agent-"+string(n)),
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName:        certificatesv1.KubeAPIServerClientSignerName,
			ExpirationSeconds: new(int32(karmada.AgentCertificateLife.Seconds())),
			Usages:            []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}
}

// issueKubeconfig has the control plane sign a new key. As its administrator we need no
// bootstrap token, which would carry full rights into the member.
func (n memberName) issueKubeconfig(ctx context.Context, plane *kube.Client) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	request := n.signingRequest()
	subject := &pkix.Name{CommonName: n.agentUser(), Organization: []string{karmada.AgentGroup}}
	request.Spec.Request, err = cert.MakeCSR(key, subject, nil, nil)
	if err != nil {
		return nil, err
	}
	// A request from an interrupted run is for a key that is lost.
	if err := n.discardOwn(ctx, plane, request); err != nil {
		return nil, err
	}
	if err := sign(ctx, plane, request); err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(plane.Config)
	config.Proxy = nil // This machine's way out is not the member's.
	config.CertData = request.Status.Certificate
	config.KeyData, err = keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := karmada.Kubeconfig("karmada", config)
	return kubeconfig, errors.Join(err, plane.Discard(ctx, request))
}

// sign creates and approves the request, and waits until its status has the certificate.
func sign(ctx context.Context, plane *kube.Client, request *certificatesv1.CertificateSigningRequest) error {
	if err := plane.Create(ctx, request); err != nil {
		return err
	}
	read := func() error { return plane.Get(ctx, client.ObjectKeyFromObject(request), request) }
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := read(); err != nil || len(request.Status.Conditions) > 0 {
			return err
		}
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "JoinedByHcpkit",
		}}
		return plane.SubResource("approval").Update(ctx, request)
	})
	if err != nil {
		return err
	}
	return wait.Until(ctx, func() error {
		if err := read(); err != nil || len(request.Status.Certificate) > 0 {
			return err
		}
		for _, c := range request.Status.Conditions {
			if c.Type != certificatesv1.CertificateApproved {
				return fault.New("%s is %s: %s", kube.Title(request), c.Type, c.Message).
					Fix("Check the log of Karmada's kube-controller-manager, or use MODE=push.")
			}
		}
		return wait.NotYet("waiting for Karmada's kube-controller-manager to sign %s", kube.Title(request))
	})
}

// explainKubeconfig is issueKubeconfig in a script, which works in folder and writes the file kubeconfig.
func (n memberName) explainKubeconfig(folder, kubeconfig string) []string {
	const plane = karmada.OnPlane
	const certificateField = "jsonpath={.status.certificate}"
	key, certificate := folder+"/key", folder+"/certificate"
	subject := "/O=" + karmada.AgentGroup + "/CN=" + n.agentUser()
	generate := shell.Cmd("openssl", "req", "-new", "-newkey", "rsa:3072", "-nodes", "-keyout", key, "-subj", subject)
	request := n.signingRequest()
	manifest := fmt.Sprintf("{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s}, "+
		"spec: {signerName: %s, usages: [digital signature, client auth], request: %s}}",
		request.Name, request.Spec.SignerName, shell.Var("REQUEST"))
	return []string{
		shell.Capture("REQUEST", generate+" | openssl base64 -A"),
		shell.Pipe(manifest, plane.OC("create", "--filename", "-")),
		plane.OC("adm", "certificate", "approve", request.Name),
		plane.Command(kube.OC(request, "wait", "--for", certificateField)),
		plane.Command(kube.OC(request, "get", "--output", certificateField)) + " | openssl base64 -d -A > " + shell.Quote(certificate),
		plane.OC("config", "view", "--minify", "--flatten") + " > " + shell.Quote(kubeconfig),
		shell.Cmd("oc", "config", "unset", "users", "--kubeconfig", kubeconfig),
		shell.Cmd("oc", "config", "set-credentials", "agent", "--embed-certs",
			"--client-key", key, "--client-certificate", certificate, "--kubeconfig", kubeconfig),
		shell.Cmd("oc", "config", "set-context", "--current", "--user", "agent", "--kubeconfig", kubeconfig),
	}
}
