package operator

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reportControlPlane sets the conditions up to Available, and hands out the credentials.
func (p *pass) reportControlPlane(ctx context.Context, in inputs, plane controlPlane) error {
	p.startRollout(in)
	p.setOutcome(hyperv1.ValidHostedControlPlaneConfiguration, nil, "", "Configuration passes validation")
	p.setOutcome(hyperv1.ValidReleaseInfo, nil, "", "All is well")
	if hosts := p.cluster().Hostnames(); len(hosts) == 0 {
		p.set(hyperv1.ExternalDNSReachable, metav1.ConditionUnknown, hyperv1.StatusUnknownReason, "External DNS is not configured")
	} else {
		p.setOutcome(hyperv1.ExternalDNSReachable, problem(p.verdict.Unresolved), hyperv1.ExternalDNSHostNotReachableReason, "All is well")
	}

	serving := plane.etcdQuorum && !slices.Contains(plane.unavailable, "kube-apiserver") && p.guest.serving()
	var blocker error
	var blockerReason string
	for _, stage := range []struct {
		kind         hyperv1.ConditionType
		problem      error
		reason, good string
	}{
		{hyperv1.InfrastructureReady, problem(plane.infrastructure), hyperv1.WaitingOnInfrastructureReadyReason, "All is well"},
		{hyperv1.EtcdAvailable, unless(plane.etcdQuorum, "Waiting for etcd to reach quorum"), hyperv1.EtcdWaitingForQuorumReason, ""},
		{
			hyperv1.KubeAPIServerAvailable, unless(serving, "Waiting for Kube APIServer deployment to become available"),
			hyperv1.WaitingForAvailableReason, "Kube APIServer deployment is available",
		},
	} {
		if !p.setOutcome(stage.kind, stage.problem, stage.reason, stage.good) && blocker == nil {
			blocker, blockerReason = stage.problem, stage.reason
		}
	}
	if plane.etcdQuorum {
		p.condition(hyperv1.EtcdAvailable).Reason = hyperv1.EtcdQuorumAvailableReason
	}
	if blocker == nil {
		if err := p.handOutCredentials(ctx, plane); err != nil {
			return err
		}
		waiting := cmp.Or(p.verdict.Broken, strings.Join(plane.unavailable, ", "))
		if !p.wasUp {
			waiting = cmp.Or(waiting, p.verdict.NoLoadBalancer)
		}
		blocker, blockerReason = unless(waiting == "", "Waiting for components to be available: "+waiting), "ComponentsNotAvailable"
	}
	if p.setOutcome(hyperv1.HostedClusterAvailable, blocker, blockerReason, "The hosted control plane is available") {
		p.wasUp = true
	}

	ignites := serving && !slices.Contains(plane.unavailable, "ignition-server")
	if p.setOutcome(hyperv1.IgnitionEndpointAvailable, unless(ignites, "Ignition server deployment is not yet available"),
		hyperv1.WaitingForAvailableReason, "Ignition server deployment is available") {
		p.hc.Status.IgnitionEndpoint = p.hostname(hyperv1.Ignition)
	}
	if len(plane.degraded) > 0 {
		p.set(hyperv1.HostedClusterDegraded, metav1.ConditionTrue, "UnavailableReplicas", strings.Join(plane.degraded, ", "))
	} else {
		p.set(hyperv1.HostedClusterDegraded, metav1.ConditionFalse, hyperv1.AsExpectedReason, "The hosted cluster is not degraded")
	}
	return nil
}

func (p *pass) handOutCredentials(ctx context.Context, plane controlPlane) error {
	beside := func(suffix, key string, value []byte) *corev1.Secret {
		secret := &corev1.Secret{ObjectMeta: p.meta(p.hc.Name + suffix), Data: map[string][]byte{key: value}}
		secret.Namespace, secret.OwnerReferences = p.hc.Namespace, []metav1.OwnerReference{p.owner()}
		return secret
	}
	url, kubeconfig, err := p.access()
	if err != nil {
		return err
	}
	address, err := netip.ParseAddrPort(strings.TrimPrefix(url, "https://"))
	if err != nil {
		return err
	}
	admin, err := ensure(ctx, p, beside("-admin-kubeconfig", "kubeconfig", kubeconfig))
	if err != nil {
		return err
	}
	status := &p.hc.Status
	status.KubeConfig = &corev1.LocalObjectReference{Name: admin.Name}
	status.ControlPlaneEndpoint = hyperv1.APIEndpoint{Host: address.Addr().String(), Port: int32(address.Port())}
	status.OAuthCallbackURLTemplate = "https://" + p.hostname(hyperv1.OAuthServer) + ":443/oauth2callback/[identity-provider-name]"
	status.PayloadArch = hyperv1.Multi

	if plane.kubeadmin == nil {
		if status.KubeadminPassword == nil {
			return nil
		}
		status.KubeadminPassword = nil
		return client.IgnoreNotFound(p.client.Delete(ctx, beside("-"+kubeadminSecret, "", nil)))
	}
	copied, err := ensure(ctx, p, beside("-"+kubeadminSecret, "password", plane.kubeadmin.Data["password"]))
	if err == nil {
		status.KubeadminPassword = &corev1.LocalObjectReference{Name: copied.Name}
	}
	return err
}

