package karmada

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

const (
	agentGroup      = "system:karmada:agents"
	certificateLife = 365 * 24 * time.Hour
)

func (j *joiner) agentRightsStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/agent-rights", Title: fmt.Sprintf("rights of %s's agent in the control plane", j.name),
		Look: func(ctx context.Context) (graph.State, error) {
			return survey(ctx, j.plane.Client, j.name.agentRights(), j.name.owns)
		},
		Apply: func(ctx context.Context, _ graph.State) error {
			return ensureAll(ctx, j.plane.Client, j.name.agentRights())
		},
		Explain: func() []string { return []string{explainCreate(onPlane, j.name.agentRights()...)} },
	}
}

func (j *joiner) agentStep() *graph.Step {
	return &graph.Step{
		Name: "karmada/agent", Title: "Karmada's agent in " + j.cluster.Name,
		Look: j.lookAtAgent, Apply: j.deployAgent, Explain: j.explainAgent,
	}
}

// agentImage follows the control plane's version and registry, where hcpkit installed it.
func (j *joiner) agentImage() string {
	var installed *installation
	if j.plane != nil {
		installed = j.plane.installed
	}
	return overlay(j.cluster.Settings, installed).image(agentName).Image
}

func (j *joiner) lookAtAgent(ctx context.Context) (graph.State, error) {
	state, err := survey(ctx, j.hosted, j.name.agentObjects(), j.name.owns)
	if err != nil || !state.Settled() {
		return state, err
	}
	kubeconfig, flaw, err := j.agentKubeconfig(ctx)
	if err != nil {
		return state, err
	}
	if flaw != "" {
		state.Diffs = []graph.Diff{{Field: "its certificate", Want: "current", Have: flaw}}
	}
	var deployment appsv1.Deployment
	if found, err := j.hosted.Find(ctx, agentNamespace, agentName, &deployment); !found {
		return graph.State{}, err
	}
	want, have := j.name.agent(j.agentImage(), j.spec, hash(kubeconfig)).Spec.Template, deployment.Spec.Template
	state.Unfinished = want.Annotations[credentialAnnotation] != have.Annotations[credentialAnnotation]
	state.Diffs = slices.Concat(state.Diffs, graph.Compare("image", want.Spec.Containers[0].Image, have.Spec.Containers[0].Image),
		graph.Compare("command", strings.Join(want.Spec.Containers[0].Command, " "), strings.Join(have.Spec.Containers[0].Command, " ")))
	return state, nil
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// agentKubeconfig returns the one in the member, and why it must be replaced, if it must.
func (j *joiner) agentKubeconfig(ctx context.Context) (content []byte, flaw string, err error) {
	var secret corev1.Secret
	if _, err := j.hosted.Find(ctx, agentNamespace, agentSecret, &secret); err != nil {
		return nil, "", err
	}
	content = secret.Data[agentSecret]
	return content, kubeconfigFlaw(content, j.plane.Config.Host, j.name.agentUser(), time.Now()), nil
}

func kubeconfigFlaw(content []byte, server, user string, now time.Time) string {
	config, err := clientcmd.RESTConfigFromKubeConfig(content)
	if err != nil {
		return "unreadable"
	}
	chain, err := cert.ParseCertsPEM(config.CertData)
	switch {
	case err != nil:
		return "unreadable"
	case config.Host != server:
		return "for " + config.Host
	case chain[0].Subject.CommonName != user:
		return "for " + chain[0].Subject.CommonName
	case chain[0].NotAfter.Sub(now) < chain[0].NotAfter.Sub(chain[0].NotBefore)/3:
		return "valid until " + chain[0].NotAfter.Format(time.DateOnly)
	}
	return ""
}

func (j *joiner) deployAgent(ctx context.Context, _ graph.State) error {
	if err := ensureAll(ctx, j.hosted, j.name.agentAccess()); err != nil {
		return err
	}
	kubeconfig, flaw, err := j.agentKubeconfig(ctx)
	if err == nil && flaw != "" {
		kubeconfig, err = j.issueKubeconfig(ctx)
	}
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: j.name.meta(agentNamespace, agentSecret), Data: map[string][]byte{agentSecret: kubeconfig}}
	if err := j.hosted.ApplyObject(ctx, secret); err != nil {
		return err
	}
	return j.hosted.ApplyObject(ctx, j.name.agent(j.agentImage(), j.spec, hash(kubeconfig)))
}

