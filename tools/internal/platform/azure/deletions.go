package azure

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/azure/access"
)

// afterDelete takes the error of a deletion, and notes the resource if it is gone.
func (a *Account) afterDelete(ctx context.Context, err error, id string) error {
	if access.IgnoreNotFound(err) != nil {
		return a.nameLocks(ctx, err, id)
	}
	a.deleted.Store(strings.ToLower(id), true)
	return nil
}

// wasDeleted reports whether this run has deleted the resource, or one that held it.
func (a *Account) wasDeleted(id string) bool {
	for id = strings.ToLower(id); len(id) > 1; id = path.Dir(id) {
		if _, deleted := a.deleted.Load(id); deleted {
			return true
		}
	}
	return false
}

// nameLocks adds the locks' names to a refusal, since Azure's message gives only their scopes.
func (a *Account) nameLocks(ctx context.Context, refusal error, id string) error {
	group := groupIn(id)
	if group == "" || !access.HasCode(refusal, "ScopeLocked") {
		return refusal
	}
	var locks struct {
		Value []struct{ ID string }
	}
	if err := a.read(ctx, a.groupID(group)+"/providers/Microsoft.Authorization/locks", "2016-09-01", &locks); err != nil {
		return errors.Join(access.Describe(refusal), fault.Warn("the locks cannot be listed: %w", access.Describe(err)))
	}
	var names []string
	for _, lock := range locks.Value {
		names = append(names, path.Base(lock.ID))
	}
	return fmt.Errorf("%w (locks: %s)", access.Describe(refusal), strings.Join(names, ", "))
}
