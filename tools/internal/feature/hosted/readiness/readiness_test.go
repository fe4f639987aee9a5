package readiness

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const repository = "example.com/release"

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// state is what is known of a cluster with one pool.
type state struct {
	hc       *hyperv1.HostedCluster
	pool     *hyperv1.NodePool
	warnings Warnings
}

type change func(*state)

// healthy is shaped as the real operator leaves a cluster: a tag in the spec, and a digest in the status.
func healthy(changes ...change) *state {
	s := &state{hc: &hyperv1.HostedCluster{}, pool: &hyperv1.NodePool{}}
	s.hc.Name, s.hc.Generation, s.hc.Spec.Release.Image = "demo", 2, repository+":4.21.0-multi"
	s.hc.Status.Version = &hyperv1.ClusterVersionStatus{}
	s.pool.Name, s.pool.Generation = "workers", 2
	s.pool.Spec.Replicas, s.pool.Status.Replicas = new(int32(2)), 2
	for _, apply := range slices.Concat([]change{
		runs("4.21.0", "sha256:aa", configv1.CompletedUpdate),
		says("Available", "True", "AsExpected", ""),
		says("Progressing", "False", "AsExpected", "HostedCluster is at expected version"),
		says("AutoNodeEnabled", "False", "AutoNodeNotConfigured", "AutoNode provisioner is not configured"),
		says("ExternalDNSReachable", "Unknown", "StatusUnknown", "External DNS is not configured"),
		poolSays("AutoscalingEnabled", "False", "AsExpected", ""),
		poolSays("ReconciliationActive", "True", "ReconciliationActive", ""),
		poolSays("UpdatingVersion", "False", "AsExpected", ""),
		poolSays("Ready", "True", "AsExpected", ""),
	}, changes) {
		apply(s)
	}
	return s
}

func (s *state) pools() []hyperv1.NodePool { return []hyperv1.NodePool{*s.pool} }

func runs(version, digest string, progress configv1.UpdateState) change {
	return func(s *state) {
		status, image := s.hc.Status.Version, repository+"@"+digest
		status.Desired = configv1.Release{Version: version, Image: image}
		status.History = slices.Insert(status.History, 0, configv1.UpdateHistory{State: progress, Version: version, Image: image})
	}
}

func asksFor(reference string) change {
	return func(s *state) { s.hc.Generation, s.hc.Spec.Release.Image = s.hc.Generation+1, repository+reference }
}

func says(kind string, status metav1.ConditionStatus, reason, message string) change {
	return func(s *state) {
		meta.SetStatusCondition(&s.hc.Status.Conditions, metav1.Condition{
			Type: kind, Status: status, Reason: reason, Message: message,
			ObservedGeneration: s.hc.Generation, LastTransitionTime: metav1.NewTime(noon),
		})
	}
}

func poolSays(kind string, status corev1.ConditionStatus, reason, message string) change {
	return func(s *state) {
		others := slices.DeleteFunc(s.pool.Status.Conditions, func(c hyperv1.NodePoolCondition) bool { return c.Type == kind })
		s.pool.Status.Conditions = append(others, hyperv1.NodePoolCondition{
			Type: kind, Status: status, Reason: reason, Message: message,
			ObservedGeneration: s.pool.Generation, LastTransitionTime: metav1.NewTime(noon),
		})
	}
}

func event(kind, name, message string, afterNoon time.Duration) change {
	return func(s *state) {
		e := corev1.Event{
			InvolvedObject: corev1.ObjectReference{Kind: kind, Name: name},
			Reason:         "Failed", Message: message, LastTimestamp: metav1.NewTime(noon.Add(afterNoon)),
		}
		if kind == "NodePool" {
			s.warnings.Pools = append(s.warnings.Pools, e)
		} else {
			s.warnings.ControlPlane = append(s.warnings.ControlPlane, e)
		}
	}
}

