package azure

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheGuardAndTheSurveyShareOneReadAndLaterOnesAreFresh(t *testing.T) {
	reads := 0
	r := &resource[int]{
		get:      func(context.Context) (int, error) { reads++; return reads, nil },
		envelope: func(read int) envelope { return envelope{tags: tags{"read": new(strconv.Itoa(read))}} },
	}
	guarded, err := r.readTags(t.Context())
	require.NoError(t, err)
	require.Equal(t, "1", guarded.get("read"))
	for _, want := range []int{1, 2} {
		require.NoError(t, r.refresh(t.Context()))
		require.Equal(t, want, *r.live)
	}
}
