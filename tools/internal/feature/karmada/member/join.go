package member

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/platform"
)

// AddJoin adds the steps that make c a member once it is ready, if KARMADA_MEMBER asks for that.
// With WAIT=0 there is no step to come after, so it adds none.
func AddJoin(b *graph.Builder, c *platform.Cluster, plane *karmada.Plane, ready graph.Node) {
	if mode := askedMode(c); mode != "" && c.Wait {
		newMember(c, plane).addJoin(b, mode, ready)
	}
}

// JoinChecks go with AddJoin.
func JoinChecks(c *platform.Cluster, plane *karmada.Plane) []check.Check {
	if askedMode(c) == "" {
		return nil
	}
	if c.Wait {
		return []check.Check{plane.Access()}
	}
	warning := fault.Warn("with WAIT=0 the cluster is not joined to Karmada").Fix("Run `%s` once it is up.", tasks.KarmadaJoin)
	return []check.Check{check.Known(askedCheck, c.Name, warning)}
}

type joiner struct {
	member
	mode karmada.Mode
}

// joining is the value of the first step, which all the others work from.
type joining struct {
	sides
	location location
	// foreign is set for a cluster that someone else has joined already. Nothing is written for it.
	foreign bool
}

// joinStep is a later step. Its look and apply are called only once both sides have been reached.
type joinStep struct {
	id, title string
	look      func(context.Context, joining) (graph.State, error)
	apply     func(context.Context, joining) error
	explain   func(joining) []string
}

// addJoin takes a cluster that need not exist yet. An empty mode means the one that it joined in before, or else Push.
func (m member) addJoin(b *graph.Builder, mode karmada.Mode, needs ...graph.Node) {
	if m.recorded != nil {
		mode = cmp.Or(mode, m.recorded.Mode)
	}
	j := joiner{m, cmp.Or(mode, karmada.Push)}
	b = b.For(m.cluster.Name).In(karmada.Phase)
	first := graph.Add(b, graph.Spec[joining]{
		ID: membershipStep, Title: m.membershipTitle(), Needs: needs,
		Look:    j.lookAtMembership,
		Apply:   j.recordMembership,
		Explain: graph.Script[joining](j.explainMembership()...),
	})

	steps := []joinStep{j.access(), j.credentials(), j.registration()}
	if j.mode == karmada.Pull {
		steps = append(steps, j.agentRights(), j.agent())
	}
	var last graph.Node = first
	for _, step := range steps {
		last = step.add(b, first, last)
	}
	if m.cluster.Wait {
		object := "clusters." + karmada.ClusterKind.Group + "/" + string(m.name)
		command := karmada.OnPlane.OC("wait", object, "--for", "condition=Ready", "--timeout", "10m")
		try := func(ctx context.Context) error { return j.ready(ctx, first.Get(ctx).Value.sides) }
		karmada.AddWait(b, "karmada/ready", fmt.Sprintf("member %s is Ready", m.name), command, try, last)
	}
}

func (step joinStep) add(b *graph.Builder, first graph.Out[joining], needs ...graph.Node) graph.Node {
	return graph.AddPlain(b, graph.Plain{
		ID: step.id, Title: step.title, Needs: needs,
		Look: func(ctx context.Context) (graph.State, error) {
			s := first.Get(ctx).Value
			if s.hosted == nil || s.foreign {
				return graph.State{Exists: s.foreign, Foreign: s.foreign}, nil
			}
			return step.look(ctx, s)
		},
		Apply:   func(ctx context.Context) error { return step.apply(ctx, first.Get(ctx).Value) },
		Explain: func(ctx context.Context) []string { return step.explain(first.Get(ctx).Value) },
	})
}

func (j joiner) membership(s joining) membership {
	return membership{Name: j.name, Mode: j.mode, ID: s.id, Plane: s.plane.ID, Server: s.plane.Config.Host}
}

func (j joiner) lookAtMembership(ctx context.Context) (joining, graph.State, error) {
	s, err := j.inspect(ctx)
	switch {
	case err != nil:
		return s, graph.State{}, err
	case s.foreign || j.recorded == nil:
		return s, graph.State{Exists: s.foreign, Foreign: s.foreign}, nil
	}
	return s, graph.State{Exists: true, Unfinished: s.hosted == nil || *j.recorded != j.membership(s)}, nil
}

