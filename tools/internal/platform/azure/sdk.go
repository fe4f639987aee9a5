package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"golang.org/x/sync/errgroup"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/azure/access"
)

// value reads one of the SDK's optional fields. They nest, and ptr.Deref would need each level's type spelt out.
func value[T any](pointer *T) (zero T) {
	if pointer == nil {
		return zero
	}
	return *pointer
}

// values is value for a list.
func values(pointers []*string) (texts []string) {
	for _, pointer := range pointers {
		texts = append(texts, value(pointer))
	}
	return texts
}

// must is for the SDK's constructors, which fail only on a cloud without Resource Manager, and for encoding its models.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// convert copies an SDK model deeply, through its own JSON form.
func convert[To any](model any) (copied To) {
	err := json.Unmarshal(must(json.Marshal(model)), &copied)
	return must(copied, err)
}

// ifMatch makes a write fail if someone else has written since the resource was read.
func ifMatch(ctx context.Context, etag *string) context.Context {
	if etag == nil {
		return ctx
	}
	return policy.WithHTTPHeader(ctx, http.Header{"If-Match": {*etag}})
}

// The shapes of most clients' Get, BeginCreateOrUpdate and BeginDelete, which take a group and a name.
type (
	getMethod[Options, Reply any]    = func(context.Context, string, string, *Options) (Reply, error)
	putMethod[T, Options, Reply any] = func(context.Context, string, string, T, *Options) (*runtime.Poller[Reply], error)
	deleteMethod[Options, Reply any] = func(context.Context, string, string, *Options) (*runtime.Poller[Reply], error)
)

// callsOf uses a client's methods, whose replies only wrap the model. It writes back only if nobody else has written meanwhile.
func callsOf[T, GetOptions, GetReply, PutOptions, PutReply, DeleteOptions, DeleteReply any](
	at address,
	get getMethod[GetOptions, GetReply],
	put putMethod[T, PutOptions, PutReply],
	del deleteMethod[DeleteOptions, DeleteReply],
) calls[T] {
	return calls[T]{
		get: func(ctx context.Context) (T, error) {
			reply, err := get(ctx, at.group, at.name, nil)
			return convert[T](reply), err
		},
		put: func(ctx context.Context, want T) (T, error) {
			reply, err := putAndWait(ctx, put, at, want)
			return convert[T](reply), err
		},
		delete: func(ctx context.Context, name string) error { return deleteAndWait(ctx, del, at.group, name) },
	}
}

func putAndWait[T, Options, Reply any](ctx context.Context, put putMethod[T, Options, Reply], at address, want T) (Reply, error) {
	return access.Complete(ctx, func() (*runtime.Poller[Reply], error) {
		return put(ifMatch(ctx, convert[envelope](want).Etag), at.group, at.name, want, nil)
	})
}

func deleteAndWait[Options, Reply any](ctx context.Context, del deleteMethod[Options, Reply], group, name string) error {
	return errOf(access.Complete(ctx, func() (*runtime.Poller[Reply], error) { return del(ctx, group, name, nil) }))
}

// errOf is for a call whose reply does not matter.
func errOf[Reply any](_ Reply, err error) error { return err }

// read is a GET for the few calls that the SDK has no client for. target is a path, or with no version a nextLink.
func (a *Account) read(ctx context.Context, target, apiVersion string, into any) error {
	if apiVersion != "" {
		target = runtime.JoinPaths(a.raw.Endpoint(), (&url.URL{Path: target}).EscapedPath()) + "?api-version=" + apiVersion
	}
	req, err := runtime.NewRequest(ctx, http.MethodGet, target)
	if err != nil {
		return err
	}
	resp, err := a.raw.Pipeline().Do(req) //nolint:bodyclose // The pipeline has read and closed it.
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return runtime.NewResponseError(resp)
	}
	return runtime.UnmarshalAsJSON(resp, into)
}

// unlessGone drops a list's "not found" only if reading its parent says so too.
// Otherwise the list has failed, and taking it for empty could cost someone's resources.
func unlessGone(err error, readParent func() error) error {
	if !access.NotFound(err) {
		return err
	}
	if parentErr := readParent(); parentErr != nil {
		return access.IgnoreNotFound(parentErr)
	}
	// Not wrapped, so that no caller can take it for a missing resource.
	return fault.New("Azure failed to list what it holds: %s", fmt.Sprint(access.Describe(err))).Fix("Run the task again.")
}

// unlessGroupGone is unlessGone for a list of what a resource group holds.
func (a *Account) unlessGroupGone(ctx context.Context, err error, group string) error {
	return unlessGone(err, func() error {
		if group == "" {
			return nil // The list was of the subscription.
		}
		return errOf(a.resources.NewResourceGroupsClient().Get(ctx, group, nil))
	})
}

// readEach reads a few items at a time. It returns all the results, in order, and the first error.
func readEach[Item, Result any](items []Item, read func(Item) (Result, error)) ([]Result, error) {
	results := make([]Result, len(items))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, item := range items {
		reads.Go(func() (err error) {
			results[i], err = read(item)
			return err
		})
	}
	return results, reads.Wait()
}

// checkEach checks all items at once, and joins the errors.
func checkEach[Item any](items []Item, check func(Item) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = check(item) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
