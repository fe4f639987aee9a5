package parallel

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMapKeepsTheOrderAndTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		endedAt := Map(2, []time.Duration{3, 1, 1}, func(takes time.Duration) time.Duration {
			time.Sleep(takes)
			return time.Since(start)
		})
		require.Equal(t, []time.Duration{3, 1, 2}, endedAt)
	})
}
