package runlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
)

type line struct {
	Level, Msg, Run, Task, Version, Name, Value, Origin string
	Step, Cluster, Method, URL, RequestID, Error        string
	Status, Retry, ExitCode                             int
	Warnings                                            []string
}

func begin(cache string, run Run) *Log {
	l := New(func() (string, error) { return cache, nil })
	l.Begin(run)
	return l
}

func get(url string) *http.Request { return httptest.NewRequest(http.MethodGet, url, nil) }

func talk(t *testing.T, l *Log) {
	Record(With(t.Context(), l), Exchange{Request: get("https://a.example/"), Response: &http.Response{StatusCode: 200}})
}

func end(t *testing.T, l *Log) string {
	t.Helper()
	path, warning := l.End(1)
	assert.NoError(t, warning)
	return path
}

func read(t *testing.T, path string) (lines []line) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	for text := range strings.Lines(string(content)) {
		var l line
		require.NoError(t, json.Unmarshal([]byte(text), &l), text)
		lines = append(lines, l)
	}
	return lines
}

func TestALogTellsOfTheRunAndEachRequest(t *testing.T) {
	cache := t.TempDir()
	l := begin(cache, Run{Task: "azure:all", Settings: []Setting{{Name: "PREFIX", Value: "demo", Origin: ".env line 1"}}})
	ctx := InStep(With(t.Context(), l), "azure/vnet", "demo-hc")
	fault.Hide("echoed-secret")
	Record(WithRetry(ctx, 2), Exchange{Request: get("https://a.example/x?sig=abc"), Response: &http.Response{
		StatusCode: 409, Header: http.Header{"Audit-Id": {"id-1"}, "Warning": {`299 - "a \"b\" echoed-secret"`, "odd"}},
	}})
	redirected := get("https://cdn.example/permit")
	redirected.Response = &http.Response{}
	Record(ctx, Exchange{Request: redirected, Err: errors.New("no route")})
	path := end(t, l)
	talk(t, l) // A request that outlives the run is dropped.

	lines := read(t, path)
	require.NotEmpty(t, lines[0].Version)
	require.Equal(t, []line{
		{Level: "INFO", Run: l.id, Msg: "start", Task: "azure:all", Version: lines[0].Version},
		{Level: "INFO", Run: l.id, Msg: "setting", Name: "PREFIX", Value: "demo", Origin: ".env line 1"},
		{
			Level: "WARN", Run: l.id, Msg: "request", Step: "azure/vnet", Cluster: "demo-hc", Method: "GET",
			URL: "https://a.example/x?sig=[secret]", Status: 409, RequestID: "id-1", Retry: 2, Warnings: []string{`a "b" [secret]`, "odd"},
		},
		{
			Level: "WARN", Run: l.id, Msg: "request", Step: "azure/vnet", Cluster: "demo-hc", Method: "GET",
			URL: "https://cdn.example/[secret]", Error: "no route",
		},
		{Level: "INFO", Run: l.id, Msg: "end", ExitCode: 1},
	}, lines)
	require.Equal(t, []string{filepath.Base(path)}, names(t, filepath.Join(cache, "hcpkit", "logs")))
	for name, mode := range map[string]os.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), name)
	}
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestARunThatSendsNothingLeavesNoLog(t *testing.T) {
	cache := t.TempDir()
	require.Empty(t, end(t, begin(cache, Run{Task: "version"})))
	off := begin(cache, Run{File: os.DevNull})
	talk(t, off)
	require.Empty(t, end(t, off))
	require.Empty(t, names(t, cache))
}

func TestRunsShareALogFile(t *testing.T) {
	cache, file := t.TempDir(), filepath.Join(t.TempDir(), "new", "ci.jsonl")
	const runs, requests = 8, 50
	var wg sync.WaitGroup
	for range runs {
		wg.Go(func() {
			l := begin(cache, Run{File: file})
			for range requests {
				talk(t, l)
			}
			assert.Equal(t, file, end(t, l))
		})
	}
	wg.Wait()
	perRun := map[string]int{}
	for _, l := range read(t, file) {
		perRun[l.Run]++
	}
	require.Len(t, perRun, runs)
	for _, count := range perRun {
		require.Equal(t, requests+2, count)
	}
	require.Empty(t, names(t, cache))
}

