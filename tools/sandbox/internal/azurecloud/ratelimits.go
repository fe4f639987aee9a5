package azurecloud

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// limit is a token bucket, and the name under which it is kept.
type limit struct {
	name      string
	perSecond float64
	burst     int
	code      string
}

func windowLimit(name string, requests int, window time.Duration) limit {
	return limit{name: name, perSecond: float64(requests) / window.Seconds(), burst: requests}
}

// limitsOn returns the buckets that a request draws from, the caller's own first.
func limitsOn(r *call) []limit {
	class, perSecond, burst := "writes", 10.0, 200
	switch {
	case r.reads():
		class, perSecond, burst = "reads", 25, 250
	case r.Method == http.MethodDelete:
		class = "deletes"
	}
	const throttled = "SubscriptionRequestsThrottled"
	limits := []limit{
		{class + " by " + r.token.ObjectID, perSecond, burst, throttled},
		{class + " in the subscription", 15 * perSecond, 15 * burst, throttled},
	}
	// Azure would not have split the list, so later pages are not held against the provider's limits.
	if r.query.Has(skipToken) {
		return limits
	}
	switch strings.ToLower(r.namespace()) {
	case "microsoft.network":
		if r.reads() {
			return append(limits, windowLimit("network reads", 10000, 5*time.Minute))
		}
		return append(limits, windowLimit("network writes", 1000, 5*time.Minute))
	case "microsoft.storage":
		switch {
		case r.reads() && r.name == "":
			return append(limits, windowLimit("storage lists", 100, 5*time.Minute))
		case r.reads() || r.Method == http.MethodPost:
			return append(limits, windowLimit("storage reads", 800, 5*time.Minute))
		}
		return append(limits,
			windowLimit("storage writes a second", 10, time.Second),
			windowLimit("storage writes an hour", 1200, time.Hour))
	case "microsoft.managedidentity":
		return append(limits, identityLimits(r, class)...)
	}
	return limits
}

// identityLimits counts a credential against its identity. Azure gives rates but no bursts: these
// are 10 seconds' worth for the subscription and 20 seconds' worth for an identity.
func identityLimits(r *call, class string) []limit {
	subscription, identity := 2.0, 0.25
	switch {
	case r.reads() && r.name == "":
		class, subscription = "lists", 5
	case r.reads():
		subscription, identity = 10, 0.5
	}
	limits := []limit{{name: "identity " + class, perSecond: subscription, burst: int(10 * subscription)}}
	id := r.id
	if strings.EqualFold(r.typ, typeCredential) {
		id = r.parentID
	} else if r.name == "" {
		return limits
	}
	return append(limits, limit{name: class + " of " + strings.ToLower(id), perSecond: identity, burst: int(20 * identity)})
}

// throttle draws from every bucket of the request, or from none.
func (c *Cloud) throttle(r *call) (http.Header, *refusal) {
	if !c.config.RateLimits {
		return nil, nil
	}
	now := time.Now()
	limits := limitsOn(r)
	var wait float64
	var emptiest limit
	for _, l := range limits {
		if c.buckets[l.name] == nil {
			c.buckets[l.name] = rate.NewLimiter(rate.Limit(l.perSecond), l.burst)
		}
		if seconds := (1 - c.buckets[l.name].TokensAt(now)) / l.perSecond; seconds > wait {
			wait, emptiest = seconds, l
		}
	}
	if wait > 0 {
		seconds := strconv.Itoa(int(math.Ceil(wait)))
		refused := refuse(http.StatusTooManyRequests, cmp.Or(emptiest.code, "TooManyRequests"),
			"The limit on %s was exceeded. Please try again after '%s' seconds.", emptiest.name, seconds)
		refused.header = http.Header{"Retry-After": {seconds}}
		return nil, refused
	}
	for _, l := range limits {
		c.buckets[l.name].AllowN(now, 1)
	}
	class, _, _ := strings.Cut(limits[0].name, " ")
	header := http.Header{}
	header.Set("X-Ms-Ratelimit-Remaining-Subscription-"+class, strconv.Itoa(int(c.buckets[limits[0].name].TokensAt(now))))
	return header, nil
}
