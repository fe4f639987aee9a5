package flow

import (
	"fmt"
	"strings"

	"hcpkit/tools/internal/engine/fault"
)

// InWaves splits the clusters that are due by sizes, whose last repeats. Those under
// way come first and alone, so that running the task again does not get past a failure.
func InWaves[T any](underWay, due []T, sizes []int) (waves [][]T) {
	if len(underWay) > 0 {
		waves = append(waves, underWay)
	}
	for i := 0; len(due) > 0; i++ {
		size := min(sizes[min(i, len(sizes)-1)], len(due))
		waves = append(waves, due[:size])
		due = due[size:]
	}
	return waves
}

// WavesNeedWait refuses WAIT=0 for clusters in several waves.
func WavesNeedWait[T any](underWay, due []T) error {
	refusal := fault.New("WAIT=0 would start each wave before the one ahead of it has finished")
	if len(underWay) > 0 {
		return refusal.Fix("Leave WAIT out. The upgrades that are under way finish first, whatever WAVES says.")
	}
	return refusal.Fix("Leave WAIT out, or take all at once with WAVES=%d.", len(due))
}

// WavesNotice lists the waves of one job, if there are several. what names the things that go in them.
func WavesNotice[T any](what string, waves [][]T, nameOf func(T) string) error {
	if len(waves) <= 1 {
		return nil
	}
	var list strings.Builder
	for i, wave := range waves {
		var names []string
		for _, cluster := range wave {
			names = append(names, nameOf(cluster))
		}
		fmt.Fprintf(&list, "\nWave %d: %s", i+1, strings.Join(names, ", "))
	}
	return fault.Warn("the %s go in waves, and a failure stops those after it:%s", what, list.String()).
		Fix("WAVES sets their sizes. TIMEOUT covers them all, and the next run goes on where this one stops.")
}
