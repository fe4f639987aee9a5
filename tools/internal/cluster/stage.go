package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
)

// Stage is how far a cluster has come, and what holds it there.
type Stage struct {
	Name string `json:"stage"`
	// Ready means that the nodes are ready and the rollout is complete.
	Ready     bool   `json:"ready"`
	Condition string `json:"condition,omitempty"`
	Message   string `json:"message,omitempty"`
	// Hopeless is how long this may last before it is known not to heal by itself; zero for ordinary waiting.
	Hopeless time.Duration `json:"-"`
}

func (s Stage) String() string {
	switch {
	case s.Condition != "":
		return fmt.Sprintf("%s (%s: %s)", s.Name, s.Condition, s.Message)
	case s.Message != "":
		return fmt.Sprintf("%s (%s)", s.Name, s.Message)
	}
	return s.Name
}

const (
	// An invalid setting is final, but the operator needs a moment to notice one that has just been corrected.
	invalidFor = 20 * time.Second
	// New credentials and roles take up to ten minutes to spread through a cloud.
	unauthorizedFor = 10 * time.Minute
)

var (
	unauthorized = regexp.MustCompile(`AADSTS\d+|AuthorizationFailed|InvalidIdentityToken|AccessDenied`)
	unobtainable = regexp.MustCompile(`OperationNotAllowed|QuotaExceeded|SkuNotAvailable|VcpuLimitExceeded`)
)

type gate struct {
	stage, condition string
	// invalid marks a condition that is False only when the user has to change something.
	invalid bool
}

// The conditions in the order in which they turn True. Others stay Unknown on a healthy cluster.
var (
	controlPlaneGates = []gate{
		{"validating", "ValidConfiguration", true}, {"validating", "SupportedHostedCluster", true},
		{"validating", "ValidReleaseImage", true}, {"validating", "ReconciliationActive", true},
		{"validating", "PlatformCredentialsFound", false}, {"validating", "ValidOIDCConfiguration", false},
		{"validating", "ReconciliationSucceeded", false},
		{"preparing the control plane", "ValidHostedControlPlaneConfiguration", true},
		{"preparing the control plane", "ValidReleaseInfo", false}, {"preparing the control plane", "InfrastructureReady", false},
		{"starting etcd", "EtcdAvailable", false}, {"starting the API server", "KubeAPIServerAvailable", false},
		{"starting the control plane", "ValidAWSIdentityProvider", false}, {"starting the control plane", "Available", false},
	}
	poolGates = []gate{
		{"validating", "UpdateManagementEnabled", true}, {"validating", "ValidReleaseImage", true},
		{"validating", "ValidArchPlatform", true}, {"validating", "ValidPlatformImage", true},
		{"validating", "ReconciliationActive", true}, {"validating", "ValidMachineConfig", false},
		{"validating", "ValidPlatformConfig", false}, {"creating machines", "IgnitionEndpointAvailable", false},
		{"creating machines", "AllMachinesReady", false}, {"booting nodes", "ReachedIgnitionEndpoint", false},
		{"joining nodes", "AllNodesHealthy", false}, {"joining nodes", "Ready", false},
	}
)

func (g gate) holding(prefix, message string) Stage {
	stage := Stage{Name: prefix + g.stage, Condition: g.condition, Message: message}
	if g.invalid || unobtainable.MatchString(message) {
		stage.Hopeless = invalidFor
	} else if unauthorized.MatchString(message) {
		stage.Hopeless = unauthorizedFor
	}
	return stage
}

// Assess says where a cluster stands.
func Assess(hc *hyperv1.HostedCluster, pools []hyperv1.NodePool) Stage {
	if hc.DeletionTimestamp != nil {
		return Stage{Name: "being deleted", Message: HeldBy(hc, pools), Hopeless: time.Nanosecond}
	}
	if !meta.IsStatusConditionTrue(hc.Status.Conditions, string(hyperv1.HostedClusterAvailable)) {
		return firstClosedGate(hc, Stage{Name: "waiting for the operator"})
	}
	wanted := int32(0)
	for i := range pools {
		wanted += WantedNodes(&pools[i])
		if stage := assessPool(&pools[i]); !stage.Ready {
			return stage
		}
	}
	// Without nodes the cluster's operators cannot start, so no rollout can complete.
	if wanted == 0 || RolledOut(hc) {
		return Stage{Name: "ready", Ready: true}
	}
	rollout := Stage{Name: "rolling out"}
	if c := meta.FindStatusCondition(hc.Status.Conditions, string(hyperv1.ClusterVersionProgressing)); c != nil {
		rollout.Condition, rollout.Message = c.Type, c.Message
	}
	if blocked := firstClosedGate(hc, rollout); blocked.Hopeless > 0 {
		return blocked
	}
	return rollout
}

func firstClosedGate(hc *hyperv1.HostedCluster, otherwise Stage) Stage {
	for _, g := range controlPlaneGates {
		if c := meta.FindStatusCondition(hc.Status.Conditions, g.condition); c != nil && c.Status == "False" {
			return g.holding("", c.Message)
		}
	}
	return otherwise
}

func assessPool(pool *hyperv1.NodePool) Stage {
	prefix, wanted := "node pool "+pool.Name+": ", WantedNodes(pool)
	ready := poolCondition(pool, hyperv1.NodePoolReadyConditionType)
	if wanted == 0 || pool.DeletionTimestamp != nil || pool.Status.Replicas >= wanted && ready != nil && ready.Status == "True" {
		return Stage{Ready: true}
	}
	for _, g := range poolGates {
		if c := poolCondition(pool, g.condition); c != nil && c.Status == "False" {
			return g.holding(prefix, c.Message)
		}
	}
	return Stage{Name: prefix + "joining nodes", Message: fmt.Sprintf("%d of %d ready", pool.Status.Replicas, wanted)}
}

func poolCondition(pool *hyperv1.NodePool, kind string) *hyperv1.NodePoolCondition {
	if i := slices.IndexFunc(pool.Status.Conditions, func(c hyperv1.NodePoolCondition) bool { return c.Type == kind }); i >= 0 {
		return &pool.Status.Conditions[i]
	}
	return nil
}

// WantedNodes is the pool's size, or the least that its autoscaler keeps.
func WantedNodes(pool *hyperv1.NodePool) int32 {
	switch {
	case pool.Spec.AutoScaling != nil:
		return pool.Spec.AutoScaling.Min
	case pool.Spec.Replicas != nil:
		return *pool.Spec.Replicas
	}
	return 0
}

// RolledOut reports whether the release in the spec is Completed. The history may name it by digest.
func RolledOut(hc *hyperv1.HostedCluster) bool {
	version := hc.Status.Version
	if version == nil || len(version.History) == 0 {
		return false
	}
	newest, image := version.History[0], hc.Spec.Release.Image
	return newest.State == configv1.CompletedUpdate &&
		(newest.Image == image || version.Desired.Image == image && version.Desired.Version == newest.Version)
}

// HasBeenAvailable reports whether the cluster works or has worked.
func HasBeenAvailable(hc *hyperv1.HostedCluster) bool {
	return meta.IsStatusConditionTrue(hc.Status.Conditions, string(hyperv1.HostedClusterAvailable)) || Completed(hc) != nil
}
