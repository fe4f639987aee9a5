package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWithin(t *testing.T) {
	failure := errors.New("refused")
	for name, c := range map[string]struct {
		// tries are returned in turn, and the last one for ever.
		tries    []error
		want     string
		progress string
	}{
		"done at once":           {tries: []error{nil}},
		"done later":             {tries: []error{NotYet("booting"), ErrNotYet, nil}, progress: "booting"},
		"a failure ends it":      {tries: []error{ErrNotYet, failure, nil}, want: "refused"},
		"even a joined one":      {tries: []error{errors.Join(failure, NotYet("booting")), nil}, want: "refused\nbooting"},
		"the limit passes":       {tries: []error{NotYet("booting")}, want: "booting", progress: "booting"},
		"the limit has an error": {tries: []error{NotYet("booting").Else(failure)}, want: "refused", progress: "booting"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				progress, tried := "", 0
				ctx := WithProgress(t.Context(), func(text string) { progress = text })
				err := Within(ctx, time.Minute, func() error {
					tried++
					return c.tries[min(tried, len(c.tries))-1]
				})
				if c.want == "" {
					require.NoError(t, err)
				} else {
					require.EqualError(t, err, c.want)
				}
				require.Equal(t, c.progress, progress)
			})
		})
	}
}

func TestUntilEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Until(ctx, func() error {
		cancel()
		return ErrNotYet
	})
	require.ErrorIs(t, err, context.Canceled)
}
