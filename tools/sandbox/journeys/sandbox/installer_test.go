package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/harness"
)

const installerRights = `
apiVersion: v1
kind: Namespace
metadata: {name: install, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: install, name: admin}
---
apiVersion: v1
kind: Secret
metadata: {namespace: install, name: files}
stringData: {dns: marked}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: install}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, namespace: install, name: admin}]`

const installerJob = `
apiVersion: batch/v1
kind: Job
metadata: {namespace: install, name: %s}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: %s
      securityContext: {runAsNonRoot: true, runAsUser: %s, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: files, secret: {secretName: files}}]
      containers:
        - name: install
          image: operator:%s
          args: [install, %s]
          volumeMounts: [{name: files, mountPath: /files}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`

// The program here only shows what it was given; upstream's own is not at hand in a test.
func TestInstallerJobRunsTheGivenProgram(t *testing.T) {
	program := filepath.Join(t.TempDir(), "hypershift")
	script := "#!/bin/sh\necho \"$1 $(cat \"${2#*=}\") $(grep -c token: \"$KUBECONFIG\")\"\n"
	require.NoError(t, os.WriteFile(program, []byte(script), 0o700))
	box := harness.Start(t, "SANDBOX_HYPERSHIFT="+program)
	create(t, box, installerRights)
	create(t, box, installerJob, "given", "admin", "1000", "v1", "--pull-secret=/files/dns")
	state, log, err := awaitJob(t, box, "given")
	require.NoError(t, err)
	require.Equal(t, "Completed", state)
	require.Equal(t, "install marked 1\n", log)
}

// awaitJob returns the state and log of a Job's container once it is no longer running.
func awaitJob(t *testing.T, box *harness.Sandbox, name string) (state, log string, err error) {
	var pods corev1.PodList
	harness.Eventually(t, func() error {
		require.NoError(t, box.Kube.List(t.Context(), &pods, client.InNamespace("install"), client.MatchingLabels{"job-name": name}))
		if len(pods.Items) == 0 || len(pods.Items[0].Status.ContainerStatuses) == 0 {
			return fmt.Errorf("job %s has no container", name)
		}
		switch container := pods.Items[0].Status.ContainerStatuses[0].State; {
		case container.Waiting != nil:
			state = container.Waiting.Reason
		case container.Terminated != nil:
			state = container.Terminated.Reason
		default:
			return fmt.Errorf("job %s is running", name)
		}
		return nil
	})
	data, err := kubernetes.NewForConfigOrDie(box.Config).CoreV1().Pods("install").
		GetLogs(pods.Items[0].Name, &corev1.PodLogOptions{Follow: true}).DoRaw(t.Context())
	return state, string(data), err
}

func TestInstallerJob(t *testing.T) {
	box := harness.Start(t)
	create(t, box, installerRights)
	cases := []struct{ name, account, user, tag, args, state, log string }{
		{"image", "admin", "1000", "missing", "", "ImagePullBackOff", ""},
		{"root", "admin", "null", "v1", "", "CreateContainerConfigError", ""},
		{"flag", "admin", "1000", "v1", "--no-such-flag", "Error", "unknown flag: --no-such-flag"},
		{"file", "admin", "1000", "v1", "--pull-secret=/files/absent", "Error", "/files/absent"},
		{"rights", "default", "1000", "v1", "", "Error", "forbidden"},
		{"render", "default", "1000", "v1", "render, --outputs=resources, --format=json", "Completed", `"kind": "Deployment"`},
		{
			"install", "admin", "1000", "v1",
			"--wait-until-available, '--hypershift-image=operator:4.20-only', --external-dns-provider=azure, " +
				"--external-dns-domain-filter=example.com, --external-dns-credentials=/files/dns",
			"Completed", "successfully rolled out",
		},
	}
	for _, c := range cases {
		create(t, box, installerJob, c.name, c.account, c.user, c.tag, c.args)
	}
	for _, c := range cases {
		state, log, err := awaitJob(t, box, c.name)
		require.Equal(t, c.state, state, "%s: %s", c.name, log)
		require.Equal(t, c.log == "", err != nil, "%s: only a Pod that started has a log: %v", c.name, err)
		require.Contains(t, log, c.log)
	}

	var credentials corev1.Secret
	credentialsKey := client.ObjectKey{Namespace: "hypershift", Name: "external-dns-credentials"}
	require.NoError(t, box.Kube.Get(t.Context(), credentialsKey, &credentials))
	require.Equal(t, "marked", string(credentials.Data["credentials"]))
	var supported corev1.ConfigMap
	harness.Eventually(t, func() error {
		return box.Kube.Get(t.Context(), client.ObjectKey{Namespace: "hypershift", Name: "supported-versions"}, &supported)
	})
	require.Contains(t, supported.Data["supported-versions"], `{"versions":["4.20","4.19",`)
}
