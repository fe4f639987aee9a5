package azurecloud

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// graphPath matches a collection, then /ID or (key='text'), then an action.
var graphPath = regexp.MustCompile(`^/+v1\.0/(applications|servicePrincipals)` +
	`(?:/([^/]+)|\((appId|uniqueName)='((?:[^']|'')*)'\))?` +
	`(?:/(\w+))?/?$`)

// graphKey says which object a path names; a collection has no field.
type graphKey struct{ field, text string }

func (c *Cloud) handleGraph(r *call) (reply, *refusal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if refused := c.authenticate(r, r.audiences(c.GraphEndpoint)...); refused != nil {
		refused.Code = "InvalidAuthenticationToken"
		return reply{}, refused
	}
	caller := value(c.principals[r.token.ObjectID])
	permitted := caller.managesApplications || caller.readsApplications && r.Method == http.MethodGet
	if !permitted {
		return reply{}, refuse(http.StatusForbidden, "Authorization_RequestDenied",
			"Insufficient privileges to complete the operation.")
	}
	parts := graphPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return reply{}, r.unserved()
	}
	key := graphKey{parts[3], strings.ReplaceAll(parts[4], "''", "'")}
	if parts[2] != "" {
		key = graphKey{"id", parts[2]}
	}
	handle := c.handleApplications
	if parts[1] == "servicePrincipals" {
		handle = c.handlePrincipals
	}
	answer, refused := handle(r, key, r.Method+" "+parts[5])
	// Directory objects change in place, so they are encoded while the lock is held.
	if answer.body != nil {
		answer.body = toJSON(answer.body)
	}
	return answer, refused
}

func (k graphKey) missing() *refusal {
	return notFound("Request_ResourceNotFound",
		"Resource '%s' does not exist or one of its queried reference-property objects are not present.", k.text)
}

func duplicateKey(field string) *refusal {
	return conflict("Request_MultipleObjectsWithSameKeyValue",
		"Another object with the same value for property %s already exists.", field)
}

func (r *call) createsIfMissing() bool {
	return strings.Contains(r.Header.Get("Prefer"), "create-if-missing")
}

func (k graphKey) filter() filter { return filter{strings.ToLower(k.field): k.text} }

func (c *Cloud) findApplications(terms filter) []application {
	found := []application{}
	for _, app := range c.applications {
		matchesIDs := terms.allows("id", app.ID) && terms.allows("appid", app.AppID)
		matchesNames := terms.allows("displayname", app.DisplayName) && terms.allows("uniquename", app.UniqueName)
		if matchesIDs && matchesNames {
			found = append(found, app.render())
		}
	}
	slices.SortFunc(found, func(a, b application) int { return strings.Compare(a.ID, b.ID) })
	return found
}

// render gives empty lists where Graph does, rather than null.
func (a *application) render() application {
	shown := *a
	shown.Tags = append([]string{}, a.Tags...)
	shown.Passwords = append([]password{}, a.Passwords...)
	return shown
}

func (c *Cloud) handleApplications(r *call, key graphKey, verb string) (reply, *refusal) {
	if key.field == "" {
		switch verb {
		case "GET ":
			terms, refused := parseFilter(r, "id", "appid", "displayname", "uniquename")
			return reply{status: http.StatusOK, body: page[application]{Value: c.findApplications(terms)}}, refused
		case "POST ":
			return c.createApplication(r, "")
		}
		return reply{}, r.unserved()
	}
	found := c.findApplications(key.filter())
	if len(found) == 0 || key.text == "" {
		if verb == "PATCH " && key.field == "uniqueName" && r.createsIfMissing() {
			return c.createApplication(r, key.text)
		}
		return reply{}, key.missing()
	}
	app := c.applications[found[0].AppID]
	switch verb {
	case "GET ":
		return ok(found[0])
	case "PATCH ":
		return updateApplication(r, app)
	case "DELETE ":
		delete(c.applications, app.AppID)
		c.removePrincipal(app.AppID)
		return empty(http.StatusNoContent)
	case "POST addPassword":
		var body struct{ PasswordCredential password }
		if refused := fromJSON(r.body, &body); refused != nil {
			return reply{}, refused
		}
		return ok(app.addPassword(body.PasswordCredential))
	case "POST removePassword":
		return removePassword(r, app)
	case "POST federatedIdentityCredentials":
		return addFederatedCredential(r, app)
	}
	return reply{}, r.unserved()
}