var (
	progressing = says("Progressing", "True", "Progressing", "HostedCluster is deploying, upgrading, or reconfiguring")
	confirmed   = says("Progressing", "False", "AsExpected", "HostedCluster is at expected version")
	blocked     = says("Progressing", "False", "Blocked", "ReconciliationActive condition is false")
	starting    = says("Available", "False", "WaitingForAvailable", "Waiting for hosted control plane to be healthy")
	// poolSeen is an operator that has begun with the pool's latest spec.
	poolSeen = poolSays("AutoscalingEnabled", "False", "AsExpected", "")
)

func poolEdited(s *state) { s.pool.Generation++ }
func noNodes(s *state)    { s.pool.Status.Replicas = 0 }

func TestRollouts(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		// digest is that of the spec's image, if the registry has told it.
		digest              string
		rolledOut, upgraded bool
	}{
		"a tag that runs by digest":         {nil, "", true, true},
		"a digest through a mirror":         {[]change{asksFor("-mirror@sha256:aa")}, "sha256:aa", true, true},
		"a tag with no version":             {[]change{asksFor(":stable"), confirmed}, "", true, true},
		"that tag, not yet seen":            {[]change{asksFor(":stable")}, "", false, false},
		"paused":                            {[]change{blocked}, "sha256:aa", true, true},
		"just patched":                      {[]change{asksFor(":4.21.1-multi")}, "sha256:bb", false, false},
		"seen, and the old one Completed":   {[]change{asksFor(":4.21.1-multi"), progressing}, "", false, false},
		"refused, and the old one Complete": {[]change{asksFor(":4.21.1-multi"), blocked}, "", false, false},
		"rolling": {
			[]change{asksFor(":4.21.1-multi"), runs("4.21.1", "sha256:bb", configv1.PartialUpdate), confirmed},
			"sha256:bb", false, false,
		},
		"upgraded": {
			[]change{asksFor(":4.21.1-multi"), runs("4.21.1", "sha256:bb", configv1.CompletedUpdate), confirmed},
			"", true, true,
		},
		"one version's other image": {[]change{asksFor(":4.21.0-x86_64"), progressing}, "sha256:cc", false, false},
		"that image, not yet seen":  {[]change{asksFor(":4.21.0-x86_64")}, "sha256:cc", true, false},
		"no status":                 {[]change{func(s *state) { s.hc.Status.Version = nil }}, "", false, false},
	} {
		hc := healthy(c.changes...).hc
		require.Equal(t, c.rolledOut, RolledOut(hc), name)
		require.Equal(t, c.rolledOut, RolloutLacks(hc) == "", name)
		require.Equal(t, c.upgraded, UpgradeLacks(hc, hc.Spec.Release.Image, c.digest) == "", name)
	}
}

