// Package importer is `task cluster:import`: it writes the settings of a cluster that was made without hcpkit.
// It only reads the management cluster, and needs no cloud.
package importer

import (
	"context"
	"errors"
	"io/fs"
	"os"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/check"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/files"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/hosted"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
	"hcpkit/tools/internal/platform/clouds"
	"hcpkit/tools/internal/ui/cli"
)

// Commands holds cluster:import.
func Commands() cli.Commands { return cli.Commands{tasks.ClusterImport: run} }

func run(ctx context.Context, s *cli.Session) (err error) {
	if !s.Settings.IsSet(settings.ClusterName) {
		return fault.New("CLUSTER_NAME is not given").
			Fix("Add CLUSTER_NAME=... to the command. `%s` shows the clusters, and their CLUSTER_NAMESPACE.", tasks.ClusterList)
	}
	if s.Settings, err = withExistingFile(s.Invocation); err != nil {
		return err
	}
	c, err := hosted.Find(ctx, s)
	if c != nil && c.Unknown == nil && c.Existing == nil {
		return fault.New("%w", err).Fix("`%s` shows each CLUSTER_NAME with its CLUSTER_NAMESPACE.", tasks.ClusterList)
	}
	if err != nil {
		return err
	}
	if err := importable(c.Existing); err != nil {
		return err
	}
	cluster, err := read(ctx, c)
	if err != nil {
		return err
	}
	written, remarks := cluster.files(s.Settings, s.Dir)
	if fault.Stops(remarks) {
		return remarks
	}

	b := graph.NewBuilder().For(c.Name)
	var earlier graph.Node
	for _, f := range written {
		earlier = f.add(b, c.Name, earlier)
	}
	job := gate.Job{
		Checks: []check.Check{check.Known("import/objects", c.Name, remarks)},
		Steps:  b,
		Next:   s.SuggestionsFromFile(tasks.Plan),
	}
	if err := s.Apply(ctx, job); err != nil {
		return err
	}
	if s.DryRunning() {
		for _, f := range written {
			s.Report.Say("\n%s would hold:\n\n%s", files.Display(f.path), f.text)
		}
	}
	return nil
}

func importable(hc *hyperv1.HostedCluster) error {
	switch {
	case hc.DeletionTimestamp != nil:
		return fault.New("cluster %s is being deleted", hc.Name).Fix("There is nothing to import.")
	case clouds.Of(hc.Spec.Platform.Type) == clouds.Other:
		return fault.New("cluster %s runs on %s", hc.Name, hc.Spec.Platform.Type).
			Fix("Only clusters on Azure and AWS can be imported.")
	case kube.Owned(hc):
		return fault.New("hcpkit manages cluster %s already, and would not repair it as an imported one", hc.Name).
			Fix("Use the settings that it was made with. `%s` shows those that name its resources.", hosted.ShowRecord(hc))
	}
	return nil
}

// read fetches the objects whole, and the schemas that tell their defaults.
func read(ctx context.Context, c *platform.Cluster) (l live, err error) {
	l.cluster = c.Whole
	pools, err := c.WholePools(ctx)
	if err != nil {
		return l, err
	}
	for _, pool := range pools {
		if pool.GetDeletionTimestamp() == nil {
			l.pools = append(l.pools, pool)
		}
	}
	var clusterErr, poolErr error
	l.clusterSchema, clusterErr = readSchema(ctx, c.Mgmt, "hostedclusters")
	l.poolSchema, poolErr = readSchema(ctx, c.Mgmt, "nodepools")
	return l, errors.Join(clusterErr, poolErr)
}

// file is one that an import writes.
type file struct{ id, path, text string }

// add adds a step that never replaces a file. One that holds the text already is left from an interrupted import.
func (f file) add(b *graph.Builder, cluster string, after graph.Node) graph.Node {
	taken := fault.New("%s exists already, and an import replaces no file", files.Display(f.path)).
		Fix("Move it away, or write into a folder of the cluster's own with ENV_FILE=%s/.env.", cluster)
	return graph.AddPlain(b, graph.Plain{
		ID: "import/" + f.id, Title: "file " + files.Display(f.path), Kind: graph.File, Needs: []graph.Node{after},
		Look: func(context.Context) (graph.State, error) {
			have, err := os.ReadFile(f.path)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return graph.State{}, nil
			case err == nil && string(have) != f.text:
				return graph.State{Exists: true, Conflict: taken}, nil
			}
			return graph.State{Exists: true}, err
		},
		Apply: func(context.Context) error {
			if err := files.Create(f.path, []byte(f.text)); !errors.Is(err, fs.ErrExist) {
				return err
			}
			return taken
		},
		Explain: func(context.Context) []string { return shell.SaveInFolder(f.text, f.path) },
	})
}
