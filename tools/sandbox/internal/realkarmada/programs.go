package realkarmada

import (
	"os/exec"
	"path/filepath"
	"strings"

	"hcpkit/tools/internal/engine/fault"
)

const (
	// podIP stands in a server's flags for its Pod's loopback address.
	podIP = "$(SANDBOX_POD_IP)"
	// unprivilegedHTTPS is where a Pod's port 443 is, since only root may listen on that.
	unprivilegedHTTPS = "10443"

	bindAddress = "--bind-address=" + podIP
	metrics     = "--metrics-bind-address=" + podIP + ":8080"
	health      = "--health-probe-bind-address=" + podIP + ":10357"
	profiling   = "--profiling-bind-address=" + podIP + ":6060"
	securePort  = "--secure-port=" + unprivilegedHTTPS
)

// servers are the images that run as processes, each with the flags that keep it on its Pod's address.
// By default every one would listen on all of the machine's interfaces.
var servers = map[string][]string{
	"etcd":                         {"--initial-advertise-peer-urls=http://" + podIP + ":2380", "--unsafe-no-fsync"},
	"kube-apiserver":               {bindAddress, "--advertise-address=" + podIP, "--endpoint-reconciler-type=none"},
	"kube-controller-manager":      {bindAddress},
	"karmada-aggregated-apiserver": {bindAddress, securePort, profiling},
	"karmada-metrics-adapter":      {bindAddress, securePort, metrics, profiling},
	"karmada-webhook":              {bindAddress, metrics, health, profiling},
	"karmada-controller-manager":   {metrics, health, profiling},
	"karmada-scheduler":            {metrics, health, profiling},
	"karmada-agent":                {metrics, health, profiling},
	"karmada-operator":             {metrics, health},
}

// Programs are the user's copies, by the names that Karmada's images and releases give them.
type Programs map[string]string

// Find looks for every file in folder, and for the programs that are not Karmada's on PATH too.
func Find(folder string) (Programs, error) {
	found := Programs{}
	var missing []string
	note := func(name, path string, err error) {
		if err == nil {
			// A Pod sees the file alone, and not what a link to it leads to.
			found[name], err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			missing = append(missing, name)
		}
	}
	// etcd is not taken from PATH: one older than Karmada's has no /readyz.
	for _, name := range []string{
		"karmadactl", "karmada-agent", "karmada-aggregated-apiserver", "karmada-controller-manager",
		"karmada-metrics-adapter", "karmada-operator", "karmada-scheduler", "karmada-webhook", "etcd",
	} {
		path, err := exec.LookPath(filepath.Join(folder, name))
		note(name, path, err)
	}
	for _, name := range []string{"helm", "kubectl", "cfssl", "cfssljson", "openssl", "curl", "bwrap"} {
		path, err := exec.LookPath(filepath.Join(folder, name))
		if err != nil {
			path, err = exec.LookPath(name)
		}
		note(name, path, err)
	}
	for _, pattern := range releaseFiles {
		path, err := findOne(folder, pattern)
		note(pattern, path, err)
	}
	if len(missing) > 0 {
		return nil, fault.New("SANDBOX_KARMADA: %s lacks %s", folder, strings.Join(missing, ", ")).
			Fix("Put them there, or unset it. docs/sandbox-karmada.md says where each comes from.")
	}
	return found, nil
}
