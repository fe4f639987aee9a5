package azure

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/memo"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/platform/azure/access"
)

const pollPause = time.Second

// envelope is what every Resource Manager resource has.
type envelope struct {
	tags               tags
	location, progress string
}

// resource is a tagged Resource Manager resource. It does the looking, the
// ownership and the waiting, so that each kind only says what is particular to it.
type resource[T any] struct {
	cloud     *Cloud
	title, id string
	own       tenure
	// in is the group, where that is one of ours.
	in *group
	// regional resources must lie in LOCATION.
	regional bool

	get      func(context.Context) (T, error)
	envelope func(T) envelope
	want     func() T
	// put creates the resource from want, or writes back a changed copy of the live one.
	put    func(context.Context, T) (T, error)
	delete func(context.Context) error
	// mend, if set, corrects a copy of the live resource and returns what it changed.
	mend func(*T) []graph.Diff
	// inspect, if set, adds to the state what mend cannot repair. It also runs for a missing resource.
	inspect func(context.Context, *graph.State) error

	// live is nil while the resource does not exist. A step that does not need this one reads it through seen.
	live   *T
	liveMu sync.Mutex
	state  graph.State
	// first is the read that the survey shares with Guard, which runs beside it.
	first  memo.Value[T]
	looked bool
}

func (r *resource[T]) step(name string, needs ...string) *graph.Step {
	var parents []string
	if r.in != nil {
		parents = []string{r.in.step.Name}
	}
	return &graph.Step{
		Name: name, Title: r.title, Needs: append(needs, parents...), Parents: parents, Look: r.look, Apply: r.apply, Remove: r.remove,
		ExplainRemove: func() []string { return []string{shell.Cmd("az", "resource", "delete", "--ids", r.id)} },
	}
}

func (r *resource[T]) ours() bool { return r.live == nil || !r.state.Foreign }

// seen is the resource as last read or written, or empty.
func (r *resource[T]) seen() T {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	return value(r.live)
}

func (r *resource[T]) setLive(live *T) {
	r.liveMu.Lock()
	defer r.liveMu.Unlock()
	r.live = live
}

func (r *resource[T]) getFirst(ctx context.Context) (T, error) {
	return r.first.Get(func() (T, error) { return r.get(ctx) })
}

func (r *resource[T]) refresh(ctx context.Context) error {
	get := r.get
	if !r.looked {
		get = r.getFirst
	}
	r.looked = true
	r.setLive(nil)
	if r.in != nil && r.in.live == nil {
		return nil
	}
	live, err := get(ctx)
	if err == nil {
		r.setLive(&live)
	}
	return access.IgnoreNotFound(err)
}

func (r *resource[T]) look(ctx context.Context) (graph.State, error) {
	r.state = graph.State{}
	if err := r.refresh(ctx); err != nil {
		return r.state, err
	}
	if r.live != nil {
		r.state = r.examine()
	} else if r.own == brought {
		r.state.Conflict = fault.New("your %s does not exist: %s", r.title, r.id).Fix("Check VNET_ID, SUBNET_ID and NSG_ID.")
	}
	if r.inspect == nil {
		return r.state, nil
	}
	err := r.inspect(ctx, &r.state)
	return r.state, err
}

func (r *resource[T]) examine() graph.State {
	c, have := r.cloud, r.envelope(*r.live)
	state := c.judge(r.title, r.own, have.tags, c.tagsFor(r.own))
	// The managed group takes along whatever in it is not someone else's.
	state.GoesWithParent = r.in != nil && r.in == c.managed && r.in.ours() && c.verdict(r.own, have.tags).Taken(true)
	if state.AllowedBy == fault.Adopt && r.id == c.managed.id && c.net.broughtIn(c.managed.name) {
		state = graph.State{Exists: true, Foreign: true} // Once marked, it would take the user's network along.
	}
	// A running cluster's cloud provider updates its load balancer and security group all the time.
	state.Unfinished = !state.Foreign && !settled(have.progress) && (have.progress != "Updating" || c.Existing == nil)
	if r.regional && !sameRegion(have.location, c.location) && !fault.Stops(state.Conflict) {
		state.Conflict = fault.New("%s is in %s, but LOCATION is %s, and it cannot move", r.title, have.location, c.location).
			Fix("Set LOCATION=%s, or use another PREFIX.", have.location)
	}
	if r.mend != nil {
		if diffs := r.mend(new(clone(*r.live))); state.Foreign {
			state.Left, state.Advice = diffs, fault.Advise("hcpkit did not create it, and leaves it as it is. ADOPT=1 lets it take over.")
		} else {
			state.Diffs = append(state.Diffs, diffs...)
		}
	}
	return state
}

