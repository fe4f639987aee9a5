package planfile

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/phrase"
)

// Target is what a plan acts on.
type Target struct {
	// Clusters are "namespace/name".
	Clusters []string `json:"clusters,omitempty"`
	// UIDs are those of the HostedClusters that exist.
	UIDs map[string]string `json:"uids,omitempty"`
	// Cloud is the subscription or account, and the regions.
	Cloud string `json:"cloud,omitempty"`
	// Servers are the Kubernetes API servers, by their role.
	Servers map[string]Server `json:"servers,omitempty"`
}

// Server is a Kubernetes API server.
type Server struct {
	Address string `json:"address"`
	// ID is a digest of UID. It tells the cluster at any address, and is empty if that did not answer.
	ID string `json:"id,omitempty"`
	// UID is that of its kube-system namespace. It is the key of the plan's digests, and so never saved.
	UID string `json:"-"`
}

// identified gives each server its ID.
func (t Target) identified(salt string) Target {
	t.Servers = maps.Clone(t.Servers)
	for role, server := range t.Servers {
		if server.UID != "" {
			server.ID = digest(server.UID, salt, nil)
		}
		t.Servers[role] = server
	}
	return t
}

// key is known only to those who can reach the servers, so a digest does not let the plan's readers try out passwords.
func (t Target) key() (key string) {
	for _, role := range slices.Sorted(maps.Keys(t.Servers)) {
		key += t.Servers[role].UID
	}
	return key
}

const digestPrefix = "hmac-sha256:"

func digest(key, salt string, content []byte) string {
	mac := hmac.New(sha256.New, []byte(key+salt))
	mac.Write(content)
	return fmt.Sprintf("%s%x", digestPrefix, mac.Sum(nil))
}

// mismatches has a line for each way in which now is another target.
func (t Target) mismatches(now Target) (lines []string) {
	if missing := without(t.Clusters, now.Clusters); len(missing) > 0 {
		lines = append(lines, "it is for "+phrase.Some(missing)+", which this run leaves out")
	}
	if extra := without(now.Clusters, t.Clusters); len(extra) > 0 {
		lines = append(lines, "it is not for "+phrase.Some(extra))
	}
	if !strings.EqualFold(t.Cloud, now.Cloud) {
		was, is := cmp.Or(t.Cloud, "no cloud"), cmp.Or(now.Cloud, "none")
		lines = append(lines, fmt.Sprintf("it is for %s, and this run is on %s", was, is))
	}
	for _, role := range keysOf(t.Servers, now.Servers) {
		if line := t.Servers[role].mismatch(now.Servers[role], role); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s Server) mismatch(now Server, role string) string {
	switch {
	case s.ID == now.ID && (s.ID != "" || s.Address == now.Address):
		return ""
	case s.ID == "" && now.ID != "":
		return fmt.Sprintf("it was saved without the %s cluster, which answers now", role)
	case now.ID == "":
		return fmt.Sprintf("it is for the %s cluster at %s, which this run does not reach", role, s.Address)
	}
	return fmt.Sprintf("it is for the %s cluster that was at %s, and the one at %s is another", role, s.Address, now.Address)
}

// remade has a line for each cluster that has been deleted and made again.
func (t Target) remade(now Target) (lines []string) {
	for _, cluster := range t.Clusters {
		if was, is := t.UIDs[cluster], now.UIDs[cluster]; was != "" && is != "" && was != is {
			lines = append(lines, "cluster "+cluster+" was deleted and made again")
		}
	}
	return lines
}

func without(all, these []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(these, one) })
}

// keysOf lists the keys of both maps, in order.
func keysOf[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
