package azurecloud

import (
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"
)

// operation is a long-running operation. It goes on whether or not anyone polls it.
type operation struct {
	id            string
	resource      *resource
	creates       bool
	showsResource bool
	done          bool
	failure       *refusal
}

const operationRetention = time.Hour

// startOperation calls finish, under the lock, when the time is up.
func (c *Cloud) startOperation(r *resource, modelled time.Duration, finish func() *refusal) *operation {
	op := &operation{id: uuid.NewString(), resource: r}
	c.operations[op.id], r.pending = op, op
	c.after(c.duration(modelled), func() {
		r.pending = nil
		op.failure = finish()
		op.done = true
		c.after(operationRetention, func() { delete(c.operations, op.id) })
	})
	return op
}

// endedOperation is that of a write which was done by the time of its reply.
func (c *Cloud) endedOperation(r *resource) *operation {
	op := &operation{id: uuid.NewString(), resource: r, done: true}
	c.operations[op.id] = op
	c.after(operationRetention, func() { delete(c.operations, op.id) })
	return op
}

// collections are the paths, beneath the subscription, under which the provider shows the operation's status and its result.
func (op *operation) collections() (statuses, results string) {
	r := op.resource
	t := parseTarget(r.ID)
	provider := "/providers/" + t.namespace()
	inRegion := provider + "/locations/" + r.region()
	switch {
	case within(r.Type, typePrivateZone):
		inGroup := "/resourceGroups/" + t.group + provider
		return inGroup + "/privateDnsOperationStatuses", inGroup + "/privateDnsOperationResults"
	case r.kind.busyCode == networkBusy:
		return inRegion + "/operations", inRegion + "/operationResults"
	case r.Type == typeAccount:
		return "", inRegion + "/asyncoperations"
	case r.Type == typeGroup:
		return "", "/operationresults"
	}
	return "/operationstatuses", "/operationresults"
}

func (c *Cloud) after(delay time.Duration, do func()) {
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		do()
	})
}

// accepted says where to poll: a 202 has a Location, and most providers give a status URL.
func (c *Cloud) accepted(r *call, op *operation, status int) reply {
	answer := reply{status: status, header: retryHeader(c.config.Durations), takes: atOnce}
	address := func(collection string) string {
		version := url.QueryEscape(r.query.Get("api-version"))
		return "https://" + r.Host + subscriptionPath + collection + "/" + op.id + "?api-version=" + version
	}
	statuses, results := op.collections()
	if status == http.StatusAccepted {
		answer.header.Set("Location", address(results))
	}
	if statuses != "" {
		answer.header.Set("Azure-AsyncOperation", address(statuses))
	}
	return answer
}

func (c *Cloud) findOperation(r *call) (*operation, *refusal) {
	if op := c.operations[r.name]; op != nil {
		return op, c.requireAnyRole(r)
	}
	return nil, notFound("OperationNotFound", "The operation '%s' could not be found.", r.name)
}

func (c *Cloud) getOperationStatus(r *call) (reply, *refusal) {
	op, refused := c.findOperation(r)
	if refused != nil {
		return reply{}, refused
	}
	answer := reply{status: http.StatusOK}
	status := stateSucceeded
	if !op.done {
		answer.header = retryHeader(c.config.Durations)
		status = "InProgress"
	} else if op.failure != nil {
		status = stateFailed
	}
	answer.body = struct {
		Status string   `json:"status"`
		Error  *refusal `json:"error,omitempty"`
	}{status, op.failure}
	return answer, nil
}

func (c *Cloud) getOperationResult(r *call) (reply, *refusal) {
	op, refused := c.findOperation(r)
	switch {
	case refused != nil:
		return reply{}, refused
	case !op.done:
		return c.accepted(r, op, http.StatusAccepted), nil
	case op.failure != nil:
		// Pollers take 408, 429 and 5xx for a failed poll and go on, so the result is never one of those.
		final := *op.failure
		final.status, final.header = http.StatusConflict, nil
		return reply{}, &final
	case op.showsResource:
		return ok(c.render(op.resource))
	}
	return empty(http.StatusOK)
}
