package applied

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
)

const (
	allowList   = "CLUSTER_PATCH={spec: {networking: {apiServer: {allowedCIDRBlocks: [10.0.0.0/8]}}}}"
	autoscaled  = "NODEPOOL_PATCH={spec: {autoScaling: {min: 1, max: 3}}}"
	toAutoscale = "{spec: {replicas: null, autoScaling: {min: 1, max: 3}}}"
	proxy       = "CLUSTER_PATCH={spec: {configuration: {proxy: {httpProxy: 'http://me:%s@proxy'}}}}"
	ownTag      = "{key: kubernetes.io/cluster/x, value: owned}"
)

// story is an object's life: it is made from settings, day 2 and then someone else patch it, and the settings are edited.
type story struct {
	name, made, day2, someone, now string
	// old says that a release without records has made it.
	old bool
	// found are the verdicts. A sync then makes the patch in fixed, and leaves the verdicts in left.
	found, fixed, left string
}

func (s story) tell(t *testing.T, wanted func(lines string) Wanted) {
	made := wanted(s.made)
	live := made.Object
	if s.old {
		live = unrecorded(live)
	}
	if s.day2 != "" {
		live, _ = byDay2(t, made.Source, live, s.day2)
	}
	live = edited(t, live, s.someone)

	now := wanted(cmp.Or(s.now, s.made))
	o := compare(t, now, live)
	assert.Equal(t, s.found, verdicts(o))
	after := synced(t, o)
	assert.JSONEq(t, encode(unrecorded(edited(t, live, s.fixed)).Object), encode(unrecorded(after).Object))
	assert.Equal(t, s.left, verdicts(compare(t, now, after)))
}

