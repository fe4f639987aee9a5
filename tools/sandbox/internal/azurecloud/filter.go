package azurecloud

import (
	"regexp"
	"slices"
	"strings"
)

// filter is an OData $filter made of `name eq 'text'` and `name('text')` terms joined by `and`.
// Its keys are in lower case.
type filter map[string]string

var filterTerm = regexp.MustCompile(`(?i)^\s*(\w+)(?:\s+eq\s+(?:'((?:[^']|'')*)'|([\w-]+))|\((?:'([^']*)')?\))\s*(?:and\s|$)`)

// parseFilter refuses what it would otherwise have to ignore.
func parseFilter(r *call, known ...string) (filter, *refusal) {
	terms := filter{}
	for rest := r.query.Get("$filter"); rest != ""; {
		term := filterTerm.FindStringSubmatch(rest)
		if term == nil || !slices.Contains(known, strings.ToLower(term[1])) {
			return nil, badRequest("InvalidFilterInQueryString",
				"Invalid $filter '%s': here the sandbox knows %v, joined by 'and'.", r.query.Get("$filter"), known)
		}
		terms[strings.ToLower(term[1])] = strings.ReplaceAll(term[2], "''", "'") + term[3] + term[4]
		rest = rest[len(term[0]):]
	}
	return terms, nil
}

func (f filter) allows(name, actual string) bool {
	wanted, set := f[name]
	return !set || strings.EqualFold(wanted, actual)
}

func (f filter) allowsTags(tags map[string]string) bool {
	if _, set := f["tagname"]; !set {
		return true
	}
	for name, text := range tags {
		if f.allows("tagname", name) && f.allows("tagvalue", text) {
			return true
		}
	}
	return false
}

// reaches reports whether a list at scope shows something set at other: all above it, and all
// below unless the filter has atScope().
func (f filter) reaches(scope, other string) bool {
	_, atScope := f["atscope"]
	return within(scope, other) || !atScope && within(other, scope)
}
