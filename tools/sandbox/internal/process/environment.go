package process

import (
	"regexp"
	"slices"
	"strings"
)

// neutral matches the variables that describe the machine, its terminal and its build tools.
var neutral = regexp.MustCompile(`^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|TERM|COLORTERM|NO_COLOR|` +
	`XDG_(CACHE|CONFIG)_HOME|SSL_CERT_(FILE|DIR)|GO[A-Z0-9]+|CGO_\w+|CC|CXX|SDKROOT|MAMBA_\w+|KUBEBUILDER_ASSETS)$`)

// Scrub keeps only the variables that cannot name a cluster, an account, a key or a proxy. It is
// a list of what may pass, so a new setting is dropped without being named here.
func Scrub(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !neutral.MatchString(name)
	})
}
