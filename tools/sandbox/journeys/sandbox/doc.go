// Package sandbox tests the sandbox itself. It builds a cluster by hand, without hcpkit's helpers,
// so that the sandbox and the product cannot agree on a mistake.
package sandbox
