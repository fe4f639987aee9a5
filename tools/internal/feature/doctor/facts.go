package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/web"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/feature/hosted/health"
	"hcpkit/tools/internal/feature/hosted/readiness"
	"hcpkit/tools/internal/feature/hosted/release"
	"hcpkit/tools/internal/flow"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/ui/cli"
)

const (
	// patience bounds the look at each side, so that one that hangs cannot hide the others.
	patience = 2 * time.Minute
	// proofPatience cuts short the proof's wait for new credentials to spread.
	proofPatience = 30 * time.Second
)

// patient is all that the rules know. They read nothing themselves.
type patient struct {
	name, namespace string
	settings        *settings.Values
	// spell writes a command as the user can paste it.
	spell          func(cluster string, c fault.Command) string
	settingsFaults []check.Result
	member         *flow.Member

	managementErr error
	missing       error
	// Snapshot is empty, with a nil Cluster, if there is no cluster or it cannot be read.
	health.Snapshot
	operatorTrouble string
	claims          []corev1.PersistentVolumeClaim
	services        []corev1.Service
	// lastWords holds the end of each crashing pod's log.
	lastWords   map[string]string
	pullSecret  error
	missingKeys []error
	// unread are the lesser reads that failed.
	unread []error

	signIn error
	// resources are the cloud's steps, less those whose needs are missing too.
	resources []graph.Outcome
	leftovers []graph.Outcome
	proof     error
	// machines holds the cloud's answer for each pool whose machines are not ready.
	machines map[string]error
}

func examine(ctx context.Context, s *cli.Session, cloud platform.Platform) (*patient, error) {
	v := s.Settings
	if err := v.Unconfigured(); err != nil {
		return nil, err
	}
	p := &patient{name: settings.ClusterName.Of(v), namespace: settings.ClusterNamespace.Of(v), settings: v, spell: s.Spell}
	p.settingsFaults = check.Run(ctx, v.Checks("", settings.Uses{Required: []*settings.Setting{settings.Prefix.Setting, settings.ClusterName.Setting, settings.ParentDNSZone.Setting}}))
	if p.name == "" || p.namespace == "" {
		return p, nil
	}
	opening, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	run := flow.Open(opening, s, cloud)
	p.member = run.Members[0]
	if p.managementErr = p.member.Unknown; p.managementErr == nil {
		p.missing = hosted.MustExist(s, p.member.Cluster)
	}
	if p.missing != nil {
		return p, nil
	}
	otherCloud := hosted.SamePlatform(p.member.Cluster, cloud.Name)
	p.settingsFaults = append(p.settingsFaults, check.Results(settings.Platform.CheckName(), p.name, otherCloud)...)

	defer s.Report.Watch("examining")()
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var wg sync.WaitGroup
	if p.managementErr == nil {
		wg.Go(func() { p.examineManagement(limited, run) })
	}
	// With faulty settings the cloud's resources would be looked for under the wrong names.
	if !check.Failed(p.settingsFaults) {
		wg.Go(func() { p.examineCloud(limited, run) })
	}
	wg.Wait()
	if p.signIn == nil && p.resources != nil {
		p.examineMachines(limited)
	}
	return p, ctx.Err()
}

func (p *patient) controlPlane() string { return hosted.ControlPlaneNamespace(p.namespace, p.name) }

func (p *patient) examineManagement(ctx context.Context, run *flow.Run) {
	snapshot, err := health.Take(ctx, p.member.Cluster)
	if err != nil {
		p.managementErr = fault.New("reading cluster %s: %w", p.name, err).Fix("Check your access to the management cluster.")
		return
	}
	p.Snapshot = *snapshot
	var claims corev1.PersistentVolumeClaimList
	var services corev1.ServiceList
	mgmt, inside := run.Mgmt, client.InNamespace(p.controlPlane())
	p.missingKeys, err = hosted.MissingKeys(ctx, p.member.Cluster)
	p.unread = []error{err, p.PodsErr, p.OperatorErr, p.Warnings.Err, mgmt.List(ctx, &claims, inside), mgmt.List(ctx, &services, inside)}
	p.claims, p.services = claims.Items, services.Items
	if p.Operator != nil && p.Operator.Status.AvailableReplicas == 0 {
		p.operatorTrouble = mgmt.DeploymentTrouble(ctx, p.Operator)
	}
	p.readLastWords(ctx, mgmt)
	secret, err := hosted.PullSecretOf(ctx, mgmt, p.Cluster)
	if err == nil {
		_, err = release.Inspect(ctx, web.Retrying(run.Transport), readiness.AcceptedRelease(p.Cluster), secret)
	}
	if p.pullSecret = err; err != nil && fault.FixOf(err) == "" {
		p.pullSecret, p.unread = nil, append(p.unread, err)
	}
}