func TestVerdictsOnAPool(t *testing.T) {
	for _, s := range []story{
		{name: "as made", made: "NODE_POOL_REPLICAS=3; VM_SIZE=big"},
		{name: "size edited", made: "VM_SIZE=big", now: "VM_SIZE=huge",
			found: "spec.platform.azure.vmSize: settings edited", fixed: "{spec: {platform: {azure: {vmSize: huge}}}}"},
		{name: "count given for the first time", now: "NODE_POOL_REPLICAS=5",
			found: "spec.replicas: settings edited", fixed: "{spec: {replicas: 5}}"},
		{name: "a default is spelt out", now: "NODE_POOL_REPLICAS=2"},
		{name: "count goes back to its default", made: "NODE_POOL_REPLICAS=5", now: ";",
			found: "spec.replicas: no longer set", fixed: "{spec: {replicas: 2}}"},
		{name: "scaled by hand", made: "NODE_POOL_REPLICAS=3", someone: "{spec: {replicas: 0}}",
			found: "spec.replicas: changed by someone", fixed: "{spec: {replicas: 3}}"},
		{name: "never mentioned", someone: "{spec: {replicas: 9, nodeLabels: {a: b}, platform: {azure: {vmSize: other}}}}"},
		{name: "what the real operator writes", made: "NODEPOOL_PATCH={spec: {nodeDrainTimeout: 10m, " +
			"taints: [{key: a, value: '', effect: NoSchedule}], platform: {azure: {image: {azureMarketplace: {imageGeneration: Gen2}}}}}}",
			someone: "{spec: {nodeDrainTimeout: 10m0s, taints: [{key: a, effect: NoSchedule}], " +
				"platform: {azure: {encryptionAtHost: Enabled, image: {azureMarketplace: {offer: aro4, sku: 420-v2}}}}}}"},

		{name: "scaled by day 2", made: "NODE_POOL_REPLICAS=3", day2: "{spec: {replicas: 4}}",
			found: "spec.replicas: changed by day 2", fixed: "{spec: {replicas: 3}}"},
		{name: "day 2's line is in the file", made: "NODE_POOL_REPLICAS=3", day2: "{spec: {replicas: 4}}",
			now: "NODE_POOL_REPLICAS=4"},
		{name: "day 2, then someone", made: "NODE_POOL_REPLICAS=3", day2: "{spec: {replicas: 4}}", someone: "{spec: {replicas: 5}}",
			found: "spec.replicas: changed by someone", fixed: "{spec: {replicas: 3}}"},
		{name: "day 2, then an edit", made: "NODE_POOL_REPLICAS=3", day2: "{spec: {replicas: 4}}", now: "NODE_POOL_REPLICAS=5",
			found: "spec.replicas: settings edited", fixed: "{spec: {replicas: 5}}"},
		{name: "day 2 changes what the settings do not name", day2: "{spec: {replicas: 4}}",
			found: "spec.replicas: changed by day 2", left: "spec.replicas: changed by day 2"},
		{name: "day 2 removes the last label", made: "NODEPOOL_PATCH={spec: {nodeLabels: {a.b/c: d}}}",
			day2:  "{spec: {nodeLabels: null}}",
			found: "spec.nodeLabels.a.b/c: changed by day 2", fixed: "{spec: {nodeLabels: {a.b/c: d}}}"},
		{name: "a pause passes", day2: "{spec: {pausedUntil: 'true'}}"},
		{name: "a pause that the settings set", made: "NODEPOOL_PATCH={spec: {pausedUntil: 'true'}}",
			day2:  "{spec: {pausedUntil: null}}",
			found: "spec.pausedUntil: changed by day 2", fixed: "{spec: {pausedUntil: 'true'}}"},

		{name: "autoscaling is set", now: autoscaled, found: "spec.replicas: settings edited", fixed: toAutoscale},
		{name: "autoscaling is no longer set", made: autoscaled, now: ";",
			found: "spec.replicas: no longer set", fixed: "{spec: {replicas: 2, autoScaling: null}}"},
		{name: "day 2's autoscaling outlasts an edit", made: "NODE_POOL_REPLICAS=3", day2: toAutoscale, now: "NODE_POOL_REPLICAS=4",
			found: "spec.replicas: changed by day 2", left: "spec.replicas: changed by day 2"},
		{name: "someone's autoscaling stays", made: "NODE_POOL_REPLICAS=3", someone: toAutoscale,
			found: "spec.replicas: changed by someone", left: "spec.replicas: changed by day 2"},
		{name: "day 2 ends the settings' autoscaling", made: autoscaled, day2: "{spec: {replicas: 4, autoScaling: null}}",
			found: "spec.replicas: changed by day 2", fixed: toAutoscale},

		{name: "no record", old: true, made: "VM_SIZE=big", now: "VM_SIZE=huge", someone: "{spec: {replicas: 9}}",
			found: "spec.platform.azure.vmSize: no record", fixed: "{spec: {platform: {azure: {vmSize: huge}}}}"},
		{name: "day 2 starts no record", old: true, made: "NODE_POOL_REPLICAS=3; VM_SIZE=big", day2: "{spec: {replicas: 4}}",
			now:   "NODE_POOL_REPLICAS=3; VM_SIZE=huge",
			found: "spec.platform.azure.vmSize: no record; spec.replicas: changed by day 2",
			fixed: "{spec: {replicas: 3, platform: {azure: {vmSize: huge}}}}"},
		{name: "a field is taken out of an item", made: "NODEPOOL_PATCH={spec: {taints: [{key: a, value: b}]}}",
			now:   "NODEPOOL_PATCH={spec: {taints: [{key: a}]}}",
			found: "spec.taints: settings edited", fixed: "{spec: {taints: [{key: a}]}}"},
	} {
		t.Run(s.name, func(t *testing.T) { s.tell(t, func(lines string) Wanted { return wantPool(t, "demo", lines) }) })
	}
}