// inspect connects to both sides, and finds every reason not to join.
func (j joiner) inspect(ctx context.Context) (s joining, err error) {
	if err := cmp.Or(j.err, j.name.check()); err != nil {
		return s, err
	}
	s.plane, err = j.connectPlane(ctx)
	if err != nil {
		return s, err
	}
	hc, err := s.connectHosted(ctx, j.cluster)
	switch {
	case err != nil:
	case s.hosted != nil && hc.DeletionTimestamp != nil:
		err = fault.New("HostedCluster %s is being deleted", hc.Name).Fix("Finish that with `%s`.", tasks.ClusterDestroy)
	case s.hosted != nil:
		s.location, err = readLocation(ctx, j.cluster.Mgmt, s.hosted, hc)
	case j.recorded != nil:
		s.id = j.recorded.ID
	}
	if err != nil {
		return s, err
	}
	clusters, err := s.plane.Clusters(ctx)
	if err != nil {
		return s, err
	}
	for _, c := range clusters {
		if c.Name == string(j.name) {
			s.foreign = !j.name.owns(&c)
		}
	}
	return s, j.refusal(s.id, clusters...)
}

// refusal says why the cluster of that ID cannot join beside Karmada's present members.
func (j joiner) refusal(id string, clusters ...karmada.Cluster) error {
	const (
		unjoinFirst = "Run `%s` first. That takes Karmada's workloads off the cluster."
		otherMode   = "the cluster has joined in %s mode, and cannot change to %s"
	)
	if j.askedName != "" && j.askedName != j.name {
		return fault.New("the cluster has joined as %s, and cannot be renamed to %s", j.name, j.askedName).
			Fix(unjoinFirst, tasks.KarmadaUnjoin)
	}
	if j.recorded != nil && j.recorded.Mode != j.mode {
		return fault.New(otherMode, j.recorded.Mode, j.mode).Fix(unjoinFirst, tasks.KarmadaUnjoin)
	}
	for _, c := range clusters {
		sameName := c.Name == string(j.name)
		sameID := id != "" && c.Spec.ID == id
		switch {
		case sameName && !sameID:
			return fault.New("Karmada has a member named %s already, and it is another cluster (ID %s)", c.Name, c.Spec.ID).
				Fix("Set KARMADA_MEMBER_NAME to another name. If that member no longer exists, remove it with `%s`.",
					tasks.KarmadaUnjoin.With("FORCE=1"))
		case sameID && !sameName:
			return fault.New("the cluster is a member already, under the name %s", c.Name).Fix("Set KARMADA_MEMBER_NAME=%s.", c.Name)
		case sameName && c.DeletionTimestamp != nil:
			return fault.New("member %s is half way through leaving", c.Name).
				Fix("Run `%s` to finish that, then join again.", tasks.KarmadaUnjoin)
		case sameName && c.Spec.SyncMode != j.mode:
			return fault.New(otherMode, c.Spec.SyncMode, j.mode).Fix(unjoinFirst, tasks.KarmadaUnjoin)
		}
	}
	return nil
}

// recordMembership first waits for a cluster that was not available at the look.
func (j joiner) recordMembership(ctx context.Context, seen graph.Seen[joining]) (joining, error) {
	s := seen.Value
	err := wait.Until(ctx, func() (err error) {
		if s.hosted == nil {
			wait.Progress(ctx, "waiting for the cluster to be available")
			s, err = j.inspect(ctx)
		}
		if err == nil && s.hosted == nil {
			return wait.ErrNotYet
		}
		return err
	})
	if err != nil || s.foreign {
		return s, err
	}
	text, err := json.Marshal(j.membership(s))
	if err != nil {
		return s, err
	}
	return s, j.annotate(ctx, new(string(text)))
}

// The variables in which a script keeps the hosted cluster's ID and address.
const idVariable, apiVariable = "MEMBER_ID", "MEMBER_API"

func (j joiner) explainMembership() []string {
	return append(j.explainKubeconfigs(),
		shell.Capture(idVariable, karmada.OnMember.Command("oc get namespace kube-system --output 'jsonpath={.metadata.uid}'")),
		shell.Capture(apiVariable, karmada.OnMember.Command("oc whoami --show-server")))
}

// ready is pending until Karmada says that the member is Ready.
func (j joiner) ready(ctx context.Context, s sides) error {
	have, err := j.findCluster(ctx, s)
	switch {
	case err != nil:
		return err
	case have == nil:
		return wait.NotYet("Karmada does not list it")
	case have.Ready():
		return nil
	}
	_, whyNot := have.Readiness()
	if j.mode != karmada.Pull || s.hosted == nil {
		return wait.NotYet("%s", whyNot)
	}
	problem, err := s.hosted.PodsProblem(ctx, client.InNamespace(karmada.AgentNamespace))
	if err != nil {
		return err
	}
	return wait.NotYet("%s", cmp.Or(problem, whyNot+" (the agent must be able to reach "+s.plane.Config.Host+")"))
}
