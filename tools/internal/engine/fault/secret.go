package fault

import (
	"slices"
	"strings"
	"sync"
)

// Masked stands in for a secret in output, logs and dumps.
const Masked = "[secret]"

// Masking anything shorter would garble ordinary words.
const shortestSecret = 8

var hidden struct {
	sync.RWMutex
	values []string
}

// Hide registers a secret as soon as it is read. Our own messages never hold
// one, but a server or a child process may echo it back.
func Hide(secret string) {
	hidden.Lock()
	defer hidden.Unlock()
	if len(secret) >= shortestSecret && !slices.Contains(hidden.values, secret) {
		hidden.values = append(hidden.values, secret)
	}
}

// Scrub masks every registered secret in text.
func Scrub(text string) string {
	hidden.RLock()
	defer hidden.RUnlock()
	for _, secret := range hidden.values {
		text = strings.ReplaceAll(text, secret, Masked)
	}
	return text
}
