package keyrotation

import (
	"crypto/rsa"
	"path/filepath"
	"slices"
	"strings"

	"hcpkit/tools/internal/engine/shell"
	"hcpkit/tools/internal/feature/day2"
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

// explainWrite runs a command that writes path, so that only the user can read the file.
func explainWrite(path, command string) string {
	return "(umask 077 && " + shell.Line("mkdir", "-p", filepath.Dir(path)) + " &&\n  " + command + ")"
}

// explainSave is explainWrite for a command's output.
func explainSave(path, command string) string {
	return explainWrite(path, command+" > "+shell.Quote(path))
}

func explainPublicHalf(path string) string {
	return shell.Line("openssl", "rsa", "-in", path, "-pubout")
}

// explainKeySet has jq, with those arguments, edit the published key set.
func (r *run) explainKeySet(seen issuer.Published, jq []string) []string {
	file := r.keySetFile()
	publish := []string{explainStop("you have published " + file + " as the issuer's key set")}
	if r.issuer.Put != nil {
		publish = r.issuer.ExplainReplace(issuer.KeySetPath, file)
	}
	edit := shell.Line(append([]string{"jq", "--exit-status"}, jq...)...)
	return append([]string{
		shell.Capture("KEY_SET", shell.Line("curl", "--fail", "--silent", "--show-error", "--location", r.issuer.KeySetURL(seen))),
		explainSave(file, shell.Pipe(shell.Var("KEY_SET"), edit)),
	}, publish...)
}

// explainSaveEntry reads a key from the cluster's Secret, since the key's file may be missing or hold another.
func (r *run) explainSaveEntry(entry, path string) []string {
	secret := "secret/" + r.initial.secret.Name
	extract := shell.Line("oc", "extract", secret, "--namespace", r.Namespace, "--keys", entry, "--to", "-")
	return []string{shell.Capture("CLUSTER_KEY", extract), explainWrite(path, shell.Save(shell.Var("CLUSTER_KEY"), path))}
}

// explainKeyChange makes a change of the Secret last until the operator has passed it on.
// Before that, `oc rollout status` would be content with the old pods.
func (r *run) explainKeyChange(change ...string) []string {
	jsonPath := "jsonpath={.spec.template.metadata.annotations." + strings.ReplaceAll(day2.ConfigHash, ".", `\.`) + "}"
	var before, after []string
	for _, name := range keyUsers {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		hash := shell.Cmd("oc", "get", "deployment/"+name, "--namespace", r.ControlPlane(), "--output", jsonPath)
		differs := shell.Line("test", shell.Var("HASH"), "!=", shell.Var(variable))
		before = append(before, shell.Capture(variable, hash))
		after = append(after, "until "+shell.Capture("HASH", hash)+" &&\n  "+differs+"; do sleep 5; done")
	}
	return slices.Concat(before, change, after)
}

func (r *run) explainAnnotate(annotations ...string) string {
	return kube.OC(r.initial.secret, "annotate", append([]string{"--overwrite"}, annotations...)...)
}

// explainIntroduction annotates first: without that, the task would take the new key for one that has been replaced.
func (r *run) explainIntroduction() []string {
	set := day2.ExplainSetData(r.initial.secret, "--from-file", oldKeyEntry+"=/dev/stdin")
	return r.explainKeyChange(
		r.explainAnnotate(incomingAnnotation+"="+shell.Var("KEY_ID")),
		explainPublicHalf(r.Keys.Next().PrivatePath)+" |\n  "+set)
}

func (r *run) explainSwitch() []string {
	old := &r.initial.signer.PublicKey
	// oc would split a path at its commas and equals signs.
	set := day2.ExplainSetData(r.initial.secret, nextEntry+"-",
		"--from-file", signerEntry+"=/dev/fd/3", "--from-file", oldKeyEntry+"=/dev/stdin")
	change := r.explainKeyChange(
		shell.Pipe(string(signing.PublicPEM(old)), set+" 3< "+shell.Quote(r.Keys.Next().PrivatePath)),
		r.explainAnnotate(incomingAnnotation+"-", rotatedAnnotation+"-"))
	return append(r.explainSaveEntry(signerEntry, r.Keys.KeptPath(old)), change...)
}

func (r *run) explainKeyFiles(seen keyFiles) []string {
	usual, next := r.Keys.PrivatePath, r.Keys.Next().PrivatePath
	var copies []string
	keep := func(key *rsa.PrivateKey, path string) {
		if key != nil && !key.Equal(r.initial.signer) {
			copies = append(copies, shell.Cmd("cp", "-p", path, r.Keys.KeptPath(&key.PublicKey)))
		}
	}
	keep(seen.usual, usual)
	if r.initial.switched() { // Otherwise the script is about to switch to that file's key.
		keep(seen.next, next)
	}
	return slices.Concat(copies, r.explainSaveEntry(signerEntry, usual), []string{
		explainSave(r.Keys.PublicPath, explainPublicHalf(usual)),
		shell.Cmd("rm", "-f", next),
	})
}
