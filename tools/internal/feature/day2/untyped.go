package day2

import (
	"fmt"
	"slices"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
)

// blame notes an argument if it was not typed, and turns before into an after that replaces nodes.
func (r *run) blame(argument *settings.Setting, before, after *hyperv1.NodePool) {
	untyped := r.Settings.IsSet(argument) && !r.typed(argument) && !slices.Contains(r.untyped, argument)
	if untyped && before != nil && before.Status.Replicas > 0 && replacesNodes(before, after) {
		r.untyped = append(r.untyped, argument)
	}
}

// blameOptions tries the edit without each option in turn, to see which of them replace nodes.
func (r *run) blameOptions(before, after *hyperv1.NodePool, resize bool) {
	for _, option := range append(slices.Clone(poolOptions), settings.VMSize.Setting) {
		cluster, without := *r.Cluster, before.DeepCopy()
		cluster.Settings = r.Settings.With(settings.Given{Name: option.Name})
		trial := run{Cluster: &cluster, hc: r.hc, pools: r.pools}
		if trial.applyOptions(without, resize) == nil {
			r.blame(option, without, after)
		}
	}
}

// askAboutUntyped keeps a forgotten variable from replacing nodes. A script, which has no terminal, is only told.
func (r *run) askAboutUntyped() {
	if len(r.untyped) == 0 {
		return
	}
	var named []string
	for _, argument := range r.untyped {
		named = append(named, fmt.Sprintf("%s=%s (%s)", argument.Name, r.Settings.Shown(argument), r.Settings.Origin(argument)))
	}
	cause := strings.Join(named, " and ")
	r.note("untyped", fault.Warn("nodes are replaced because of %s, which you did not type", cause))
	if r.session.Interactive() {
		r.job.Confirm = func([]graph.Outcome) string { return "Replace the nodes because of " + cause + "?" }
	}
}