func TestVerdictsOnACluster(t *testing.T) {
	tags := func(items string) string { return "{spec: {platform: {aws: {resourceTags: [" + items + "]}}}}" }
	for _, s := range []story{
		{name: "release edited", now: "RELEASE_IMAGE=4.21.1",
			found: "spec.release.image: settings edited", fixed: "{spec: {release: {image: 'quay.io/ocp:4.21.1-multi'}}}"},
		{name: "allow-list removed", made: allowList, someone: "{spec: {networking: {apiServer: null}}}",
			found: "spec.networking.apiServer.allowedCIDRBlocks: changed by someone", fixed: allowList[len("CLUSTER_PATCH="):]},
		{name: "allow-list widened", made: allowList,
			someone: "{spec: {networking: {apiServer: {allowedCIDRBlocks: [10.0.0.0/8, 0.0.0.0/0]}}}}",
			found:   "spec.networking.apiServer.allowedCIDRBlocks: changed by someone", fixed: allowList[len("CLUSTER_PATCH="):]},
		{name: "an emptied parent goes along", made: allowList, now: ";",
			found: "spec.networking.apiServer.allowedCIDRBlocks: no longer set", fixed: "{spec: {networking: {apiServer: null}}}"},
		{name: "a parent with a default stays", made: allowList, now: ";", someone: "{spec: {networking: {apiServer: {port: 6443}}}}",
			found: "spec.networking.apiServer.allowedCIDRBlocks: no longer set",
			fixed: "{spec: {networking: {apiServer: {allowedCIDRBlocks: null}}}}"},
		{name: "labels, annotations and unknown fields",
			made:  "CLUSTER_PATCH={metadata: {labels: {team: a}, annotations: {x.io/y: z}}, spec: {future: {level: 1}}}",
			now:   "CLUSTER_PATCH={metadata: {labels: {team: b}}, spec: {future: {level: 2}}}",
			found: "metadata.annotations.x.io/y: no longer set; metadata.labels.team: settings edited; spec.future.level: settings edited",
			fixed: "{metadata: {labels: {team: b}, annotations: null}, spec: {future: {level: 2}}}"},
		{name: "a patch removes a field", now: "CLUSTER_PATCH={spec: {networking: {networkType: null}}}",
			found: "spec.networking.networkType: settings edited", fixed: "{spec: {networking: {networkType: null}}}"},
		{name: "a default fills a removed field", made: "CLUSTER_PATCH={spec: {fips: null}}", someone: "{spec: {fips: false}}"},
		{name: "a zero value is new", now: "CLUSTER_PATCH={spec: {flag: false}}",
			found: "spec.flag: settings edited", fixed: "{spec: {flag: false}}"},
		{name: "the server respells and defaults", made: "CLUSTER_PATCH={spec: {flag: false, size: 8192Mi, list: [{a: 1}]}}",
			someone: "{spec: {flag: null, size: 8Gi, list: [{a: 1, b: 2}]}}"},
		{name: "other tasks' fields", made: "CLUSTER_PATCH={spec: {serviceAccountSigningKey: {name: a}}}",
			someone: "{spec: {serviceAccountSigningKey: {name: b}}}"},
		{name: "the operator's tag", made: "TAGS=b=1,a=2", someone: tags("{key: a, value: '2'}, {key: b, value: '1'}, " + ownTag)},
		{name: "the operator's tag stays", made: "TAGS=a=1", now: "TAGS=a=2", someone: tags("{key: a, value: '1'}, " + ownTag),
			found: "spec.platform.aws.resourceTags: settings edited", fixed: tags("{key: a, value: '2'}, " + ownTag)},
		{name: "the operator's tag stays alone", made: "TAGS=a=1", now: ";", someone: tags("{key: a, value: '1'}, " + ownTag),
			found: "spec.platform.aws.resourceTags: no longer set", fixed: tags(ownTag)},
		{name: "a password edited", made: fmt.Sprintf(proxy, "old"), now: fmt.Sprintf(proxy, "new"),
			found: "spec.configuration.proxy.httpProxy: settings edited", fixed: fmt.Sprintf(proxy, "new")[len("CLUSTER_PATCH="):]},
	} {
		t.Run(s.name, func(t *testing.T) { s.tell(t, func(lines string) Wanted { return wantCluster(t, lines) }) })
	}
}

func TestSeveralDay2ChangesWithoutASync(t *testing.T) {
	with := func(replicas int) Wanted { return wantPool(t, "demo", fmt.Sprint("NODE_POOL_REPLICAS=", replicas)) }
	live, _ := byDay2(t, with(1).Source, with(1).Object, "{spec: {replicas: 2}}")
	// The file gets that line, and none of the later ones.
	live, _ = byDay2(t, with(2).Source, live, "{spec: {replicas: 3}}")
	live, _ = byDay2(t, with(2).Source, live, "{spec: {replicas: 4}}")
	for replicas, verdict := range map[int]Verdict{2: Day2, 3: Edited, 4: Same} {
		assert.Equal(t, verdict, compare(t, with(replicas), live).Field(Count).Verdict, replicas)
	}
}

