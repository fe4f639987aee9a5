package hosted

import (
	"context"
	"crypto/sha256"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/clouds"
	"hcpkit/tools/internal/ui/cli"
)

// Aim makes the clusters the session's target. They share one management cluster.
func Aim(s *cli.Session, clusters ...*platform.Cluster) {
	s.Target = cli.Target{UIDs: map[string]string{}}
	leases := map[string]string{}
	for _, c := range clusters {
		s.Target.Management, s.Target.ManagementUID = c.Mgmt.Address(), c.Mgmt.UID
		if c.Name == "" || c.Namespace == "" {
			continue
		}
		s.Target.Clusters = append(s.Target.Clusters, c.Title())
		if c.Existing != nil {
			s.Target.UIDs[c.Title()] = string(c.Existing.UID)
			// A task that signs in to the cloud replaces this with the account's own word.
			s.Target.Cloud = func() string { return clouds.Describe(c.Existing).Where }
		}
		if c.Unknown == nil {
			leases[LeaseName(c.Title())] = "cluster " + c.Title()
			s.Target.Lock = lock{kube.Lock{Client: c.Mgmt, Leases: leases, Task: s.Task.Name}}
		}
	}
}

// LeaseName is that of the Lease in kube-system that the run which changes a cluster holds.
func LeaseName(title string) string {
	sum := sha256.Sum256([]byte(title))
	return fmt.Sprintf("hcpkit-cluster-%x", sum[:8])
}

// lock lets a user go on whose rights cover the cluster, but not kube-system's Leases.
type lock struct{ kube.Lock }

func (l lock) Hold(ctx, waitCtx context.Context, waiting func(string)) (context.Context, func() error, error) {
	held, release, err := l.Lock.Hold(ctx, waitCtx, waiting)
	if apierrors.IsForbidden(err) {
		err = fault.Warn("this run cannot keep others from changing the cluster meanwhile: %w", err).
			Fix("Allow this user to manage Leases in kube-system.")
	}
	return held, release, err
}
