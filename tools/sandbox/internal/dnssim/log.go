package dnssim

import (
	"fmt"
	"time"
)

// This file holds what external-dns v0.14.2 logs about zones, which differs for each provider.

func (c *controller) say(level, format string, args ...any) {
	fmt.Fprintf(c.log, "time=%q level=%s msg=%q\n", time.Now().UTC().Format(time.RFC3339), level, fmt.Sprintf(format, args...))
}

func (c *controller) sayZones(zones []Zone) {
	switch c.args.one("provider") {
	case "azure":
		c.say("debug", "Found %d Azure DNS zone(s).", len(zones))
	case azurePrivate:
		c.say("debug", "Found %d Azure Private DNS zone(s).", len(zones))
	case "aws":
		var domains []string
		for _, zone := range zones {
			domains = append(domains, zone.Name+".", "."+zone.Name+".")
		}
		c.say("info", "Applying provider record filter for domains: %v", domains)
	case "google":
		if len(zones) == 0 {
			c.say("warning", "No zones in the project, %s, match domain filters: %v",
				c.args.one("google-project"), c.args.all("domain-filter"))
		}
		for _, zone := range zones {
			c.say("debug", "Considering zone: %s (domain: %s.)", zone.ID, zone.Name)
		}
	case "bluecat":
		c.say("debug", "found %d zones", len(zones))
	case "infoblox":
		for _, zone := range zones {
			c.say("debug", "fetch records from zone '%s'", zone.Name)
		}
		if len(zones) == 0 {
			c.say("debug", "fetched 0 records from infoblox")
		}
	}
}

// sayNoZone reports whether the name counts as a change. For Route 53 it is dropped before that.
func (c *controller) sayNoZone(host string, e endpoint) (isChange bool) {
	switch c.args.one("provider") {
	case "azure":
		c.say("info", "Ignoring changes to '%s' because a suitable Azure DNS zone was not found.", host)
	case azurePrivate:
		c.say("info", "Ignoring changes to '%s' because a suitable Azure Private DNS zone was not found.", host)
	case "google":
		c.say("warning", "No matching zone for record addition: %s. %s [%s] 300", host, e.kind, e.target)
	case "bluecat":
		c.say("debug", "ignoring changes to '%s' because a suitable Bluecat DNS zone was not found", host)
	case "infoblox":
		c.say("debug", "Ignoring changes to '%s' because a suitable Infoblox DNS zone was not found.", host)
	default:
		c.say("debug", "ignoring record %s that does not match domain filter", host)
		return false
	}
	return true
}
