package azurecloud

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

func (l Lock) id() string { return l.Scope + "/providers/" + typeLock + "/" + l.Name }

func (l Lock) validate() error {
	if l.Name == "" || !within(l.Scope, subscriptionPath) || l.Level != CanNotDelete && l.Level != ReadOnly {
		return fmt.Errorf("lock %q needs a name, a scope within %s, and the level %s or %s", l.Name, subscriptionPath, CanNotDelete, ReadOnly)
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
			return conflict("ScopeLocked", "The scope '%s' cannot perform %s operation because following scope(s) are locked: '%s'. Please remove the lock and try again.", r.id, verb, lock.Scope)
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

// reaches reports whether a list at scope shows something set at other: all above it, and all
// below unless the filter has atScope().
func (f filter) reaches(scope, other string) bool {
	_, atScope := f["atscope"]
	return within(scope, other) || !atScope && within(other, scope)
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

type policyInfo struct {
	Type string `json:"type"`
	Info struct {
		AssignmentName string `json:"policyAssignmentDisplayName"`
		AssignmentID   string `json:"policyAssignmentId"`
		DefinitionName string `json:"policyDefinitionDisplayName"`
		DefinitionID   string `json:"policyDefinitionId"`
	} `json:"info"`
}

func (w *write) checkPolicy() *refusal {
	if w.request != nil && containsFold(w.cloud.knobs.DeniedTypes, w.Type) {
		return w.deniedBy("Not allowed resource types")
	}
	return nil
}

func (w *write) deniedBy(policy string) *refusal {
	violation := policyInfo{Type: "PolicyViolation"}
	info, id := &violation.Info, derivedGUID(policy).String()
	info.AssignmentName, info.AssignmentID = policy, subscriptionPath+"/providers/Microsoft.Authorization/policyAssignments/"+id
	info.DefinitionName, info.DefinitionID = policy, "/providers/Microsoft.Authorization/policyDefinitions/"+id
	refused := refuse(http.StatusForbidden, "RequestDisallowedByPolicy",
		`Resource '%s' was disallowed by policy. Policy identifiers: '[{"policyAssignment":{"name":%q,"id":%q},"policyDefinition":{"name":%q,"id":%q}}]'.`,
		w.Name, policy, info.AssignmentID, policy, info.DefinitionID)
	refused.AdditionalInfo = []policyInfo{violation}
	return refused
}

func checkTags(tags map[string]string) *refusal {
	if len(tags) > 50 {
		return badRequest("TooManyTags", "A resource can have at most 50 tags, not %d.", len(tags))
	}
	for name, text := range tags {
		switch {
		case name == "" || len([]rune(name)) > 512:
			return badRequest("InvalidTagNameLength", "The tag name '%s' must have 1 to 512 characters.", name)
		case strings.ContainsAny(name, `<>%&\?/`):
			return badRequest("InvalidTagNameCharacters", `The tag name '%s' has one of the reserved characters '<,>,%%,&,\,?,/'.`, name)
		case len([]rune(text)) > 256:
			return badRequest("InvalidTagValueLength", "The value of tag '%s' is longer than 256 characters.", name)
		}
	}
	return nil
}

func (r *resource) setTags(tags map[string]string) *refusal {
	if refused := checkTags(tags); refused != nil {
		return refused
	}
	r.Tags = tags
	r.touch()
	return nil
}

// handleTags serves Microsoft.Resources/tags/default on any scope.
func (c *Cloud) handleTags(r *call) (reply, *refusal) {
	scope := c.find(r.parentID)
	if scope == nil {
		return reply{}, missingParent(r)
	}
	if scope.kind.place == "" && scope != c.subscription {
		return reply{}, refuse(http.StatusMethodNotAllowed, "HttpMethodIsNotSupported", "The resource type '%s' does not support tags.", scope.Type)
	}
	if !r.reads() {
		tags, refused := changedTags(r, scope.Tags)
		if refused == nil {
			refused = scope.setTags(tags)
		}
		if refused != nil {
			return reply{}, refused
		}
	}
	shown := envelope{ID: scope.ID + "/providers/Microsoft.Resources/tags/default", Name: "default", Type: "Microsoft.Resources/tags", Properties: fields{}}
	shown.Properties.set("tags", scope.Tags)
	return ok(shown)
}

func changedTags(r *call, present map[string]string) (map[string]string, *refusal) {
	if r.Method == http.MethodDelete {
		return nil, nil
	}
	var body struct {
		Operation  string
		Properties struct{ Tags map[string]string }
	}
	if refused := fromJSON(r.body, &body); refused != nil {
		return nil, refused
	}
	operation, given := strings.ToLower(body.Operation), body.Properties.Tags
	if r.Method == http.MethodPut || operation == "replace" {
		return given, nil
	}
	if operation != "merge" && operation != "delete" {
		return nil, badRequest("InvalidTagsOperation", "The operation '%s' is none of Merge, Replace and Delete.", body.Operation)
	}
	tags := map[string]string{}
	maps.Copy(tags, present)
	for name, text := range given {
		maps.DeleteFunc(tags, func(oldName, oldText string) bool {
			return strings.EqualFold(oldName, name) && (operation == "merge" || text == "" || text == oldText)
		})
		if operation == "merge" {
			tags[name] = text
		}
	}
	return tags, nil
}
