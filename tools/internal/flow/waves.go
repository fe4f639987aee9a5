package flow

import "hcpkit/tools/internal/engine/fault"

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

// WavesNeedWait refuses WAIT=0 for an upgrade of that many clusters in several waves.
func WavesNeedWait(clusters int) error {
	return fault.New("WAIT=0 would start each wave before the one ahead of it has finished").
		Fix("Leave WAIT out, or upgrade all at once with WAVES=%d.", clusters)
}
