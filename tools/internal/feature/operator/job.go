package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/kube"
)

const (
	installerLabel = "hcpkit/installer"
	installerName  = "installer"
	filesDir       = "/etc/hcpkit"
	jobDeadline    = 20 * time.Minute
	// troubleLimit is how long a Pod may be unable to start, for a reason that may pass.
	troubleLimit = 3 * time.Minute
)

// jobs runs the operator image's entrypoint in a temporary namespace.
type jobs struct {
	client    *kube.Client
	image     string
	openShift bool
	pull      []byte
	namespace *corev1.Namespace
	runs      int
}

func (o *Operator) newJobs(ctx context.Context, image string) (*jobs, error) {
	apis, err := o.servedAPIs(ctx)
	if err != nil {
		return nil, err
	}
	pull, err := o.pullSecret()
	if err != nil {
		return nil, err
	}
	// A fresh name need not wait until an earlier run's namespace is gone.
	namespace := &corev1.Namespace{ObjectMeta: kube.Meta("", "hcpkit-installer-"+rand.String(5))}
	kube.AddLabels(namespace, map[string]string{
		installerLabel:                                   "true",
		"pod-security.kubernetes.io/enforce":             "restricted",
		"security.openshift.io/scc.podSecurityLabelSync": "false",
	})
	return &jobs{client: o.client, image: image, openShift: apis.AssignsUsers(), pull: pull, namespace: namespace}, nil
}

func (j *jobs) dir() string { return filesDir }

func (j *jobs) close(ctx context.Context) error { return dismantle(ctx, j.client, j.namespace.Name) }

func (j *jobs) run(ctx context.Context, c call) (string, error) {
	wait.Progress(ctx, "starting hypershift %s in namespace %s", c.purpose, j.namespace.Name)
	if j.runs++; j.runs == 1 {
		if err := j.prepare(ctx); err != nil {
			return "", fmt.Errorf("prepare the installer's namespace: %w", err)
		}
	}
	job := j.job(fmt.Sprintf("%s-%d", installerName, j.runs), c)
	var objects []client.Object
	if len(c.files) > 0 {
		objects = append(objects, &corev1.Secret{ObjectMeta: kube.Meta(job.Namespace, job.Name), Data: c.files})
	}
	if c.admin {
		objects = append(objects, j.binding())
	}
	for _, object := range append(objects, job) {
		if err := j.client.Ensure(ctx, object); err != nil {
			return "", fmt.Errorf("create %s: %w", kube.Title(object), err)
		}
	}
	return j.follow(ctx, job, c)
}

func (j *jobs) prepare(ctx context.Context) error {
	name := j.namespace.Name
	if err := j.client.Ensure(ctx, j.namespace); err != nil {
		return err
	}
	if err := j.client.Get(ctx, client.ObjectKey{Name: name}, j.namespace); err != nil { // For its UID, if the reply was lost.
		return err
	}
	if j.pull != nil {
		secret := &corev1.Secret{ObjectMeta: kube.Meta(name, pullSecretName), Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: j.pull}}
		if err := j.client.Ensure(ctx, secret); err != nil {
			return err
		}
	}
	return j.client.Ensure(ctx, &corev1.ServiceAccount{ObjectMeta: kube.Meta(name, installerName)})
}

// binding grants everything, because the installer hands out rights that it must hold itself.
func (j *jobs) binding() *rbacv1.ClusterRoleBinding {
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: kube.Meta("", j.namespace.Name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: j.namespace.Name, Name: installerName}},
	}
	binding.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: j.namespace.Name, UID: j.namespace.UID}}
	return binding
}

