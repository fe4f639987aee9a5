package planfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hcpkit/tools/internal/config/fleetfile"
	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/config/tasks"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/gate"
	"hcpkit/tools/internal/engine/graph"
)

const (
	pullSecret = `{"auths": {"registry.example.com": {"auth": "dXNlcjpodW50ZXIy"}}}`
	patch      = "spec:\n  configuration:\n    proxy: {httpProxy: 'http://user:hunter2@proxy'}\n"
	fleet      = `defaults: {VM_SIZE: large}
clusters:
  - PREFIX: a
    nodePools: [{NODEPOOL: infra, REPLICAS: 1}]
  - PREFIX: b
`
)

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func target() Target {
	return Target{
		Clusters: []string{"clusters/demo-hc"},
		UIDs:     map[string]string{"clusters/demo-hc": "first"},
		Cloud:    "subscription 1, eastus",
		Servers:  map[string]Server{"management": {Address: "https://mgmt", UID: "the-management-uid"}},
	}
}

// checkout is a run in a folder of its own. A word is NAME=value, or for a file's content path<text.
func checkout(t *testing.T, task *tasks.Task, words ...string) Run {
	dir := t.TempDir()
	v := settings.New(dir)
	base := []string{
		"PREFIX=demo", "CLUSTER_PATCH=patch.yaml", "FILE=folder",
		"pull-secret.json<" + pullSecret, "patch.yaml<" + patch, "fleet.yaml<" + fleet, "folder/below/a.yaml<a: 1",
	}
	if task.Scope == tasks.WholeFleet {
		base[0] = "FLEET=fleet.yaml"
	}
	for _, word := range append(base, words...) {
		if name, text, isFile := strings.Cut(word, "<"); isFile {
			write(t, filepath.Join(dir, name), text)
			continue
		}
		name, text, _ := strings.Cut(word, "=")
		v = v.With(settings.Given{Name: name, Text: text, Origin: ".env"})
	}
	r := Run{Task: task, Target: target(), Settings: v, Removal: task == tasks.Teardown}
	if task.Scope == tasks.WholeFleet {
		var err error
		r.Fleet, err = fleetfile.Read(v)
		require.NoError(t, err)
	}
	return r
}

// save returns the path of the run's plan.
func save(t *testing.T, r Run) string {
	f := New(r.Task.Name)
	f.Changes = []gate.Change{{Step: "group", Action: graph.Create, Title: "group <é> & \"more\""}}
	require.NoError(t, f.Describe(r))
	path := filepath.Join(t.TempDir(), "plans", "plan.json")
	require.NoError(t, f.Write(path))
	return path
}

func since(t *testing.T, then, now Run) (string, error) {
	f, err := Read(save(t, then), "again")
	require.NoError(t, err)
	lines, err := f.Since(now, "plan.json")
	return strings.Join(lines, "\n"), err
}

