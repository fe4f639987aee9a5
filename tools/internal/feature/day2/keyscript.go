package day2

import (
	"crypto/rsa"
	"path/filepath"
	"strings"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/kube"
	"hcpkit/tools/internal/platform/issuer"
	"hcpkit/tools/internal/platform/signing"
)

// A POSIX shell ignores a failure at the head of a pipe, and would pass on nothing in place of
// a key or a key set. So these commands first capture whatever they fetch.

// explainStop holds the script, also where it is piped into the shell.
func explainStop(until string) string {
	return shell.Line("echo", "Press Enter once "+until+".") + " >&2\nread -r _ < /dev/tty"
}

// explainWrite runs a command that writes path, for the user's eyes only.
func explainWrite(path, command string) string {
	return "(umask 077 && " + shell.Line("mkdir", "-p", filepath.Dir(path)) + " &&\n  " + command + ")"
}

func explainPublicHalf(path string) string {
	return shell.Line("openssl", "rsa", "-in", path, "-pubout")
}

// explainKeySet has jq, with those arguments, edit the published key set.
func (k *keyring) explainKeySet(seen issuer.Published, jq ...string) []string {
	url, file := strings.TrimSuffix(k.issuer.URL(), "/")+"/"+issuer.KeySetPath, k.keySetFile()
	publish := []string{explainStop("you have published " + file + " as the issuer's key set")}
	if k.issuer.Put != nil {
		publish = k.issuer.ExplainReplace(issuer.KeySetPath, file)
	} else if seen.Discovery != nil && strings.HasPrefix(seen.Discovery.KeySetURL, "https://") {
		url = seen.Discovery.KeySetURL
	}
	return append([]string{
		shell.Capture("KEY_SET", shell.Line("curl", "--fail", "--silent", "--show-error", "--location", url)),
		explainWrite(file, shell.Pipe(shell.Var("KEY_SET"), shell.Line(append([]string{"jq", "--exit-status"}, jq...)...))+" > "+shell.Quote(file)),
	}, publish...)
}

// explainSaveKey reads the cluster's key from its Secret, since the key file may be missing or hold another.
func (k *keyring) explainSaveKey(path string) []string {
	return []string{
		shell.Capture("CLUSTER_KEY", shell.Line("oc", "extract", "secret/"+k.secret.Name, "--namespace", k.secret.Namespace,
			"--keys", hyperv1.ServiceAccountSigningKeySecretKey, "--to", "-")),
		explainWrite(path, shell.Save(shell.Var("CLUSTER_KEY"), path)),
	}
}

// explainHandOver makes a change of the Secret last until the operator has passed it on.
// Before that, `oc rollout status` would be content with the old pods.
func (k *keyring) explainHandOver(change ...string) []string {
	var before, after []string
	for _, name := range keyUsers {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		hash := shell.Cmd("oc", "get", "deployment/"+name, "--namespace", k.controlPlane(),
			"--output", "jsonpath={.spec.template.metadata.annotations."+strings.ReplaceAll(configHash, ".", `\.`)+"}")
		before = append(before, shell.Capture(variable, hash))
		after = append(after, "until "+shell.Capture("HASH", hash)+" &&\n  "+shell.Line("test", shell.Var("HASH"), "!=", shell.Var(variable))+"; do sleep 5; done")
	}
	return append(append(before, change...), after...)
}

func (k *keyring) explainNotes(notes ...string) string {
	return kube.OC(k.secret, "annotate", append([]string{"--overwrite"}, notes...)...)
}

// explainIntroduce writes the note first: without it, the task would take the new key for one that has been replaced.
func (t *rotation) explainIntroduce() []string {
	return t.explainHandOver(t.explainNotes(incomingNote+"="+shell.Var("KEY_ID")),
		explainPublicHalf(t.nextFile.PrivatePath)+" |\n  "+explainSetData(t.secret, "--from-file", oldKeyField+"=/dev/stdin"))
}

func (t *rotation) explainSwitch(old *rsa.PublicKey) []string {
	// oc would split a path at its commas and equals signs.
	set := explainSetData(t.secret, "--from-file", hyperv1.ServiceAccountSigningKeySecretKey+"=/dev/fd/3", "--from-file", oldKeyField+"=/dev/stdin") +
		" 3< " + shell.Quote(t.nextFile.PrivatePath)
	return append(t.explainSaveKey(t.Keys.KeptPath(old)),
		t.explainHandOver(shell.Pipe(string(signing.PublicPEM(old)), set), t.explainNotes(incomingNote+"-", rotatedNote+"-"))...)
}

// explainKeyFiles is given the keys in the usual file and in the next one, either of which may be nil.
func (t *rotation) explainKeyFiles(onDisk, unused *rsa.PrivateKey) (commands []string) {
	keep := func(key *rsa.PrivateKey, path string) {
		if key != nil && !key.Equal(t.current) {
			commands = append(commands, shell.Cmd("cp", "-p", path, t.Keys.KeptPath(&key.PublicKey)))
		}
	}
	keep(onDisk, t.Keys.PrivatePath)
	if t.switched() { // Otherwise the script is about to switch to that file's key.
		keep(unused, t.nextFile.PrivatePath)
	}
	return append(append(commands, t.explainSaveKey(t.Keys.PrivatePath)...),
		explainWrite(t.Keys.PublicPath, explainPublicHalf(t.Keys.PrivatePath)+" > "+shell.Quote(t.Keys.PublicPath)),
		shell.Cmd("rm", "-f", t.nextFile.PrivatePath))
}
