package dnsoperator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file holds the rules by which external-dns v0.14.2, the operator's operand, reads spec.domains.
// It puts the same question to a zone's name and to a record's: so a filter must match both.

// filter is spec.domains, sorted as the operator turns them into arguments.
type filter struct {
	include, exclude               []string
	includePattern, excludePattern []*regexp.Regexp
}

// filterOf passes over what domain.validate refuses.
func filterOf(domains []domain) filter {
	var f filter
	for _, d := range domains {
		names, patterns := &f.include, &f.includePattern
		if d.FilterType == "Exclude" {
			names, patterns = &f.exclude, &f.excludePattern
		}
		name := canonical(strings.TrimSpace(d.Name))
		pattern, err := regexp.Compile(d.Pattern)
		switch {
		case d.MatchType == "Exact" && name != "":
			*names = append(*names, name)
		case d.MatchType == "Pattern" && d.Pattern != "" && err == nil:
			*patterns = append(*patterns, pattern)
		}
	}
	return f
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// within follows external-dns, for which a domain with a leading dot stands only for the names below it.
func within(name, domain string) bool {
	return name == domain || strings.HasSuffix(name, "."+strings.TrimPrefix(domain, "."))
}

func withinAny(name string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return within(name, domain) })
}

func matchesAny(name string, patterns []*regexp.Regexp) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// matches reports whether external-dns uses a zone, or writes a record, of that name.
func (f filter) matches(name string) bool {
	name = canonical(name)
	switch {
	case len(f.includePattern) == 0:
		return (len(f.include) == 0 || withinAny(name, f.include)) && !withinAny(name, f.exclude)
	case len(f.excludePattern) > 0:
		return !matchesAny(name, f.excludePattern)
	}
	return matchesAny(name, f.includePattern)
}

// includes reports whether the filter names what it wants, and not only what it does not.
func (f filter) includes() bool { return len(f.include)+len(f.includePattern) > 0 }

// validate finds the entries that external-dns would pass over without a word.
func (f filter) validate(v *violations) {
	if len(f.includePattern) == 0 {
		f.validateExact(v)
		return
	}
	includesAll := slices.ContainsFunc(f.includePattern, func(pattern *regexp.Regexp) bool { return pattern.String() == ".*" })
	if len(f.excludePattern) > 0 && !includesAll {
		v.add(fmt.Sprintf("spec.domains: the Exclude pattern %#q cancels the Include pattern %#q: "+
			"external-dns would take every name that is not excluded, in any domain", f.excludePattern[0], f.includePattern[0]),
			"Use Exact for both, or the Include pattern alone. If every other name is meant, include the pattern '.*'.")
	}
	for _, name := range f.exclude {
		if f.matches(name) || f.matches("any."+strings.TrimPrefix(name, ".")) {
			v.add("spec.domains: beside an Include pattern, external-dns ignores the Exact Exclude "+name+", and would write there",
				"Use Exact for every entry, or narrow the pattern.")
		}
	}
	for _, name := range f.include {
		if !f.matches(name) {
			v.warn("spec.domains: beside an Include pattern, external-dns ignores the Exact Include "+name+", and skips that zone",
				"Use Exact for every entry, or Pattern for every entry.")
		}
	}
}

func (f filter) validateExact(v *violations) {
	if len(f.excludePattern) > 0 {
		v.add(fmt.Sprintf("spec.domains: without an Include pattern, external-dns ignores the Exclude pattern %#q, "+
			"and would write there", f.excludePattern[0]), "Exclude with matchType: Exact.")
	}
	for _, name := range f.include {
		if withinAny(name, f.exclude) {
			v.add("spec.domains: an Exclude cancels the Include "+name, "Remove one of them: an Exclude covers every name below it.")
		}
	}
}

// validateTemplates finds an fqdnTemplate whose fixed end puts all its names outside an Exact filter.
func (f filter) validateTemplates(v *violations, templates []string) {
	if len(f.includePattern) > 0 {
		return
	}
	for template := range strings.SplitSeq(strings.Join(templates, ","), ",") {
		fixedEnd := template[strings.LastIndex(template, "}")+1:]
		_, parent, _ := strings.Cut(canonical(strings.TrimSpace(fixedEnd)), ".")
		includesPart := slices.ContainsFunc(f.include, func(name string) bool { return within(name, parent) })
		if parent != "" && !strings.Contains(parent, "{") && !includesPart && !f.matches("any."+parent) {
			v.add(fmt.Sprintf("spec.source.fqdnTemplate %q gives only names that spec.domains leaves out", template),
				"End the template in an included domain.")
		}
	}
}