func TestWhichSettingsBearOnAPlan(t *testing.T) {
	edited := func(old, with string) string { return "fleet.yaml<" + strings.Replace(fleet, old, with, 1) }
	for name, c := range map[string]struct {
		task      *tasks.Task
		then, now []string
		want      string
	}{
		"another folder": {task: tasks.Setup},
		"how the run goes": {task: tasks.Setup, now: []string{
			"TIMEOUT=1m", "OUTPUT=json", "WAIT=0", "OUTPUT_DIR=elsewhere", "LOG_FILE=log", "DRY_RUN=1", "ENV_FILE=other",
		}},
		"how one signs in": {task: tasks.Setup, now: []string{
			"AZURE_CREDS=other.json", "AZURE_CLIENT_SECRET=new-client-secret", "KUBECONFIG=other", "MGMT_CONTEXT=admin", "CA_BUNDLE=ca",
			"AS_READER=1", "GITHUB_ACTIONS=true", "ACTIONS_ID_TOKEN_REQUEST_URL=https://127.0.0.1/job",
		}},
		"how one signs in to AWS": {
			task: tasks.Setup, then: []string{"PLATFORM=aws"},
			now: []string{"PLATFORM=aws", "AWS_PROFILE=writer", "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/writer"},
		},
		"another task's argument": {task: tasks.Setup, now: []string{"REPLICAS=9", "folder/below/a.yaml<a: 2", "AWS_REGION=eu-west-1"}},
		"a default, spelt out":    {task: tasks.Setup, now: []string{"NODE_POOL_REPLICAS=2", "FORCE=false", "CLUSTER_NAME=demo-hc"}},
		"another spelling": {
			task: tasks.Setup, then: []string{"FORCE=1", "TAGS=a=1,b=2"}, now: []string{"FORCE=true", "TAGS=b=2, a=1"},
		},
		"a patch's layout, place and comments": {task: tasks.Setup, now: []string{
			"CLUSTER_PATCH=moved.yaml", "moved.yaml<\ufeff# The proxy.\r\n" + strings.ReplaceAll(patch, "\n", "\r\n"),
		}},
		"a patch in place of its file": {task: tasks.Setup, now: []string{"CLUSTER_PATCH=" + patch}},

		"a value": {
			task: tasks.Setup, then: []string{"VM_SIZE=a"}, now: []string{"VM_SIZE=b"}, want: `VM_SIZE was "a", and is "b" now`,
		},
		"a switch":      {task: tasks.Setup, now: []string{"ADOPT=1"}, want: `ADOPT was at its default, and is "1" now`},
		"a lost switch": {task: tasks.Teardown, then: []string{"FORCE=1"}, want: `FORCE was "1", and is at its default now`},
		"a patch":       {task: tasks.Setup, now: []string{"patch.yaml<spec: {}"}, want: "the content of CLUSTER_PATCH has changed"},
		"no patch":      {task: tasks.Setup, now: []string{"CLUSTER_PATCH="}, want: "CLUSTER_PATCH was given, and is absent now"},
		"an imported cluster's pools": {
			task: tasks.Sync, then: []string{"IMPORTED_POOLS=patch.yaml"}, now: []string{"IMPORTED_POOLS=p.yaml", "p.yaml<a: {}"},
			want: "the content of IMPORTED_POOLS has changed",
		},
		"a default file": {
			task: tasks.Setup, now: []string{`pull-secret.json<{"auths": {}}`}, want: "the content of PULL_SECRET has changed",
		},
		"an argument": {
			task: tasks.Day2Scale, then: []string{"REPLICAS=3"}, now: []string{"REPLICAS=4"}, want: `REPLICAS was "3", and is "4" now`,
		},
		"a file in a folder": {
			task: tasks.KarmadaPropagate, now: []string{"folder/below/a.yaml<a: 2"}, want: "the content of FILE has changed",
		},
		"a second document": {
			task: tasks.KarmadaPropagate, now: []string{"folder/below/a.yaml<a: 1\n---\nb: 1"}, want: "the content of FILE has changed",
		},
		"a binary file": {
			task: tasks.KarmadaPropagate, then: []string{"folder/b<\x00\x01"}, now: []string{"folder/b<\x00\x02"},
			want: "the content of FILE has changed",
		},
		"a removal, and the cluster's shape": {task: tasks.Teardown, now: []string{"VM_SIZE=b", "CLUSTER_PATCH=", "PULL_SECRET=none"}},
		"a removal, and the cluster's place": {
			task: tasks.Teardown, now: []string{"MANAGED_RG_NAME=other"}, want: `MANAGED_RG_NAME was at its default, and is "other" now`,
		},

		"a fleet file's comment": {task: tasks.FleetApply, now: []string{"fleet.yaml<# Ours.\n" + fleet}},
		"a cluster that is not selected": {
			task: tasks.FleetApply, then: []string{"ONLY=b"}, now: []string{"ONLY=b*", edited("REPLICAS: 1", "REPLICAS: 2")},
		},
		"a fleet's default": {
			task: tasks.FleetApply, now: []string{edited("large", "small")},
			want: `a-hc: VM_SIZE was "large", and is "small" now` + "\n" + `b-hc: VM_SIZE was "large", and is "small" now` + "\n" +
				`node pool a-hc-infra: VM_SIZE was "large", and is "small" now`,
		},
		"a fleet's pool": {
			task: tasks.FleetApply, now: []string{edited("infra", "gpu")},
			want: "node pool a-hc-gpu: it has been added\nnode pool a-hc-infra: it has been taken out",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := since(t, checkout(t, c.task, c.then...), checkout(t, c.task, c.now...))
			require.NoError(t, err)
			require.Equal(t, c.want, got)
		})
	}
}

