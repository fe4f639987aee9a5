package dnssim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/stage"
)

// poll is how often the sources are read. The real external-dns reads them once a minute.
const poll = 500 * time.Millisecond

// softError is one after which external-dns carries on. Any other ends it.
type softError struct{ error }

type controller struct {
	args arguments
	log  io.Writer
	// operand is false for HyperShift's external-dns, which is played as one that outlasts every error.
	operand bool

	kube    client.Client
	zones   Zones
	matches func(name string) bool
	// changed says that the current pass has had something to do.
	changed bool
}

// run makes a pass when the sources change. The operand makes one each minute too; HyperShift's caches the zones for an hour.
func (c *controller) run(ctx context.Context, cluster *stage.Cluster, pod *corev1.Pod, zones Zones) (err error) {
	c.zones = zones
	c.kube, err = clientOf(cluster, pod)
	if err != nil {
		return err
	}
	c.matches, err = c.args.domainFilter()
	if err != nil {
		return err
	}
	var served map[string]endpoint
	var servedAt time.Time
	var lastError string
	for ; ctx.Err() == nil; time.Sleep(poll) {
		wanted, err := c.endpoints(ctx)
		maps.DeleteFunc(wanted, func(host string, _ endpoint) bool { return !c.matches(host) })
		due := served == nil || !maps.Equal(wanted, served) || c.operand && time.Since(servedAt) > time.Minute
		if err == nil && due {
			served = nil
			err = c.sync(ctx, wanted)
			if err == nil {
				served, servedAt, lastError = wanted, time.Now(), ""
			}
		}
		soft := !c.operand || c.args.one("provider") == "aws" || errors.As(err, &softError{})
		switch {
		case err == nil:
		case !soft:
			return fmt.Errorf("%s: %w", failedPass, err)
		case c.operand || err.Error() != lastError:
			lastError = err.Error()
			c.say("error", "%s: %v", failedPass, err)
		}
	}
	return nil
}

const failedPass = "Failed to do run once"

func (c *controller) sync(ctx context.Context, wanted map[string]endpoint) error {
	zones, err := c.zones.List(ctx)
	if err != nil {
		return err
	}
	// The domain filter selects zones too, so one above the domain is not used.
	zones = slices.DeleteFunc(zones, func(zone Zone) bool {
		return !c.matches(zone.Name) || !strings.HasSuffix(zone.ID, c.args.one("zone-id-filter"))
	})
	c.sayZones(zones)
	c.changed = false
	byZone := map[string]map[string]endpoint{}
	for _, zone := range zones {
		byZone[zone.Name] = map[string]endpoint{}
	}
	for host, e := range wanted {
		var closest string
		for _, zone := range zones {
			if within(host, zone.Name) && len(zone.Name) > len(closest) {
				closest = zone.Name
			}
		}
		if closest != "" {
			byZone[closest][host] = e
		} else if c.sayNoZone(host, e) {
			c.changed = true
		}
	}
	for zone, inZone := range byZone {
		if err := c.syncZone(ctx, zone, inZone); err != nil {
			return softError{err}
		}
	}
	if !c.operand && len(zones) == 0 && len(wanted) > 0 { // Its zone may be on the way.
		return fmt.Errorf("ignoring changes to %d names because a suitable DNS zone was not found", len(wanted))
	}
	if !c.changed {
		c.say("info", "All records are already up to date")
	}
	return nil
}

// recordsFor gives the owner records in both formats, then the record itself.
func (c *controller) recordsFor(zone, host string, e endpoint) []Record {
	label, rest, _ := strings.Cut(host, ".")
	prefix, name := c.args.one("txt-prefix"), label+c.args.one("txt-suffix")+"."+rest
	text := c.heritage() + e.resource + `"`
	return []Record{
		{zone, prefix + name, "TXT", text},
		{zone, prefix + strings.ToLower(e.kind) + "-" + name, "TXT", text},
		{zone, host, e.kind, e.target},
	}
}

func (c *controller) heritage() string {
	return `"heritage=external-dns,external-dns/owner=` + c.args.one("txt-owner-id") + ",external-dns/resource="
}

func (c *controller) syncZone(ctx context.Context, zone string, wanted map[string]endpoint) error {
	have, err := c.zones.Records(ctx, zone)
	if err != nil {
		return err
	}
	owns := func(host, kind string) bool {
		owner := c.recordsFor(zone, host, endpoint{kind: kind})[1]
		return slices.ContainsFunc(have, func(r Record) bool {
			return r.Name == owner.Name && strings.HasPrefix(r.Value, c.heritage())
		})
	}
	for host, e := range wanted {
		if !owns(host, e.kind) && slices.ContainsFunc(have, func(r Record) bool { return r.Name == host }) {
			c.say("debug", "Skipping endpoint %s because owner id does not match", host)
			continue
		}
		for _, record := range c.recordsFor(zone, host, e) {
			if slices.Contains(have, record) {
				continue
			}
			c.changed = true
			c.say("info", "Updating %s record named '%s'", record.Type, record.Name)
			if err := c.zones.Put(ctx, record); err != nil {
				return err
			}
		}
	}
	for _, old := range have {
		if _, stays := wanted[old.Name]; stays || !c.matches(old.Name) || !owns(old.Name, old.Type) {
			continue
		}
		for _, record := range slices.Backward(c.recordsFor(zone, old.Name, endpoint{kind: old.Type})) {
			i := slices.IndexFunc(have, func(r Record) bool { return r.Name == record.Name && r.Type == record.Type })
			if i < 0 {
				continue
			}
			c.changed = true
			c.say("info", "Deleting %s record named '%s'", record.Type, record.Name)
			if err := c.zones.Delete(ctx, have[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