func TestStages(t *testing.T) {
	const lookUp = "failed to lookup release image: failed to obtain root manifest for example.com/release: "
	release := func(message string) change { return says("ValidReleaseImage", "False", "InvalidImage", message) }
	for name, c := range map[string]struct {
		changes     []change
		stage, says string
		hopeless    time.Duration
	}{
		"healthy":      {nil, "ready", "", 0},
		"an old Event": {[]change{event("Pod", "etcd-0", "unhealthy", time.Minute)}, "ready", "", 0},
		"paused": {
			[]change{blocked, poolEdited, func(s *state) { s.pool.Spec.PausedUntil = new("true") }},
			"ready", "", 0,
		},
		"the registry is away": {
			[]change{starting, release(lookUp + "received unexpected HTTP status: 502 Bad Gateway")},
			"validating", "502", 0,
		},
		"the registry is silent": {[]change{starting, release(lookUp + "dial tcp: i/o timeout")}, "validating", "timeout", 0},
		"the registry refuses": {
			[]change{starting, release(lookUp + "unauthorized: authentication required")},
			"validating", "unauthorized", invalidFor,
		},
		"there is no such release": {[]change{starting, release(lookUp + "manifest unknown")}, "validating", "unknown", invalidFor},
		"an unsupported release": {
			[]change{starting, release("the latest version supported is 4.20")},
			"validating", "supported", invalidFor,
		},
		"a pool's registry is away": {
			[]change{noNodes, poolSays("ValidReleaseImage", "False", "ValidationFailed", lookUp+"EOF")},
			"node pool workers: validating", "EOF", 0,
		},
		"no message": {
			[]change{says("Available", "False", "KubeconfigWaitingForCreate", "")},
			"starting the control plane", "KubeconfigWaitingForCreate", 0,
		},
		"a lost race": {
			[]change{starting, says("ReconciliationSucceeded", "False", "ReconciliationError", lostRace)},
			"starting the control plane", "Waiting", 0,
		},
		"an unknown condition": {
			[]change{starting, says("ValidSomethingNew", "False", "No", "its own words")},
			"starting the control plane", "ValidSomethingNew is False: its own words", 0,
		},
		"a refused Pod": {
			[]change{starting, event("ReplicaSet", "cpo", "violates PodSecurity", time.Second)},
			"starting the control plane", "event Failed on ReplicaSet cpo: violates", 0,
		},
		"unreadable Events": {
			[]change{starting, func(s *state) { s.warnings.Err = errors.New("forbidden") }},
			"starting the control plane", "Events cannot be read: forbidden", 0,
		},
		"no payload": {
			[]change{
				noNodes,
				poolSays("ReachedIgnitionEndpoint", "False", "ignitionNotReached", ""),
				poolSays("ValidGeneratedPayload", "", "InvalidConfig", "bad config"),
			},
			"node pool workers: building the nodes' configuration", "bad config", 0,
		},
		"no token yet": {
			[]change{
				noNodes,
				poolSays("ValidGeneratedPayload", "False", "NotFound", "no Secret"),
				poolSays("AllMachinesReady", "False", "NotFound", "No Machines are created"),
			},
			"node pool workers: creating machines", "No Machines", 0,
		},
		"a refused template": {
			[]change{poolEdited, poolSeen, event("NodePool", "workers", "no image", time.Second)},
			"node pool workers: waiting for the operator", "no image", 0,
		},
		"no quota": {
			[]change{noNodes, poolSays("AllMachinesReady", "False", "Failed", "QuotaExceeded")},
			"node pool workers: creating machines", "Quota", invalidFor,
		},
		"a new role": {
			[]change{noNodes, poolSays("AllMachinesReady", "False", "Failed", "AuthorizationFailed")},
			"node pool workers: creating machines", "Author", unauthorizedFor,
		},
		"rolling out": {
			[]change{
				runs("4.21.0", "sha256:aa", configv1.PartialUpdate),
				says("ClusterVersionProgressing", "True", "FromClusterVersion", ""),
			},
			"rolling out", "4.21.0 is still", 0,
		},
		"a machine that stays": {
			[]change{
				func(s *state) { s.hc.DeletionTimestamp = new(metav1.NewTime(noon)) },
				event("AzureMachine", "m", "ScopeLocked", time.Second),
			},
			"being deleted", "ScopeLocked", time.Nanosecond,
		},
	} {
		s := healthy(c.changes...)
		stage := Assess(s.hc, s.pools(), s.warnings)
		require.Equal(t, c.stage, stage.Name, name)
		require.Equal(t, c.stage == "ready", stage.Ready, name)
		require.Contains(t, stage.String(), c.says, name)
		require.Equal(t, c.hopeless, stage.Hopeless, name)
		require.NotContains(t, stage.String(), "AutoNode", name)
	}
}