func (n memberName) signingRequest() *certificatesv1.CertificateSigningRequest {
	return &certificatesv1.CertificateSigningRequest{ObjectMeta: n.meta("", "hcpkit-agent-"+string(n)), Spec: certificatesv1.CertificateSigningRequestSpec{
		SignerName: certificatesv1.KubeAPIServerClientSignerName, ExpirationSeconds: new(int32(certificateLife.Seconds())),
		Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
	}}
}

// issueKubeconfig has the control plane sign a new key. As its administrator we need no
// bootstrap token, which would carry full rights into the member.
func (j *joiner) issueKubeconfig(ctx context.Context) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	request := j.name.signingRequest()
	if request.Spec.Request, err = cert.MakeCSR(key, &pkix.Name{CommonName: j.name.agentUser(), Organization: []string{agentGroup}}, nil, nil); err != nil {
		return nil, err
	}
	// One from an interrupted run is for a key that is lost.
	if err := discardOurs(ctx, j.plane.Client, []client.Object{request}, j.name.owns); err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(j.plane.Config)
	if config.CertData, err = j.sign(ctx, request); err != nil {
		return nil, err
	}
	if config.KeyData, err = keyutil.MarshalPrivateKeyToPEM(key); err != nil {
		return nil, err
	}
	config.Proxy = nil // This machine's way out is not the member's.
	kubeconfig, err := kubeconfigOf("karmada", config)
	return kubeconfig, errors.Join(err, j.plane.Discard(ctx, request))
}

func (j *joiner) sign(ctx context.Context, request *certificatesv1.CertificateSigningRequest) ([]byte, error) {
	if err := j.plane.Create(ctx, request); err != nil {
		return nil, err
	}
	read := func(ctx context.Context) error { return j.plane.Get(ctx, client.ObjectKeyFromObject(request), request) }
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := read(ctx); err != nil || len(request.Status.Conditions) > 0 {
			return err
		}
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "JoinedByHcpkit",
		}}
		return j.plane.SubResource("approval").Update(ctx, request)
	})
	if err != nil {
		return nil, err
	}
	err = graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		if err := read(ctx); err != nil || len(request.Status.Certificate) > 0 {
			return true, err
		}
		for _, c := range request.Status.Conditions {
			if c.Type != certificatesv1.CertificateApproved {
				return false, fault.New("%s is %s: %s", kube.Title(request), c.Type, c.Message).Fix("Check the log of Karmada's kube-controller-manager, or use MODE=push.")
			}
		}
		wait.Progress(ctx, "waiting for Karmada's kube-controller-manager to sign %s", kube.Title(request))
		return false, nil
	})
	return request.Status.Certificate, err
}

func (j *joiner) explainAgent() []string {
	request, folder := j.name.signingRequest(), shell.Var("AGENT")
	key, certificate, kubeconfig := folder+"/key", folder+"/certificate", folder+"/"+agentSecret
	signing := fmt.Sprintf("{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s}, "+
		"spec: {signerName: %s, usages: [digital signature, client auth], request: %s}}", request.Name, request.Spec.SignerName, shell.Var("REQUEST"))
	return []string{
		shell.Capture("AGENT", "mktemp -d"),
		shell.Capture("REQUEST", shell.Cmd("openssl", "req", "-new", "-newkey", "rsa:3072", "-nodes", "-keyout", key,
			"-subj", "/O="+agentGroup+"/CN="+j.name.agentUser())+" | openssl base64 -A"),
		shell.Pipe(signing, onPlane("oc create --filename -")),
		onPlane(shell.Cmd("oc", "adm", "certificate", "approve", request.Name)),
		onPlane(kube.OC(request, "wait", "--for", "jsonpath={.status.certificate}")),
		onPlane(kube.OC(request, "get", "--output", "jsonpath={.status.certificate}")) + " | openssl base64 -d -A > " + shell.Quote(certificate),
		onPlane("oc config view --minify --flatten") + " > " + shell.Quote(kubeconfig),
		shell.Cmd("oc", "config", "unset", "users", "--kubeconfig", kubeconfig),
		shell.Cmd("oc", "config", "set-credentials", "agent", "--embed-certs", "--client-key", key, "--client-certificate", certificate, "--kubeconfig", kubeconfig),
		shell.Cmd("oc", "config", "set-context", "--current", "--user", "agent", "--kubeconfig", kubeconfig),
		explainCreate(onMember, append(j.name.agentAccess(), j.name.agent(j.agentImage(), j.explainedSpec(), ""))...),
		onMember(shell.Cmd("oc", "create", "secret", "generic", agentSecret, "--namespace", agentNamespace, "--from-file", kubeconfig)),
		shell.Line("rm", "-r", folder),
	}
}
