// Package release runs hcpkit from an archive, from a clone and from a team's own repository.
package release
