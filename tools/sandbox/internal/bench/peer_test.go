package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestThePeerIsNotChargedForWhatOnlyItMakes(t *testing.T) {
	extra, err := surplus(tally{"identity": 7, "role": 15, "public-ip": 1}, tally{"identity": 8, "role": 18, "public-ip": 1})
	require.NoError(t, err)
	require.Equal(t, "identity 1, role 3", extra.String())
	require.Equal(t, 4*time.Second, extra.writeTime())
}

func TestUnlikeFoundationsAreNotCompared(t *testing.T) {
	_, err := surplus(tally{"role": 15, "zone-link": 0}, tally{"role": 14, "zone-link": 1})
	require.ErrorContains(t, err, "of kind role, hcpkit made 15 and the CLI 14")
	require.ErrorContains(t, err, "of kind zone-link, hcpkit made 0 and the CLI 1")
}

func TestThePeersRowFailsBeyondItsReach(t *testing.T) {
	b := &Bench{Say: t.Logf}
	b.besidePeer("at the reach", 100*time.Second, 150*time.Second)
	b.besidePeer("short of it", 101*time.Second, 150*time.Second)
	require.True(t, b.Rows[0].Holds)
	require.False(t, b.Rows[1].Holds)
}