func TestALogThatCannotBeWrittenIsOnlyAWarning(t *testing.T) {
	blocker := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(blocker, nil, 0o600))
	logs := map[string]*Log{
		"a cache that is a file": begin(blocker, Run{}),
		"LOG_FILE is a folder":   begin("", Run{File: t.TempDir()}),
		"no home":                New(func() (string, error) { return "", errors.New("HOME is not set") }),
	}
	if _, err := os.Stat("/dev/full"); err == nil {
		logs["a full disk"] = begin("", Run{File: "/dev/full"})
	}
	for name, l := range logs {
		talk(t, l)
		path, warning := l.End(0)
		require.Empty(t, path, name)
		require.True(t, fault.IsWarning(warning), name)
		require.Contains(t, fault.FixOf(warning), "LOG_FILE", name)
	}
}

func age(t *testing.T, path string, age time.Duration) {
	t.Helper()
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func plant(t *testing.T, dir, name string, old time.Duration) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	age(t, path, old)
	return name
}

func logName(n int) string { return fileName(time.Time{}, "setup", fmt.Sprintf("%08x", n)) }

func TestOnlyOurOwnOldAndUnusedLogsArePruned(t *testing.T) {
	cache := t.TempDir()
	dir := filepath.Join(cache, "hcpkit", "logs")
	waiting := begin(cache, Run{Task: "teardown"})
	talk(t, waiting)
	age(t, waiting.file.Name(), 2*longest)
	stay := []string{
		filepath.Base(waiting.file.Name()), filepath.Base(waiting.file.Name()) + lockSuffix,
		plant(t, dir, logName(1), longest/2), plant(t, dir, "notes.jsonl", 2*longest), plant(t, dir, logName(2)+".bak", 2*longest),
		logName(3), logName(4),
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, logName(3)), 0o700))
	age(t, filepath.Join(dir, logName(3)), 2*longest)
	require.NoError(t, os.Symlink("notes.jsonl", filepath.Join(dir, logName(4))))
	plant(t, dir, logName(5), 2*longest)
	// This run was killed, and left its lock file.
	plant(t, dir, plant(t, dir, logName(6), 2*longest)+lockSuffix, 2*longest)

	l := begin(cache, Run{Task: "status"})
	talk(t, l)
	stay = append(stay, filepath.Base(end(t, l)))
	require.ElementsMatch(t, stay, names(t, dir))
	require.Len(t, read(t, end(t, waiting)), 3)
}

func TestRunsThatPruneTogetherKeepTheNewestLogs(t *testing.T) {
	cache := t.TempDir()
	dir := filepath.Join(cache, "hcpkit", "logs")
	for n := range 2 * mostLogs {
		plant(t, dir, logName(n), time.Duration(n+1)*time.Hour)
	}
	paths := make([]string, 8)
	var wg sync.WaitGroup
	for i := range paths {
		wg.Go(func() {
			l := begin(cache, Run{Task: "status"})
			talk(t, l)
			paths[i] = filepath.Base(end(t, l))
		})
	}
	wg.Wait()
	for n := range mostLogs - len(paths) {
		paths = append(paths, logName(n))
	}
	require.ElementsMatch(t, paths, names(t, dir))
}

func TestRecentGivesWholeLinesOfOursAlone(t *testing.T) {
	cache := t.TempDir()
	var paths []string
	for i := range 3 {
		l := begin(cache, Run{Task: "status"})
		talk(t, l)
		paths = append(paths, end(t, l))
		age(t, paths[i], time.Duration(i+1)*time.Hour)
	}
	excerpts, err := begin(cache, Run{}).Recent(2, 150)
	require.NoError(t, err)
	require.Len(t, excerpts, 2)
	for i, excerpt := range excerpts {
		require.Equal(t, filepath.Base(paths[i]), excerpt.Name)
		require.Regexp(t, `^\{.*"msg":"end".*\}\n$`, excerpt.Text)
	}

	shared := filepath.Join(t.TempDir(), "shared.log")
	require.NoError(t, os.WriteFile(shared, []byte("foreign\n"+`{"msg": "foreign"}`+"\n"), 0o600))
	l := begin(cache, Run{File: shared})
	talk(t, l)
	excerpts, err = l.Recent(2, 1<<20)
	require.NoError(t, err)
	require.Len(t, excerpts, 1)
	require.Contains(t, excerpts[0].Text, "a.example")
	require.NotContains(t, excerpts[0].Text, "foreign")
	end(t, l)
}
