package pki

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackHostsPass(t *testing.T) {
	hosts := map[string]bool{
		"127.0.0.1":      true,
		"::1":            true,
		"localhost":      true,
		"issuer.invalid": false,
		"192.0.2.1":      false,
		"":               false,
	}
	for host, allowed := range hosts {
		_, err := LoopbackHost(host)
		require.Equal(t, allowed, err == nil, host)
	}
}
