// Package memo keeps the first answer to a question, so that steps and checks
// running side by side share one request. A failure is an answer too.
package memo

import (
	"sync"
	"time"
)

// Value holds one answer. Its zero value is ready to use.
type Value[T any] struct {
	once   sync.Once
	answer T
	err    error
}

// Get asks the first time, and makes concurrent callers wait for that answer.
func (v *Value[T]) Get(ask func() (T, error)) (T, error) {
	v.once.Do(func() { v.answer, v.err = ask() })
	return v.answer, v.err
}

// Map holds an answer for each key. Its zero value is ready to use.
type Map[K comparable, T any] struct{ values sync.Map }

// Get is Value.Get for that key. Different keys do not wait for each other.
func (m *Map[K, T]) Get(key K, ask func() (T, error)) (T, error) {
	value, _ := m.values.LoadOrStore(key, new(Value[T]))
	return value.(*Value[T]).Get(ask)
}

// Forget makes the next Get of that key ask again.
func (m *Map[K, T]) Forget(key K) { m.values.Delete(key) }

// Recent holds an answer that goes stale. Its zero value is ready to use.
type Recent[T any] struct {
	mu     sync.Mutex
	asked  time.Time
	answer T
	err    error
}

// Get returns an answer that was asked for after since, and asks if it has none.
func (r *Recent[T]) Get(since time.Time, ask func() (T, error)) (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.asked.After(since) {
		r.asked = time.Now()
		r.answer, r.err = ask()
	}
	return r.answer, r.err
}
