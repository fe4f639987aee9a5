package dnssim

import (
	"regexp"
	"slices"
	"strings"
)

// arguments are a container's.
type arguments []string

func (a arguments) all(name string) (values []string) {
	for _, arg := range a {
		if value, found := strings.CutPrefix(arg, "--"+name+"="); found {
			values = append(values, value)
		}
	}
	return values
}

func (a arguments) one(name string) string {
	if values := a.all(name); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (a arguments) has(name string) bool { return slices.Contains(a, "--"+name) }

func within(name, domain string) bool { return name == domain || strings.HasSuffix(name, "."+domain) }

// domainFilter is asked about each zone's name, and again about each record's.
// A regular expression displaces the lists, and one that excludes displaces the one that includes.
func (a arguments) domainFilter() (func(name string) bool, error) {
	if include := a.one("regex-domain-filter"); include != "" {
		if exclude := a.one("regex-domain-exclusion"); exclude != "" {
			pattern, err := regexp.Compile(exclude)
			return func(name string) bool { return !pattern.MatchString(name) }, err
		}
		pattern, err := regexp.Compile(include)
		return pattern.MatchString, err
	}
	listed := func(name string, domains []string) bool {
		return slices.ContainsFunc(domains, func(domain string) bool {
			domain = strings.ToLower(strings.TrimSuffix(domain, "."))
			return within(name, domain) || strings.HasPrefix(domain, ".") && strings.HasSuffix(name, domain)
		})
	}
	include, exclude := a.all("domain-filter"), a.all("exclude-domains")
	return func(name string) bool { return (len(include) == 0 || listed(name, include)) && !listed(name, exclude) }, nil
}
