// Package golden pins what the tasks that change nothing print, in each state of a cluster's life.
// The tasks run in the test's own process, against a sandbox. After a change that is meant, run
//
//	MORE_JOURNEYS=1 go test -timeout 30m ./tools/sandbox/journeys/golden -update
//
// and read the difference in testdata. The AWS files need moto.
//
// One more sandbox takes saved plans from their dry run to their end.
package golden