func (p *pass) owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: hyperv1.GroupVersion.String(), Kind: "HostedCluster", Name: p.hc.Name, UID: p.hc.UID}
}

// startRollout adds a Partial entry to the history when the release is new.
func (p *pass) startRollout(in inputs) {
	if p.hc.Status.Version == nil {
		p.hc.Status.Version = &hyperv1.ClusterVersionStatus{}
	}
	status, image := p.hc.Status.Version, p.hc.Spec.Release.Image
	status.ObservedGeneration = p.hc.Generation
	if status.AvailableUpdates == nil {
		status.AvailableUpdates = []configv1.Release{}
	}
	if len(status.History) > 0 && status.History[0].Image == image {
		return
	}
	now := metav1.Now()
	if len(status.History) > 0 && status.History[0].CompletionTime == nil {
		status.History[0].CompletionTime = &now // Superseded: it stays Partial.
	}
	status.Desired = configv1.Release{Version: in.version.String(), Image: image}
	status.History = slices.Insert(status.History, 0, configv1.UpdateHistory{
		State: configv1.PartialUpdate, StartedTime: now, Version: in.version.String(), Image: image,
	})
}

// reportRollout sets the conditions that need nodes, and completes the newest history entry.
func (p *pass) reportRollout(ctx context.Context, in inputs, plane controlPlane, pools []*hyperv1.NodePool) error {
	hasNodes := p.readyNodes() > 0
	for _, kind := range []hyperv1.ConditionType{"DataPlaneConnectionAvailable", "ControlPlaneConnectionAvailable"} {
		p.setOutcome(kind, unless(hasNodes, "No worker nodes available"), "NoWorkerNodesAvailable", "All is well")
	}
	p.setOutcome("ConfigOperatorReconciliationSucceeded", nil, "", "All is well")
	p.set(hyperv1.ClusterVersionReleaseAccepted, metav1.ConditionTrue, "PayloadLoaded", fmt.Sprintf("Payload loaded version=%q image=%q", in.version, p.hc.Spec.Release.Image))
	p.setDefault(hyperv1.ClusterVersionUpgradeable, metav1.ConditionTrue, hyperv1.FromClusterVersionReason, "")

	var failing string
	switch {
	case !hasNodes:
		failing = "Cluster operators console, dns, image-registry, ingress, monitoring are not available"
	case !p.published || p.verdict.Pending != "":
		failing = "Cluster operator ingress is not available: " + cmp.Or(p.unpublished, p.verdict.Pending, "waiting for its load balancer")
	}
	entry := &p.hc.Status.Version.History[0]
	done := entry.State == configv1.CompletedUpdate || failing == "" && plane.rolledOut
	if done && entry.State != configv1.CompletedUpdate {
		entry.State, entry.CompletionTime = configv1.CompletedUpdate, new(metav1.Now())
		p.lookAgain(busyInterval) // Pools may have been waiting for this version.
	}
	p.setOutcome(hyperv1.ClusterVersionSucceeding, problem(failing), "ClusterOperatorsNotAvailable", "")
	if completed := p.completedVersion(); completed != nil {
		p.set(hyperv1.ClusterVersionAvailable, metav1.ConditionTrue, hyperv1.FromClusterVersionReason, "Done applying "+completed.String())
	} else {
		p.set(hyperv1.ClusterVersionAvailable, metav1.ConditionFalse, hyperv1.FromClusterVersionReason, "")
	}
	message := "Cluster version is " + entry.Version
	if !done {
		message = "Working towards " + entry.Version + ": " + cmp.Or(failing, "waiting on the control plane")
	}
	p.set(hyperv1.ClusterVersionProgressing, truth(!done), hyperv1.FromClusterVersionReason, message)
	if err := p.syncGuest(ctx, in, plane, pools, failing); err != nil {
		p.hc.Status = *p.saved.DeepCopy() // Nothing is reported complete before the cluster itself shows it.
		return err
	}
	return nil
}
