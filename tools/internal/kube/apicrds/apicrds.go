// Package apicrds finds the CRDs of HyperShift's API module, for the sandbox to install and a release to ship.
package apicrds

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
)

const apiPackage = "github.com/openshift/hypershift/api/hypershift/v1beta1"

// Names are the CRDs whose schema judges what hcpkit sends.
var Names = []string{"hostedclusters.hypershift.openshift.io", "nodepools.hypershift.openshift.io"}

// Shipped is where a release archive holds a CRD, from its top folder.
func Shipped(name string) string { return "bin/crds/" + name + ".yaml" }

// Files gives a path for each of Names: in the release archive at root, or in the module that the checkout at root pins.
func Files(ctx context.Context, root string) (paths []string, err error) {
	if !files.Exists(filepath.Join(root, "go.mod")) {
		for _, name := range Names {
			paths = append(paths, filepath.Join(root, Shipped(name)))
		}
		return paths, nil
	}
	cmd := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", "-find", apiPackage)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = root, &stderr
	dir, err := cmd.Output()
	if err != nil {
		return nil, fault.New("finding the CRDs in %s: %w %s", apiPackage, err, &stderr).
			Fix("Put Go on PATH, or set SANDBOX_CRDS to a folder that holds the HostedCluster and NodePool CRDs.")
	}
	generated := filepath.Join(strings.TrimSpace(string(dir)), "zz_generated.featuregated-crd-manifests")
	for _, name := range Names {
		paths = append(paths, filepath.Join(generated, name, "AAA_ungated.yaml"))
	}
	return paths, nil
}