func TestAnotherTarget(t *testing.T) {
	management := func(s Server) func(*Target) { return func(t *Target) { t.Servers["management"] = s } }
	for name, c := range map[string]struct {
		change    func(*Target)
		want, err string
	}{
		"the same server at another address": {change: management(Server{Address: "https://tunnel", UID: "the-management-uid"})},
		"a cluster that is gone":             {change: func(t *Target) { t.UIDs = nil }},
		"a cluster that was made again": {
			change: func(t *Target) { t.UIDs["clusters/demo-hc"] = "second" },
			want:   "cluster clusters/demo-hc was deleted and made again",
		},
		"another server at the same address": {
			change: management(Server{Address: "https://mgmt", UID: "another"}), err: "the one at https://mgmt is another",
		},
		"a server that does not answer": {change: management(Server{Address: "https://mgmt"}), err: "which this run does not reach"},
		"another region":                {change: func(t *Target) { t.Cloud = "subscription 1, westus" }, err: "westus"},
		"another cluster":               {change: func(t *Target) { t.Clusters = []string{"x/y"} }, err: "it is not for x/y"},
		"fewer clusters":                {change: func(t *Target) { t.Clusters = nil }, err: "which this run leaves out"},
	} {
		t.Run(name, func(t *testing.T) {
			now := checkout(t, tasks.Setup)
			c.change(&now.Target)
			got, err := since(t, checkout(t, tasks.Setup), now)
			require.Equal(t, c.want, got)
			if c.err == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.err)
			require.NotEmpty(t, fault.FixOf(err))
		})
	}
}

func TestNothingInAPlanConfirmsAGuessAtASecret(t *testing.T) {
	r := checkout(t, tasks.Setup, "AZURE_CLIENT_SECRET=the-client-secret", "NODEPOOL_PATCH="+patch)
	path := save(t, r)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, secret := range []string{"hunter2", "dXNlcjpodW50ZXIy", "the-client-secret", "the-management-uid", pullSecret, patch} {
		require.NotContains(t, string(text), secret)
		require.NotContains(t, string(text), fmt.Sprintf("%x", sha256.Sum256([]byte(secret))))
	}

	// A reader has the salt, and may have guessed every file, but lacks the server's UID.
	saved, err := Read(path, "again")
	require.NoError(t, err)
	r.Target.Servers["management"] = Server{UID: "a guess"}
	guess := File{Salt: saved.Salt}
	require.NoError(t, guess.Describe(r))
	for _, name := range []string{"PULL_SECRET", "CLUSTER_PATCH", "NODEPOOL_PATCH"} {
		require.NotEqual(t, saved.Settings["demo-hc"][name], guess.Settings["demo-hc"][name], name)
	}

	r.Target.Servers = nil
	require.NoError(t, guess.Describe(r))
	require.Equal(t, Settings{"PREFIX": "demo"}, guess.Settings["demo-hc"], "with no key there is no digest")
}

func TestRead(t *testing.T) {
	raw, err := os.ReadFile(save(t, checkout(t, tasks.Setup)))
	require.NoError(t, err)
	good := string(raw)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	require.NoError(t, err)
	var fields map[string]any
	require.NoError(t, json.Unmarshal(raw, &fields))
	sorted, err := json.Marshal(fields)
	require.NoError(t, err)

	for name, c := range map[string]struct{ text, err string }{
		"as saved":            {text: good},
		"with a BOM and CRLF": {text: "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n")},
		"as UTF-16":           {text: utf16},
		"laid out anew":       {text: string(sorted)},
		"empty":               {err: "is empty"},
		"cut short":           {text: good[:len(good)/2], err: "is not valid JSON at line"},
		"edited":              {text: strings.Replace(good, `"create"`, `"delete"`, 1), err: "its checksum does not match"},
		"another's JSON":      {text: `{"format_version": "1.2"}`, err: "is not a plan that hcpkit has saved"},
		"a list":              {text: `[]`, err: "is not a JSON object"},
		"a later format":      {text: `{"kind": "hcpkit plan", "format": 99, "changes": 1}`, err: "has format 99"},
		"too large":           {text: good + strings.Repeat(" ", MaxSize), err: "larger than 64 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := Read(write(t, filepath.Join(t.TempDir(), "plan.json"), c.text), "again")
			if c.err == "" {
				require.NoError(t, err)
				require.Equal(t, "group <é> & \"more\"", f.Changes[0].Title)
				return
			}
			require.ErrorContains(t, err, c.err)
			require.ErrorContains(t, err, "PLAN: ")
			require.NotEmpty(t, fault.FixOf(err))
		})
	}
}

func TestOnlyAPlanIsDiscarded(t *testing.T) {
	plan := save(t, checkout(t, tasks.Setup))
	require.NoError(t, Discard(plan))
	require.NoFileExists(t, plan)
	require.NoError(t, Discard(plan))
	require.NoError(t, Discard(write(t, plan, "")))
	require.NoError(t, Discard(write(t, plan, `{"kind": "hcpkit plan", "form`)))

	for _, other := range []string{write(t, plan, `PREFIX=demo # "hcpkit plan"`), filepath.Dir(plan)} {
		require.ErrorContains(t, Discard(other), "is not a plan, so it is not replaced")
	}
	require.FileExists(t, plan)
}