func settled(progress string) bool { return progress == "" || progress == "Succeeded" }

func sameRegion(a, b string) bool { return strings.EqualFold(strings.ReplaceAll(a, " ", ""), b) }

// settle waits for an operation that an earlier run, or someone else, has started.
func (r *resource[T]) settle(ctx context.Context) error {
	for first := true; r.live != nil; first = false {
		progress := r.envelope(*r.live).progress
		if settled(progress) || progress == "Failed" || progress == "Canceled" {
			break
		}
		if !first {
			wait.Progress(ctx, "an earlier operation is still %s it", strings.ToLower(progress))
			if err := wait.Sleep(ctx, pollPause); err != nil {
				return err
			}
		}
		if err := r.refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *resource[T]) apply(ctx context.Context, seen graph.State) error {
	if err := r.settle(ctx); err != nil {
		return err
	}
	if r.live == nil {
		return r.write(ctx, r.want())
	}
	// A blank PUT would erase what others have added, so the live resource is written back.
	for attempt := 1; r.live != nil; attempt++ {
		mended := clone(*r.live)
		if (r.mend == nil || len(r.mend(&mended)) == 0) && settled(r.envelope(mended).progress) {
			break
		}
		if err := r.write(ctx, mended); err == nil {
			break
		} else if !access.HasStatus(err, http.StatusPreconditionFailed) || attempt == 5 {
			return err
		}
		if err := r.refresh(ctx); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(seen.Diffs, isTagDiff) {
		return nil
	}
	if r.own == shared {
		return r.cloud.addTags(ctx, r.id, r.cloud.marks(shared))
	}
	return r.cloud.addTags(ctx, r.id, r.cloud.tagsFor(r.own))
}

func (r *resource[T]) write(ctx context.Context, content T) error {
	written, err := r.put(ctx, content)
	if err == nil {
		r.setLive(&written)
	}
	return err
}

func (r *resource[T]) remove(ctx context.Context) error {
	if err := r.settle(ctx); err != nil || r.live == nil {
		return err
	}
	if err := access.IgnoreNotFound(r.delete(ctx)); err != nil {
		return r.cloud.nameLocks(ctx, err, r.id)
	}
	r.cloud.deleted.Store(strings.ToLower(r.id), true)
	return nil
}

// clone copies an SDK model deeply, through its own JSON form.
func clone[T any](model T) (copied T) {
	if err := json.Unmarshal(must(json.Marshal(model)), &copied); err != nil {
		panic(err) // The SDK reads what it writes.
	}
	return copied
}

// ifMatch makes a write fail if someone else has written since the resource was read.
func ifMatch(ctx context.Context, etag *string) context.Context {
	if etag == nil {
		return ctx
	}
	return policy.WithHTTPHeader(ctx, http.Header{"If-Match": {*etag}})
}

// finish is access.Complete for an operation whose result does not matter.
func finish[T any](ctx context.Context, begin func() (*runtime.Poller[T], error)) error {
	_, err := access.Complete(ctx, begin)
	return err
}

// set corrects one field of a model, and returns the difference.
func set[T comparable](field string, have **T, want T) []graph.Diff {
	diffs := graph.Compare(field, want, value(*have))
	*have = &want
	return diffs
}

func (c *Cloud) forced() bool { return settings.Force.Of(c.Settings) }
