package install

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/feature/karmada"
	"hcpkit/tools/internal/kube"
)

const (
	// planeName is that of the control plane's Helm release, or of the operator's Karmada object.
	planeName       = "karmada"
	operatorRelease = "karmada-operator"
)

func (i installer) release() string {
	if i.Method == karmada.Operator {
		return operatorRelease
	}
	return planeName
}

func (i installer) helmInstallArgs(ctx context.Context, valuesFiles ...string) ([]string, error) {
	version, err := exec.CommandContext(ctx, i.program, "version", "--short").Output()
	if err != nil {
		return nil, fault.New("`%s version` failed: %w", i.program, err).Fix("Set KARMADA_HELM to the path of Helm 3 or 4.")
	}
	chart := cmp.Or(i.chartPath, releaseURL(i.Version, i.release()+"-chart-"+i.Version+".tgz"))
	args := []string{"upgrade", i.release(), chart, "--install", "--namespace", i.Namespace, "--timeout", i.timeout.String()}
	for _, file := range valuesFiles {
		args = append(args, "--values", file)
	}
	// Helm 4's server-side apply stops at any field that another has written, as after
	// `oc scale`, and at all of a StatefulSet that was made again. Helm 3 lacks the flag.
	if !strings.HasPrefix(string(version), "v3.") {
		args = append(args, "--server-side=false")
	}
	return args, nil
}

// helmUninstallArgs skip the chart's post-delete hook. It deletes from the host cluster the objects that it had
// put in the control plane: namespaces karmada-system and karmada-cluster and kube-public/cluster-info among them.
func (i installer) helmUninstallArgs() []string {
	return []string{"uninstall", i.release(), "--namespace", i.Namespace, "--no-hooks"}
}

// releaseStatus reads the labels of Helm's newest record. It is empty if there is no release.
func (i installer) releaseStatus(ctx context.Context) (status string, err error) {
	var records metav1.PartialObjectMetadataList
	records.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err = i.host.List(ctx, &records, client.InNamespace(i.Namespace), client.MatchingLabels{"owner": "helm", "name": i.release()})
	newest := -1
	for _, record := range records.Items {
		revision, _ := strconv.Atoi(record.Labels["version"]) // Helm writes a number.
		if revision > newest {
			newest = revision
			status = record.Labels["status"]
		}
	}
	return status, err
}

// runHelm installs or upgrades the method's chart. Helm waits for nothing but the chart's hooks.
func (i installer) runHelm(ctx context.Context, dir string) error {
	values, err := i.values()
	if err != nil {
		return err
	}
	var paths []string
	for n, content := range [][]byte{values, i.further.content} {
		if content == nil {
			continue
		}
		paths = append(paths, filepath.Join(dir, "values-"+strconv.Itoa(n)+".yaml"))
		if err := files.Write(paths[n], content); err != nil {
			return err
		}
	}
	args, err := i.helmInstallArgs(ctx, paths...)
	if err != nil {
		return err
	}
	if err := i.clearInterruptedHelm(ctx, dir); err != nil {
		return err
	}
	return i.run(ctx, dir, args...)
}

// startsAfresh reports that an unfinished install is removed first. Only an
// install makes the chart's certificates, and karmadactl init cannot run twice.
func (i installer) startsAfresh() bool {
	return i.earlier != nil && !i.earlier.Finished && i.Method != karmada.Operator
}

// mustUninstall reports whether a release with that status cannot be upgraded.
func (i installer) mustUninstall(status string) bool {
	return status != "" && i.startsAfresh() || status == "pending-install" || status == "uninstalling"
}

// pendingRevisions selects the records of interrupted upgrades, which make Helm refuse any other.
// Without them it goes on from the last revision that ended. A rollback would run the older version in between.
func (i installer) pendingRevisions() string {
	return "owner=helm,name=" + i.release() + ",status in (pending-upgrade,pending-rollback)"
}