func (j *jobs) job(name string, c call) *batchv1.Job {
	pod := corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		ServiceAccountName:           installerName,
		AutomountServiceAccountToken: new(c.admin),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: installerName, Image: j.image, Args: c.args,
			// As the operator's Pods do, so that a moving tag means the same image to both as far as it can.
			ImagePullPolicy: corev1.PullIfNotPresent,
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi"),
			}},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
	if !j.openShift {
		pod.SecurityContext.RunAsUser = new(kube.UnprivilegedUser) // The image names no user.
	}
	if j.pull != nil {
		pod.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pullSecretName}}
	}
	if len(c.files) > 0 {
		pod.Volumes = []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "files", MountPath: filesDir, ReadOnly: true}}
	}
	return &batchv1.Job{
		ObjectMeta: kube.Meta(j.namespace.Name, name),
		Spec: batchv1.JobSpec{
			BackoffLimit:          new(int32(0)),
			ActiveDeadlineSeconds: new(int64(jobDeadline.Seconds())),
			Template: corev1.PodTemplateSpec{
				// A cluster-admin would otherwise get the anyuid SCC, which assigns no user.
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"openshift.io/required-scc": "restricted-v2"}},
				Spec:       pod,
			},
		},
	}
}

// follow waits until the Job's Pod ends, and returns its log.
func (j *jobs) follow(ctx context.Context, job *batchv1.Job, c call) (log string, err error) {
	started := time.Now()
	untroubled := started
	err = graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		if err := j.client.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.JobNameLabel: job.Name}); err != nil {
			return false, err
		}
		var trouble string
		if len(pods.Items) == 0 {
			trouble = "the Job has no Pod" + j.client.LastWarning(ctx, job)
		} else if pod := &pods.Items[0]; pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			log, err = j.outcome(ctx, pod, c)
			return true, err
		} else {
			trouble = kube.PodTrouble(pod)
		}
		switch {
		case trouble == "":
			untroubled = time.Now()
			wait.Progress(ctx, "running hypershift %s", c.purpose)
		case len(pods.Items) > 0 && kube.Lasting(trouble) || time.Since(untroubled) > troubleLimit:
			return false, fault.New("the installer cannot run: %s", trouble).
				Fix("Check that the cluster's nodes can pull and run %s (%s, with %s), or set %s to a local hypershift program.",
					j.image, settings.HypershiftImage.Name, settings.PullSecret.Name, settings.HypershiftCLI.Name)
		case time.Since(started) > 5*time.Second:
			wait.Progress(ctx, "%s", trouble)
		}
		return false, nil
	})
	return log, err
}

func (j *jobs) outcome(ctx context.Context, pod *corev1.Pod, c call) (string, error) {
	log, err := j.client.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(ctx)
	if err != nil {
		err = fmt.Errorf("read the installer's log: %w", err)
	}
	switch {
	case pod.Status.Phase == corev1.PodFailed && err != nil:
		return "", c.failure(kube.PodTrouble(pod), err.Error())
	case pod.Status.Phase == corev1.PodFailed:
		return "", c.failure(kube.PodTrouble(pod), string(log))
	case c.admin:
		return "", nil // Only its exit code counts.
	}
	return string(log), err
}

// leftovers are the namespaces of installers that are running, or whose run was killed.
func (o *Operator) leftovers(ctx context.Context) (names []string, err error) {
	var namespaces corev1.NamespaceList
	err = o.client.List(ctx, &namespaces, client.MatchingLabels{installerLabel: "true", kube.OwnerLabel: kube.Owner})
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp == nil {
			names = append(names, namespace.Name)
		}
	}
	return names, err
}

// dismantle takes an installer's rights, Jobs and Secrets at once. The emptied namespace follows in its own time.
func dismantle(ctx context.Context, c *kube.Client, namespace string) error {
	err := errors.Join(
		c.Discard(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: kube.Meta("", namespace)}),
		c.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(namespace), client.PropagationPolicy(metav1.DeletePropagationBackground)),
		c.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(namespace)),
	)
	if err == nil { // Otherwise the namespace stays, as the mark by which the next run finds the rest.
		err = c.Discard(ctx, &corev1.Namespace{ObjectMeta: kube.Meta("", namespace)})
	}
	if err != nil {
		return fault.New("cannot remove the installer's namespace %s and its ClusterRoleBinding: %v", namespace, err).Fix("The next run removes them.") //nolint:errorlint // One fault, not several.
	}
	return nil
}
