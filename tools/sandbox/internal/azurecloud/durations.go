package azurecloud

import (
	"cmp"
	"net/http"
	"time"
)

// The modelled durations. Those of single resource types are in their kinds.
const (
	readTime    = 100 * time.Millisecond
	writeTime   = time.Second
	networkTime = 5 * time.Second
	// atOnce marks the reply to a write that was only refused or accepted: it takes as long as a read.
	atOnce = time.Nanosecond
	// fastTime replaces a duration when they are off: long enough for overlapping writes to clash.
	fastTime = 15 * time.Millisecond
)

// CreationTime is how long the azure profile takes to create an item of a type.
func CreationTime(typ string) time.Duration { return cmp.Or(value(kindOf(typ)).putTime, writeTime) }

func (c *Cloud) duration(modelled time.Duration) time.Duration {
	if c.config.Durations {
		return cmp.Or(modelled, writeTime)
	}
	return fastTime
}

// latency is how long the reply is held back once the request has taken effect.
func (c *Cloud) latency(service Service, r *call, answer reply) time.Duration {
	switch {
	case !c.config.Durations:
		return answer.takes
	case answer.takes != 0 || r.reads() || r.Method == http.MethodPost && service != Graph:
		return max(answer.takes, readTime)
	}
	return writeTime
}

func retryHeader(timed bool) http.Header {
	if timed {
		return http.Header{"Retry-After": {"1"}}
	}
	return http.Header{"Retry-After-Ms": {"20"}}
}
