package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/azcli"
	"hcpkit/tools/sandbox/internal/kubeapi"
	"hcpkit/tools/sandbox/internal/stage"
)

// againstBaseline runs the baseline in a new sandbox, and then measure in the same one.
func (b *Bench) againstBaseline(ctx context.Context, profile string, measure func(*box, *azcli.CLI, time.Duration) error) error {
	return b.inSandbox(ctx, profile, func(x *box) error {
		az, err := x.login(ctx)
		if err != nil {
			return err
		}
		defer az.Close()
		baseline, err := x.baseline(ctx, az)
		if err != nil {
			return err
		}
		return measure(x, az, baseline)
	})
}

func measureFastProfile(ctx context.Context, b *Bench) error {
	return b.againstBaseline(ctx, "fast", func(x *box, _ *azcli.CLI, baseline time.Duration) error {
		took, err := best(func(attempt int) (time.Duration, error) {
			u, err := x.newCluster(ctx, "fast"+strconv.Itoa(attempt))
			if err != nil {
				return 0, err
			}
			return x.measure(ctx, u, "azure:all")
		})
		if err == nil {
			b.sooner("azure:all, fast profile", took, 20, baseline)
		}
		return err
	})
}

func measureAzureProfile(ctx context.Context, b *Bench) error {
	return b.againstBaseline(ctx, "azure", func(x *box, az *azcli.CLI, baseline time.Duration) error {
		if err := x.measureAll(ctx); err != nil {
			return err
		}
		if _, err := x.run(ctx, "mgmt:install"); err != nil {
			return err
		}
		u, err := x.newCluster(ctx, "setup")
		if err != nil {
			return err
		}
		if err := x.measureSubmission(ctx, u, baseline); err != nil {
			return err
		}
		return x.measureNothingToDo(ctx, u, az)
	})
}

func (x *box) measureAll(ctx context.Context) error {
	u, err := x.newCluster(ctx, "all")
	if err != nil {
		return err
	}
	floor, err := x.floorOf(ctx, u, "azure:all", "")
	if err != nil {
		return err
	}
	took, err := x.measure(ctx, u, "azure:all")
	if err == nil {
		x.bench.within("azure:all", took, 1.10, "its floor", floor)
	}
	return err
}

func (x *box) kube() (client.WithWatch, error) {
	config, err := clientcmd.BuildConfigFromFlags("", x.folder.Path(stage.KubeconfigFile))
	if err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: kubeapi.NewScheme()})
}

// measureSubmission takes the moment from the API server, not from what the task says.
func (x *box) measureSubmission(ctx context.Context, u user, baseline time.Duration) error {
	floor, err := x.floorOf(ctx, u, "setup", "cluster/hosted-cluster")
	if err != nil {
		return err
	}
	kube, err := x.kube()
	if err != nil {
		return err
	}
	clusters, err := kube.Watch(ctx, &hyperv1.HostedClusterList{})
	if err != nil {
		return err
	}
	start, submitted := time.Now(), make(chan time.Duration, 1)
	go func() {
		defer close(submitted)
		if event := <-clusters.ResultChan(); event.Type == watch.Added {
			submitted <- time.Since(start)
		}
	}()
	_, err = x.measure(ctx, u, "setup")
	clusters.Stop()
	if err != nil {
		return err
	}
	took, seen := <-submitted
	if !seen {
		return errors.New("the API server did not announce the HostedCluster")
	}
	x.bench.within("setup until submitted", took, 1.15, "its floor", floor)
	x.bench.sooner("setup until submitted", took, 5, baseline)
	return nil
}

func (x *box) measureNothingToDo(ctx context.Context, u user, az *azcli.CLI) error {
	writes, err := x.azureWrites()
	if err != nil {
		return err
	}
	before, err := x.objects(ctx)
	if err != nil {
		return err
	}
	var ours []time.Duration
	// Taking turns gives both the same load, and Azure's limits time to refill.
	theirs, err := best(func(int) (time.Duration, error) {
		took, err := x.measure(ctx, u, "setup")
		if ours = append(ours, took); err != nil {
			return 0, err
		}
		return timed(func() error {
			_, err := az.Run(ctx, "group", "show", "--name", "setup-common")
			return err
		})
	})
	if err != nil {
		return err
	}
	after, err := x.objects(ctx)
	if err != nil {
		return err
	}
	allWrites, err := x.azureWrites()
	x.bench.within("setup with nothing to do", slices.Min(ours), 3, "az group show", theirs)
	x.bench.none("setup with nothing to do", allWrites-writes+changed(before, after), "writes")
	return err
}

// objects gives the version of each object of the kinds that setup writes. For a
// cluster and its pools that is the generation, since the operator writes their status.
func (x *box) objects(ctx context.Context) (map[string]string, error) {
	kube, err := x.kube()
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, list := range []client.ObjectList{
		&corev1.NamespaceList{}, &corev1.SecretList{}, &corev1.ConfigMapList{}, &hyperv1.HostedClusterList{}, &hyperv1.NodePoolList{},
	} {
		err = errors.Join(err, kube.List(ctx, list), meta.EachListItem(list, func(item runtime.Object) error {
			obj := item.(client.Object)
			version := obj.GetResourceVersion()
			if obj.GetGeneration() > 0 {
				version = fmt.Sprint(obj.GetGeneration(), obj.GetLabels(), obj.GetAnnotations())
			}
			versions[string(obj.GetUID())] = version
			return nil
		}))
	}
	return versions, err
}

func changed(before, after map[string]string) int {
	all := maps.Clone(before)
	maps.Copy(all, after)
	maps.DeleteFunc(all, func(uid, _ string) bool { return before[uid] == after[uid] })
	return len(all)
}
