package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform"
)

const (
	// RecordStep keeps the cluster's record in a ConfigMap beside its HostedCluster.
	RecordStep   = "cluster/record"
	recordSuffix = "-hcpkit-record"
	recordEntry  = "record.json"
	// recordLabel holds the cluster's name.
	recordLabel = "hcpkit/record-of"
	fromRecord  = "the cluster's record"
)

func recordObject(c *platform.Cluster, record *platform.Record) *corev1.ConfigMap {
	obj := &corev1.ConfigMap{ObjectMeta: kube.RecordMeta(c.Namespace, c.Name+recordSuffix)}
	obj.Labels[recordLabel] = c.Name
	text, _ := json.MarshalIndent(record, "", "  ") // It holds only text.
	obj.Data = map[string]string{recordEntry: string(text) + "\n"}
	return obj
}

func decodeRecord(obj *corev1.ConfigMap) (*platform.Record, error) {
	if err := kube.Readable(obj); err != nil {
		return nil, err
	}
	var record platform.Record
	if json.Unmarshal([]byte(obj.Data[recordEntry]), &record) != nil || len(record.Placements) == 0 || !kube.Owned(obj) {
		return nil, fault.New("%s is not a record that hcpkit wrote", kube.Title(obj)).Fix("Delete it; `%s` writes it again from the settings.", tasks.Setup)
	}
	return &record, nil
}

func readRecord(ctx context.Context, c *platform.Cluster) (*platform.Record, error) {
	var obj corev1.ConfigMap
	if found, err := c.Mgmt.Find(ctx, c.Namespace, c.Name+recordSuffix, &obj); !found {
		return nil, err
	}
	return decodeRecord(&obj)
}

// AsMade has a removal look where the cluster's things were made. It warns of each setting that now says otherwise.
func AsMade(c *platform.Cluster) (warnings error) {
	now := c.Settings
	switch {
	case c.Record != nil && c.Record.Platform == settings.Platform.Of(now):
		c.Settings = now.At(c.Record.Placements[0], fromRecord)
		inherit(c)
	case c.Existing != nil && now.IsSet(settings.ParentDNSZone):
		c.Settings = now.With(settings.Given{Name: settings.ParentDNSZone.Name, Text: c.Existing.Spec.DNS.BaseDomain, Origin: FromCluster})
	}
	for _, s := range now.Moved(c.Settings) {
		if now.IsSet(s) || c.Settings.IsSet(s) {
			warnings = errors.Join(warnings, fault.Warn("%s is %q now, but cluster %s was made with %q, which is where this task looks",
				s.Name, now.Shown(s), c.Name, c.Settings.Shown(s)))
		}
	}
	return warnings
}

// SameAccount refuses to treat a cluster as one of an account in which it was not made.
func SameAccount(c *platform.Cluster, account string) error {
	if r := c.Record; r != nil && (r.Platform != settings.Platform.Of(c.Settings) || !strings.EqualFold(r.Account, account)) {
		return fault.New("cluster %s was made in %s account %s, but this run is signed in to %s account %s", c.Title(), r.Platform, r.Account, settings.Platform.Of(c.Settings), account).
			Fix("Use the PLATFORM and the credentials that it was made with. If that account is gone for good, run `%s`.", kube.OC(recordObject(c, r), "delete"))
	}
	return nil
}

// recording keeps a cluster's record.
type recording struct {
	c       *platform.Cluster
	account platform.Account
	cloud   platform.Cloud
}

// wanted puts the present settings first, and keeps the placements that differ.
func (r recording) wanted() *platform.Record {
	v, have := r.c.Settings, r.c.Record
	present := v.Placement()
	want := &platform.Record{Platform: settings.Platform.Of(v), Account: r.account.ID()}
	if have != nil && v.Origin(settings.IssuerURL) == FromCluster {
		// The cluster only repeats what the recorded settings have led to.
		present[settings.IssuerURL.Name] = have.Placements[0][settings.IssuerURL.Name]
		maps.DeleteFunc(present, func(_, text string) bool { return text == "" })
	}
	if want.Placements = []settings.Placement{present}; have == nil {
		return want
	}
	same := func(p settings.Placement) bool { return len(v.At(p, fromRecord).Moved(v.At(present, fromRecord))) == 0 }
	if same(have.Placements[0]) {
		return have
	}
	want.Placements = append(want.Placements, slices.DeleteFunc(slices.Clone(have.Placements), same)...)
	return want
}

func (r recording) step() *graph.Step {
	c := r.c
	return &graph.Step{
		Name: RecordStep, Title: "record of where the cluster's things are", Needs: []string{namespaceStep(c)},
		Look: func(context.Context) (graph.State, error) {
			return graph.State{Exists: c.Record != nil, Unfinished: r.wanted() != c.Record, NoDrift: true}, nil
		},
		Apply:  func(ctx context.Context, _ graph.State) error { return r.write(ctx, r.wanted()) },
		Remove: r.remove,
		Explain: func() []string {
			text, err := kube.YAML(recordObject(c, r.wanted()))
			if err != nil {
				return []string{shell.Unshowable(err)}
			}
			return []string{shell.Pipe(text, "oc apply --server-side --force-conflicts --filename -")}
		},
		ExplainRemove: func() []string { return []string{kube.OC(recordObject(c, nil), "delete", "--ignore-not-found")} },
	}
}

func (r recording) write(ctx context.Context, record *platform.Record) error {
	err := r.c.Mgmt.ApplyObject(ctx, recordObject(r.c, record))
	if err == nil {
		r.c.Record = record
	}
	return err
}

// remove moves on to an earlier placement, if things remain that may be there.
func (r recording) remove(ctx context.Context) error {
	if earlier := r.c.Record.Placements[1:]; len(earlier) > 0 {
		remains, err := r.cloud.Remains(ctx, time.Now())
		if fault.Stops(err) {
			return err
		}
		if len(remains) > 0 {
			next := *r.c.Record
			next.Placements = earlier
			return cmp.Or[error](r.write(ctx, &next), graph.Kept("it names earlier settings, under which the next run looks"))
		}
	}
	return r.c.Mgmt.Discard(ctx, recordObject(r.c, nil))
}
