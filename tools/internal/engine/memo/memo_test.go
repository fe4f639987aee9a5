package memo

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConcurrentCallersShareOneAnswerForEachKey(t *testing.T) {
	var answers Map[int, int]
	var asked atomic.Int32
	var callers sync.WaitGroup
	for caller := range 30 {
		callers.Go(func() {
			key := caller % 3
			answer, err := answers.Get(key, func() (int, error) { asked.Add(1); return key * 10, nil })
			assert.NoError(t, err)
			assert.Equal(t, key*10, answer)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 3, asked.Load())
}

func TestAFailureIsKeptUntilItIsForgotten(t *testing.T) {
	var answers Map[string, string]
	refused := errors.New("refused")
	succeed := func() (string, error) { return "found", nil }

	_, _ = answers.Get("zone", func() (string, error) { return "", refused })
	_, err := answers.Get("zone", succeed)
	assert.ErrorIs(t, err, refused)

	answers.Forget("zone")
	answer, err := answers.Get("zone", succeed)
	assert.NoError(t, err)
	assert.Equal(t, "found", answer)
}