func (c *Cloud) createApplication(r *call, uniqueName string) (reply, *refusal) {
	given := applicationFields{UniqueName: uniqueName}
	switch refused := fromJSON(r.body, &given); {
	case refused != nil:
		return reply{}, refused
	case given.DisplayName == "":
		return reply{}, badRequest("Request_BadRequest", "A value is required for property 'displayName' of resource 'Application'.")
	case given.UniqueName != "" && len(c.findApplications(filter{"uniquename": given.UniqueName})) > 0:
		return reply{}, duplicateKey("uniqueName")
	}
	return reply{status: http.StatusCreated, body: c.addApplication(given).render()}, nil
}

func updateApplication(r *call, app *application) (reply, *refusal) {
	changed := app.render().applicationFields
	if refused := fromJSON(r.body, &changed); refused != nil {
		return reply{}, refused
	}
	if app.UniqueName != "" && changed.UniqueName != app.UniqueName {
		return reply{}, badRequest("Request_BadRequest", "Property 'uniqueName' is immutable.")
	}
	app.applicationFields = changed
	return empty(http.StatusNoContent)
}

func removePassword(r *call, app *application) (reply, *refusal) {
	var body password
	if refused := fromJSON(r.body, &body); refused != nil {
		return reply{}, refused
	}
	index := slices.IndexFunc(app.Passwords, func(p password) bool { return strings.EqualFold(p.KeyID, body.KeyID) })
	if index < 0 {
		return reply{}, badRequest("InvalidKeyId", "No password credential found with keyId as %s.", body.KeyID)
	}
	app.Passwords = slices.Delete(app.Passwords, index, index+1)
	return empty(http.StatusNoContent)
}

func (c *Cloud) findPrincipals(terms filter) []*principal {
	found := []*principal{}
	for _, p := range c.principals {
		if terms.allows("id", p.ID) && terms.allows("appid", p.AppID) && terms.allows("displayname", p.DisplayName) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *principal) int { return strings.Compare(a.ID, b.ID) })
	return found
}

func (c *Cloud) handlePrincipals(r *call, key graphKey, verb string) (reply, *refusal) {
	switch {
	case key.field == "" && verb == "GET ":
		terms, refused := parseFilter(r, "id", "appid", "displayname")
		return reply{status: http.StatusOK, body: page[*principal]{Value: c.findPrincipals(terms)}}, refused
	case key.field == "" && verb == "POST ":
		return c.createPrincipal(r.body, "")
	case key.field == "" || key.field == "uniqueName":
		return reply{}, r.unserved()
	}
	found := c.findPrincipals(key.filter())
	switch {
	case len(found) == 0 && verb == "PATCH " && key.field == "appId" && r.createsIfMissing():
		return c.createPrincipal(r.body, key.text)
	case len(found) == 0:
		return reply{}, key.missing()
	case verb == "GET ":
		return ok(found[0])
	case verb == "PATCH ":
		changed := struct {
			Notes *string
			Tags  *[]string
		}{&found[0].Notes, &found[0].Tags}
		return reply{status: http.StatusNoContent}, fromJSON(r.body, &changed)
	case verb == "DELETE " && found[0].identity == nil:
		c.removePrincipal(found[0].AppID)
		return empty(http.StatusNoContent)
	}
	return reply{}, r.unserved()
}

func (c *Cloud) createPrincipal(body json.RawMessage, appID string) (reply, *refusal) {
	p := &principal{AppID: appID}
	if refused := fromJSON(body, p); refused != nil {
		return reply{}, refused
	}
	app := c.applications[strings.ToLower(p.AppID)]
	switch {
	case app == nil:
		return reply{}, badRequest("Request_BadRequest",
			"The appId '%s' of the service principal does not reference a valid application object.", p.AppID)
	case c.clients[app.AppID] != nil:
		return reply{}, duplicateKey("servicePrincipalNames")
	}
	p.AppID = app.AppID
	p.DisplayName = app.DisplayName
	p.Type = "Application"
	return reply{status: http.StatusCreated, body: c.addPrincipal(p)}, nil
}
