// Package version names the build.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
)

// stamped is set by LinkerFlag.
var stamped string

// Build is what `task version` shows.
type Build struct {
	Version  string `json:"version"`
	Platform string `json:"platform"`
	Go       string `json:"go"`
}

// LinkerFlag stamps a program with a release's version.
func LinkerFlag(release string) string {
	return "-X hcpkit/tools/internal/engine/version.stamped=" + release
}

// Current describes this program: a release by its version, any other build by its commit.
func Current() Build {
	return Build{cmp.Or(stamped, development()), runtime.GOOS + "/" + runtime.GOARCH, runtime.Version()}
}

func development() string {
	name := "development"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				name += "-" + s.Value[:min(len(s.Value), 7)]
			case s.Key == "vcs.modified" && s.Value == "true":
				name += "-dirty"
			}
		}
	}
	return name
}
