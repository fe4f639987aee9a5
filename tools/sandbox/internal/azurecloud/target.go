package azurecloud

import (
	"net/http"
	"strings"
)

// target is what a Resource Manager path names: a resource, or without a name a collection or an action.
type target struct {
	id       string
	parentID string
	// typ has the form Microsoft.Network/virtualNetworks/subnets, in the path's letter case.
	typ          string
	name         string
	subscription string
	group        string
}

func parseTarget(path string) target {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	t := target{typ: "Microsoft.Resources"}
	named := ""
	for i := 0; i < len(segments); i += 2 {
		key, name := segments[i], ""
		if i+1 < len(segments) {
			name = segments[i+1]
		}
		t.id = "/" + strings.Join(segments[:min(i+2, len(segments))], "/")
		// A provider is itself a resource where it is read or registered, and under Microsoft.Features.
		if strings.EqualFold(key, "providers") && i+2 < len(segments) &&
			!strings.EqualFold(segments[i+2], "register") && !strings.EqualFold(t.typ, "Microsoft.Features") {
			t.typ = name
			continue
		}
		t.typ += "/" + key
		t.name = name
		t.parentID = named
		named = t.id
		switch {
		case i == 0 && strings.EqualFold(key, "subscriptions"):
			t.subscription = name
		case i == 2 && strings.EqualFold(key, "resourceGroups"):
			t.group = name
		}
	}
	return t
}

func (t target) namespace() string {
	namespace, _, _ := strings.Cut(t.typ, "/")
	return namespace
}

// scope is where the caller needs rights.
func (t target) scope() string {
	if t.name == "" {
		return t.parentID
	}
	return t.id
}

// action is the right that a request needs.
func (t target) action(method string) string {
	switch method {
	case http.MethodPut, http.MethodPatch:
		return t.typ + "/write"
	case http.MethodDelete:
		return t.typ + "/delete"
	case http.MethodPost:
		return t.typ + "/action"
	}
	return t.typ + "/read"
}

// within reports whether id is scope or lies beneath it.
func within(id, scope string) bool {
	return len(id) >= len(scope) && strings.EqualFold(id[:len(scope)], scope) && (len(id) == len(scope) || id[len(scope)] == '/')
}

func lastSegment(path string) string { return path[strings.LastIndex(path, "/")+1:] }
