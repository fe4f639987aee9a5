package settings

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hcpkit/tools/internal/engine/check"
)

type vars = map[string]string

func load(t *testing.T, file string, environment, commandLine vars) (*Values, error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(file), 0o600))
	all := vars{}
	maps.Copy(all, environment)
	maps.Copy(all, commandLine)
	encoded, err := json.Marshal(all)
	require.NoError(t, err)
	environ := []string{"TASK_VARS=" + string(encoded)}
	for name, text := range environment {
		environ = append(environ, name+"="+text)
	}
	in, err := Invoked(environ, dir)
	require.NoError(t, err)
	return in.Load()
}

func findings(t *testing.T, v *Values) (text string) {
	for _, r := range check.Run(t.Context(), v.Checks("", Uses{})) {
		text += string(r.Status) + ": " + r.Message + "\n"
	}
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Setenv("HOME", "/home/zoë")
	const plain = "PREFIX=demo\nLOCATION=eastus\nPARENT_DNS_ZONE=example.com\n" +
		"PULL_SECRET=/home/zoë/my keys/pull.json\nCLUSTER_NAME=demo-a\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, file := range (vars{
		"plain": plain, "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "byte order mark": "\ufeff" + plain,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian), "no final newline": strings.TrimSpace(plain),
		"shell": "#!/bin/bash\nexport PREFIX=\"demo\"  # ours\nexport LOCATION='East US'\n" +
			"export PARENT_DNS_ZONE=Example.COM.\t# zone\n" +
			"export PULL_SECRET=\"${HOME}\"/my\\ keys/pull.json\nexport CLUSTER_NAME=\"${PREFIX}-a\"\nVM_SIZE=   # later\n",
		"spaced": "\n  PREFIX = demo \n\tLOCATION = East US\n PARENT_DNS_ZONE= example.com\n" +
			"PULL_SECRET = ~/my keys/pull.json\nEND=a\nCLUSTER_NAME=${UNSET:-demo}-$END",
	}) {
		t.Run(name, func(t *testing.T) {
			v, err := load(t, file, vars{"HOME": "/home/zoë"}, nil)
			require.NoError(t, err)
			require.Empty(t, findings(t, v))
			require.Equal(t, []string{"demo", "eastus", "example.com", "/home/zoë/my keys/pull.json", "demo-a"},
				[]string{Prefix.Of(v), Location.Of(v), ParentDNSZone.Of(v), PullSecret.Of(v), ClusterName.Of(v)})
		})
	}
}

func TestStrongestSourceWins(t *testing.T) {
	v, err := load(t, "PREFIX=file\nLOCATION=westus\nARCH=arm64\nVM_SIZE=big\nMANAGED_RG_NAME=${PREFIX}-nodes\n",
		vars{"PREFIX": "exported", "LOCATION": "eastus2"}, vars{"PREFIX": "typed", "VM_SIZE": ""})
	require.NoError(t, err)
	require.Equal(t, []string{"typed", "eastus2", "Standard_D4ps_v5", "typed-nodes", "clusters"},
		[]string{Prefix.Of(v), Location.Of(v), VMSize.Of(v), ManagedGroup.Of(v), ClusterNamespace.Of(v)})
	require.Regexp(t, `^warn: LOCATION from the environment overrides \S+ line 2\n$`, findings(t, v))
	require.Equal(t, []string{"PREFIX=typed", "VM_SIZE="}, v.CommandLine())
}

func TestPathsInTheFileStartAtItsFolder(t *testing.T) {
	other := filepath.Join(t.TempDir(), "team.env")
	require.NoError(t, os.WriteFile(other, []byte("PULL_SECRET=pull.json"), 0o600))
	v, err := load(t, "", nil, vars{"ENV_FILE": other, "SSH_KEY": "id.pub"})
	require.NoError(t, err)
	require.Equal(t, filepath.Join(filepath.Dir(other), "pull.json"), PullSecret.Of(v))
	require.Equal(t, filepath.Join(v.Dir, "id.pub"), SSHKey.Of(v))
}

func TestABrokenFileIsRefusedByLineAndNeverQuoted(t *testing.T) {
	const secret = "hunter2hunter2"
	for file, want := range (vars{
		"A=1\nPREFIX=a$(echo " + secret + ")":          "line 2: PREFIX holds a command substitution",
		"PREFIX=\"`echo " + secret + "`\"":             "line 1: PREFIX holds a command substitution",
		"\n\n" + secret:                                "line 3: this is not NAME=value",
		"PREFIX=\"" + secret + "\nLOCATION=\"eastus\"": "line 1: PREFIX has a quote that is never closed",
		"PREFIX='a' " + secret:                         "text after its closing quote",
		"PREFIX=“" + secret + "”":                      "curly quotes",
		"AZURE_CLIENT_SECRET=a$" + secret:              "refers to a variable, which is not set",
		"PULL_SECRET={\n\"auth\": \"" + secret + "\"}": "content of a file where its path belongs",
		strings.Repeat("#", 1<<20) + secret:            "larger than 1 MB",
		"P\x00R\x00" + secret:                          "is not text",
	}) {
		_, err := load(t, file, nil, nil)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestEveryFaultyValueIsReportedOnce(t *testing.T) {
	v, err := load(t, "PREFIX=Team_A\nSUBSCRIPTION_ID=xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx\n"+
		"RELEASE_IMAGE=4.21\nLOCATON=eastus\nEDITOR=vi\nTIMEOUT=5\n",
		vars{"FILE": "{other software's}", "PREFIXX": "not ours"}, vars{"dry_run": "1"})
	require.NoError(t, err)
	text := findings(t, v)
	for _, want := range []string{
		`PREFIX is "Team_A"`, "placeholder", "full version", "did you mean LOCATION?",
		"warn: EDITOR", "its unit", "did you mean DRY_RUN?",
	} {
		require.Contains(t, text, want)
	}
	require.Equal(t, 7, strings.Count(text, "\n"), text)
}

// Users' resources are found by these names, so they hold for every release.
func TestDerivedNamesNeverChange(t *testing.T) {
	v := New("/home/me", Given{Name: "PREFIX", Text: "demo"}, Given{Name: "RELEASE_IMAGE", Text: "v4.21.0"})
	require.Equal(t, "demo-hc-66bz6", InfraID.Of(v))
	require.Equal(t, "demo-hc-66bz6", Container.Of(v))
	require.Equal(t, "/home/me/.hcpkit/demo-hc/serviceaccount-signer.private", SigningKeyPath.Of(v))
	require.Equal(t, "quay.io/openshift-release-dev/ocp-release:4.21.0-multi", v.Release())
	long := v.With(Given{Name: "CLUSTER_NAME", Text: "a--long-name-that-goes-on"})
	require.Regexp(t, `^a-long-name-that-goes-\w{5}$`, InfraID.Of(long))
}

func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{
		"A=b", "export A=\"${B:-c}\"'d'e # f\n", "A='", "A=\"\\", "A=$", "A=${", "PULL_SECRET={", "A=\"\nB=1\"",
	} {
		f.Add(seed)
	}
	none := func(string) (string, bool) { return "", false }
	f.Fuzz(func(t *testing.T, text string) {
		lines, err := parseEnvFile(".env", text, none, nil)
		if err != nil {
			require.Contains(t, err.Error(), ".env line ")
		}
		require.LessOrEqual(t, len(lines), strings.Count(text, "\n")+1)

		if strings.ContainsAny(text, "'\n") {
			return
		}
		quoted, err := parseEnvFile(".env", "A='"+text+"'", none, nil)
		require.NoError(t, err)
		require.Equal(t, text, quoted[0].Text)
	})
}