// clearInterruptedHelm removes what an interrupted Helm leaves, which Helm itself will not.
func (i installer) clearInterruptedHelm(ctx context.Context, dir string) error {
	status, err := i.releaseStatus(ctx)
	switch {
	case i.mustUninstall(status):
		err = i.run(ctx, dir, i.helmUninstallArgs()...)
	case strings.HasPrefix(status, "pending-"):
		err = i.forgetPendingRevisions(ctx)
	}
	if err != nil || !i.startsAfresh() {
		return err
	}
	return i.discardEtcd(ctx)
}

func (i installer) forgetPendingRevisions(ctx context.Context) error {
	pending, err := labels.Parse(i.pendingRevisions())
	if err != nil {
		return err
	}
	selected := client.MatchingLabelsSelector{Selector: pending}
	return i.host.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(i.Namespace), selected)
}

func (i installer) explainHelm(ctx context.Context) (commands []string) {
	status, statusErr := i.releaseStatus(ctx)
	values, valuesErr := i.values()
	fetch, further := i.explainFurtherValues()
	args, argsErr := i.helmInstallArgs(ctx, append([]string{"-"}, further...)...)
	if err := cmp.Or(statusErr, valuesErr, argsErr); err != nil {
		return []string{shell.Unshowable(err)}
	}
	switch {
	case i.mustUninstall(status):
		commands = []string{commandLine("helm", i.helmUninstallArgs())}
	case strings.HasPrefix(status, "pending-"):
		commands = []string{karmada.OnHost.OC("delete", "secret", "--namespace", i.Namespace, "--selector", i.pendingRevisions())}
	}
	if i.startsAfresh() {
		commands = append(commands, karmada.OnHost.Delete(i.etcdLeftovers()...)...)
	}
	commands = slices.Concat(commands, fetch, []string{shell.Pipe(string(values), commandLine("helm", args))})
	if len(fetch) > 0 {
		commands = append(commands, shell.Line("rm", "-r", shell.Var(storedValuesFolder)))
	}
	return commands
}

// staticResourceJob puts Karmada's CRDs and webhooks in the control plane. It is no hook, so Helm
// neither waits for it nor runs it again, and a Job that exists cannot be upgraded.
func (i installer) staticResourceJob() *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: planeName + "-static-resource"}}
}

// runChart installs the chart karmada, and waits until its Job has succeeded and its components run.
func (i installer) runChart(ctx context.Context, dir string) error {
	if err := i.host.DiscardAndWait(ctx, i.staticResourceJob()); err != nil {
		return err
	}
	if err := i.runHelm(ctx, dir); err != nil {
		return err
	}
	if err := i.publishEtcdPeers(ctx); err != nil {
		return err
	}
	if err := i.startEtcdTogether(ctx); err != nil {
		return err
	}
	if err := wait.Until(ctx, func() error { return i.chartDone(ctx) }); err != nil {
		return err
	}
	return i.host.Discard(ctx, i.staticResourceJob())
}

func (i installer) chartDone(ctx context.Context) error {
	job, found, err := kube.Lookup(ctx, i.host, i.staticResourceJob())
	if err != nil {
		return err
	}
	var awaited string
	if found {
		awaited = kube.Title(job)
		for _, condition := range job.Status.Conditions {
			switch {
			case condition.Status != corev1.ConditionTrue:
			case condition.Type == batchv1.JobComplete:
				awaited = ""
			case condition.Type == batchv1.JobFailed:
				return fault.New("%s, which puts Karmada's CRDs in the control plane, failed: %s", kube.Title(job), condition.Message).
					Fix("`oc logs --namespace %s job/%s` says why. Mend that, and run the task again.", job.Namespace, job.Name)
			}
		}
	}
	components, err := i.components(ctx)
	if err != nil {
		return err
	}
	return i.awaiting(ctx, cmp.Or(firstUnready(components), awaited))
}

func (i installer) explainChart(ctx context.Context) []string {
	job := i.staticResourceJob()
	return slices.Concat(
		karmada.OnHost.Delete(job),
		i.explainHelm(ctx),
		i.explainPublishEtcdPeers(),
		i.explainStartEtcdTogether(),
		[]string{kube.OC(job, "wait", "--for", "condition=Complete", "--timeout", i.timeout.String())},
		i.explainRollouts(),
		karmada.OnHost.Delete(job),
	)
}
