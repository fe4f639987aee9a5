// Package importing follows a cluster that hcpkit did not make from its import to its teardown.
package importing