func TestAFieldThatIsLeftKeepsItsWeight(t *testing.T) {
	old, newer := wantCluster(t, ""), wantCluster(t, "RELEASE_IMAGE=4.21.1")
	live := synced(t, compare(t, newer, old.Object), Release)
	assert.Equal(t, Edited, compare(t, newer, live).Field(Release).Verdict)
	live = synced(t, compare(t, old, unrecorded(newer.Object)), Release)
	assert.Equal(t, Day2, compare(t, old, live).Field(Release).Verdict)
}

func TestASubnetThatIsNotKnownYetIsNotCompared(t *testing.T) {
	in := func(subnet string) Wanted {
		pool := parse(t, `{kind: NodePool, metadata: {name: demo}, spec: {platform: {aws: {subnet: {id: "`+subnet+`"}}}}}`)
		w, err := Want(given("AVAILABILITY_ZONES=a"), pool, nil)
		require.NoError(t, err)
		return w
	}
	live := in("subnet-1").Object
	assert.Equal(t, live, synced(t, compare(t, in(""), live)))
	assert.Equal(t, "spec.platform.aws.subnet.id: changed by someone",
		verdicts(compare(t, in("subnet-1"), edited(t, live, "{spec: {platform: {aws: {subnet: {id: subnet-2}}}}}"))))
}

func TestCredentialsReachNeitherRecordNorOutput(t *testing.T) {
	made := wantCluster(t, fmt.Sprintf(proxy, "hunter2"))
	o := compare(t, wantCluster(t, fmt.Sprintf(proxy, "hunter3")), made.Object)
	assert.NotContains(t, made.Object.GetAnnotations()[Annotation], "hunter")
	assert.Equal(t, "http://[secret]@proxy", o.Drift()[0].Have)
	assert.NotContains(t, fmt.Sprint(o.Drift(), o.Lines(o.Fields[0].Path)), "hunter")
}

func TestRecordSize(t *testing.T) {
	long := wantCluster(t, "CLUSTER_PATCH={spec: {text: "+strings.Repeat("x", 200_000)+"}}")
	assert.Less(t, len(long.Object.GetAnnotations()[Annotation]), 300)

	many := tree{}
	for i := range 3000 {
		many[fmt.Sprintf("%060d", i)] = "x"
	}
	hc := parse(t, "{kind: HostedCluster, metadata: {name: demo}, spec: {labels: "+encode(many)+"}}")
	_, err := Want(given(""), hc, hc)
	assert.ErrorContains(t, err, "may take 128")
}

func TestRecordsThatCannotBeRead(t *testing.T) {
	for text, fix := range map[string]string{
		`{"format":2,"set":[]}`: "a later one",
		`not JSON`:              "hcpkit/applied-",
		`{"format":1,"of":"demo","set":{"/metadata/finalizers":1}}`: "hcpkit/applied-",
		`{"format":1,"of":"demo","set":{"spec":1}}`:                 "hcpkit/applied-",
	} {
		w := wantCluster(t, "")
		live := w.Object.DeepCopy()
		live.SetAnnotations(map[string]string{Annotation: text})
		_, err := Compare(w, live)
		assert.Contains(t, fault.FixOf(err), fix, text)
	}
}

// The text is what clusters hold, so a change to it needs another stored.Format.
func TestTheRecordsFormat(t *testing.T) {
	w := wantPool(t, "demo", "NODE_POOL_REPLICAS=3")
	live, _ := byDay2(t, w.Source, w.Object, "{spec: {replicas: 4}}")
	assert.JSONEq(t, `{"format": 1, "of": "demo",
		"set": {"/spec/release/image": "quay.io/ocp:4.21.0-multi", "/spec/replicas": 3},
		"day2": {"/spec/replicas": {"now": 4, "was": [3]}}}`, live.GetAnnotations()[Annotation])
}
