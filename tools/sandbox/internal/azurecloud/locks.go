package azurecloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (l Lock) id() string { return l.Scope + "/providers/" + typeLock + "/" + l.Name }

func (l Lock) validate() error {
	if l.Name == "" || !within(l.Scope, subscriptionPath) || l.Level != CanNotDelete && l.Level != ReadOnly {
		return fmt.Errorf("lock %q needs a name, a scope within %s, and the level %s or %s",
			l.Name, subscriptionPath, CanNotDelete, ReadOnly)
	}
	return nil
}

func (l Lock) render() envelope {
	shown := envelope{ID: l.id(), Name: l.Name, Type: typeLock, Properties: fields{}}
	shown.Properties.set("level", l.Level)
	shown.Properties.set("notes", l.Notes)
	return shown
}

func (c *Cloud) checkLocks(r *call) *refusal {
	if strings.EqualFold(r.typ, typeLock) || r.Method == http.MethodPost && r.group == "" {
		return nil
	}
	verb, deletes := "write", r.Method == http.MethodDelete
	if deletes {
		verb = "delete"
	}
	for _, lock := range c.knobs.Locks {
		if within(r.id, lock.Scope) && (deletes || lock.Level == ReadOnly) || deletes && within(lock.Scope, r.id) {
			return conflict("ScopeLocked",
				"The scope '%s' cannot perform %s operation because following scope(s) are locked: '%s'. "+
					"Please remove the lock and try again.",
				r.id, verb, lock.Scope)
		}
	}
	return nil
}

func (c *Cloud) handleLocks(r *call) (reply, *refusal) {
	scope := c.find(r.parentID)
	if scope == nil {
		return reply{}, missingParent(r)
	}
	if r.name == "" {
		return c.listLocks(r)
	}
	index := slices.IndexFunc(c.knobs.Locks, func(l Lock) bool { return strings.EqualFold(l.id(), r.id) })
	switch {
	case r.Method == http.MethodPut:
		return c.putLock(r, scope, index)
	case r.Method == http.MethodDelete && index < 0:
		return empty(http.StatusNoContent)
	case index < 0:
		return reply{}, notFound("LockNotFound", "The lock '%s' could not be found.", r.name)
	case r.Method == http.MethodDelete:
		c.knobs.Locks = slices.Delete(c.knobs.Locks, index, index+1)
		return empty(http.StatusOK)
	case r.Method == http.MethodGet:
		return ok(c.knobs.Locks[index].render())
	}
	return reply{}, r.unserved()
}

func (c *Cloud) listLocks(r *call) (reply, *refusal) {
	terms, refused := parseFilter(r, "atscope")
	if refused != nil {
		return reply{}, refused
	}
	locks := slices.DeleteFunc(slices.Clone(c.knobs.Locks), func(l Lock) bool { return !terms.reaches(r.parentID, l.Scope) })
	return paged(r, locks, Lock.id, Lock.render)
}

func (c *Cloud) putLock(r *call, scope *resource, index int) (reply, *refusal) {
	var body struct{ Properties Lock }
	if refused := fromJSON(r.body, &body); refused != nil {
		return reply{}, refused
	}
	lock := body.Properties
	lock.Scope, lock.Name = scope.ID, r.name
	if err := lock.validate(); err != nil {
		return reply{}, badRequest("InvalidLockLevel", "%v", err)
	}
	if index >= 0 {
		c.knobs.Locks[index] = lock
		return ok(lock.render())
	}
	c.knobs.Locks = append(c.knobs.Locks, lock)
	return reply{status: http.StatusCreated, body: lock.render()}, nil
}