// readLastWords reads the current logs: a container that waits to be restarted still has that of its last run.
func (p *patient) readLastWords(ctx context.Context, mgmt *kube.Client) {
	// More is read than shown, so that a secret of many lines is masked whole.
	const linesRead, bytesShown = 200, 400
	secrets := sync.OnceValues(func() (*masker, error) { return newMasker(ctx, mgmt, p.namespace, p.controlPlane()) })
	p.lastWords = map[string]string{}
	for i := range p.Pods {
		pod := &p.Pods[i]
		container := waitingFor(pod, crashing)
		if container == "" {
			continue
		}
		m, secretsErr := secrets()
		log, err := mgmt.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container, TailLines: new(int64(linesRead))}).DoRaw(ctx)
		if err := cmp.Or(secretsErr, err); err != nil {
			p.lastWords[pod.Name] = "its log cannot be shown: " + err.Error()
			continue
		}
		text := strings.TrimSpace(m.mask(string(log)))
		p.lastWords[pod.Name] = "its log ends: " + strings.ToValidUTF8(text[max(len(text)-bytesShown, 0):], "")
	}
}

func (p *patient) examineCloud(ctx context.Context, run *flow.Run) {
	if _, err := run.Account.SignIn().Run(ctx); fault.Stops(err) {
		p.signIn = err
		return
	}
	cloud, leftovers := p.member.Cloud, graph.For(p.name, "", p.member.Cloud.Leftovers()...)
	g, err := graph.New(append(run.CloudSteps(), leftovers...))
	if err != nil {
		p.signIn = err
		return
	}
	g.Survey(ctx)
	plan := g.Plan()
	absent, follows := map[*graph.Step]bool{}, map[*graph.Step]bool{}
	for _, o := range plan {
		absent[o.Step] = o.Step.Kind == graph.Resource && !o.State.Exists
	}
	g.Edges(func(need, step *graph.Step) { follows[step] = follows[step] || absent[need] })
	for _, o := range plan {
		switch {
		case follows[o.Step] || o.Status == graph.Skipped:
		case slices.Contains(leftovers, o.Step):
			p.leftovers = append(p.leftovers, o)
		case o.Step.Kind == graph.Resource:
			p.resources = append(p.resources, o)
		}
	}
	// Only the cluster's own key, and a whole picture of the cloud, prove anything.
	if key := p.member.Keys.InUse; key != nil && !slices.ContainsFunc(plan, graph.Outcome.Undone) {
		ctx, cancel := context.WithTimeout(ctx, proofPatience)
		defer cancel()
		p.proof = cloud.Prove(ctx, key)
	}
}

// examineMachines asks only about machines that do not exist: those that do hold their quota already.
func (p *patient) examineMachines(ctx context.Context) {
	p.machines = map[string]error{}
	for i := range p.Pools {
		pool := &p.Pools[i]
		if readiness.WantedNodes(pool) > 0 && readiness.OfPool(pool).Failing(hyperv1.NodePoolAllMachinesReadyConditionType) != nil {
			p.machines[pool.Name] = p.member.Cloud.CheckMachines(ctx, hosted.MachinesOf(pool, 1))
		}
	}
}

func (p *patient) lastWarning(kind, name string) string {
	var last *corev1.Event
	for i := range p.Warnings.ControlPlane {
		e := &p.Warnings.ControlPlane[i]
		if e.InvolvedObject.Kind == kind && e.InvolvedObject.Name == name && (last == nil || !readiness.LastSeen(e).Before(readiness.LastSeen(last))) {
			last = e
		}
	}
	if last == nil {
		return ""
	}
	return readiness.Quote(last)
}

// unexamined comes last, so that what could be seen is shown first.
func unexamined(p *patient) (all []finding) {
	for _, err := range fault.Split(p.signIn) {
		all = append(all, found(fault.New("the cloud was not examined: %w", err))...)
	}
	var failed []string
	for _, o := range slices.Concat(p.resources, p.leftovers) {
		if o.Err != nil {
			failed = append(failed, o.Step.Title+": "+o.Err.Error())
		}
	}
	if len(failed) > 0 {
		all = append(all, found(fault.New("part of the cloud could not be read").Fix("Check the network and your rights with `%s`.", tasks.Validate), failed...)...)
	}
	if err := errors.Join(p.unread...); err != nil {
		all = append(all, found(fault.Warn("part of the management cluster could not be read").Fix("Use an administrator's kubeconfig."), strings.Split(err.Error(), "\n")...)...)
	}
	if p.HostedErr != nil && p.available() {
		all = append(all, found(fault.Warn("the hosted cluster's nodes and operators were not examined").Fix("Run this where its API server can be reached."), p.HostedErr.Error())...)
	}
	return all
}