func TestOnlyAStandingEventCounts(t *testing.T) {
	s := healthy(
		event("NodePool", "workers", "before the last progress", -time.Second),
		event("NodePool", "others", "another pool's", time.Second),
		event("NodePool", "workers", "older", time.Second),
		event("NodePool", "workers", "in a series", -time.Hour),
	)
	s.warnings.Pools[3].Series = &corev1.EventSeries{LastObservedTime: metav1.NewMicroTime(noon.Add(time.Minute))}
	var messages []string
	for _, e := range s.warnings.OfPool(s.pool) {
		messages = append(messages, e.Message)
	}
	require.Equal(t, []string{"in a series", "older"}, messages)
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"healthy":              {nil, ""},
		"a lost race":          {[]change{says("ReconciliationSucceeded", "False", "ReconciliationError", lostRace)}, ""},
		"not upgradeable":      {[]change{says("ClusterVersionUpgradeable", "False", "AdminAckRequired", "removed APIs")}, ""},
		"an unknown condition": {[]change{says("SomethingNew", "False", "Off", "")}, ""},
		"an unknown validation": {
			[]change{says("ValidProxyConfiguration", "False", "Expired", "")},
			"ValidProxyConfiguration is False: Expired",
		},
		"degraded": {[]change{says("Degraded", "True", "UnavailableReplicas", "one\npod")}, "Degraded is True: one pod"},
		"unknown, beside a fault": {
			[]change{says("SomethingNew", "False", "Off", ""), says("EtcdAvailable", "False", "NoQuorum", "")},
			"EtcdAvailable is False: NoQuorum | SomethingNew is False: Off",
		},
	} {
		require.Equal(t, c.want, strings.Join(Faults(healthy(c.changes...).hc), " | "), name)
	}
}

func TestPoolLacks(t *testing.T) {
	scaled := func(n int32) change { return func(s *state) { s.pool.Spec.Replicas = &n } }
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"settled":  {nil, ""},
		"not seen": {[]change{poolEdited}, "the operator has not seen the latest change"},
		"surplus":  {[]change{scaled(1)}, "2 of 1 nodes ready"},
		"scaled to 0": {
			[]change{scaled(0), noNodes, poolSays("AllMachinesReady", "False", "AsExpected", "NodePool set to no replicas")},
			"",
		},
		"upgrading": {
			[]change{poolSays("UpdatingVersion", "True", "AsExpected", "Target version: 4.22.0")},
			"2 of 2 nodes ready; Target version: 4.22.0",
		},
		"an upgrade in place has failed": {
			[]change{poolSays("UpdatingVersion", "False", hyperv1.NodePoolInplaceUpgradeFailedReason, "node degraded")},
			"2 of 2 nodes ready; node degraded",
		},
		"conditions of the earlier spec": {
			[]change{poolEdited, poolSeen, event("NodePool", "workers", "no image", 0)},
			"2 of 2 nodes ready; " + notHandedOn + "; event Failed on NodePool workers: no image",
		},
	} {
		s := healthy(c.changes...)
		require.Equal(t, c.want, PoolLacks(s.pool, s.warnings), name)
	}
}

func TestPauses(t *testing.T) {
	halted := says("ReconciliationActive", "False", "ReconciliationPaused", "")
	poolHalted := poolSays("ReconciliationActive", "False", "ReconciliationPaused", "")
	for name, c := range map[string]struct {
		changes []change
		paused  bool
		waits   string
	}{
		"the cluster is not seen":           {[]change{poolHalted}, true, "cluster demo"},
		"the pool is not seen":              {[]change{halted, poolEdited}, true, "node pool workers"},
		"both are halted":                   {[]change{halted, poolEdited, poolHalted}, true, ""},
		"the pool has no ignition endpoint": {[]change{halted, poolEdited, poolSeen}, true, ""},
		"resumed with no ignition endpoint": {[]change{poolHalted, poolEdited, poolSeen}, false, ""},
		"the pool is still halted":          {[]change{poolHalted}, false, "node pool workers"},
	} {
		s := healthy(c.changes...)
		lacking := PauseLacks(s.hc, s.pools(), c.paused)
		require.Equal(t, c.waits, strings.TrimPrefix(lacking, "waiting for the operator to see "), name)
	}
}
