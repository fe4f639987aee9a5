package stage

import "strings"

// OperatorMinors is the range of OpenShift 4 releases that a simulated operator image supports.
func OperatorMinors(image string) (oldest, newest uint64) {
	switch {
	case strings.HasSuffix(image, ":4.20-only"):
		return 14, 20
	case strings.HasSuffix(image, ":4.22-and-later"):
		return 22, 23
	}
	return 14, 22
}
