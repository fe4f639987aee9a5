package issuer

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/shell"
)

// explain derives the key set from the key file, which may not exist until the script runs.
func (d Documents) explain(ctx context.Context, _ graph.Seen[Published]) []string {
	i := d.At(ctx)
	url := i.Address().OrVariable()
	discovery, _ := encode(discoveryFor(url)) // Strings always encode.
	discoveryFile, keySetFile := filepath.Join(d.Dir, DiscoveryPath), filepath.Join(d.Dir, KeySetPath)
	derive, jwk := ExplainKey(d.Key.PrivatePath)

	commands := []string{shell.Cmd("mkdir", "-p", filepath.Dir(discoveryFile), filepath.Dir(keySetFile))}
	commands = append(commands, derive...)
	commands = append(commands, shell.Save(`{"keys": [`+jwk+`]}`, keySetFile), shell.Save(string(discovery), discoveryFile))
	if i.Put == nil {
		return append(commands, shell.Comment("Now publish both files under "+url))
	}
	return slices.Concat(commands, i.ExplainPut(KeySetPath, keySetFile), i.ExplainPut(DiscoveryPath, discoveryFile))
}

// ExplainKey returns a key file's JSON Web Key, and the commands that set the shell variables in it.
func ExplainKey(privatePath string) (commands []string, jwk string) {
	const base64url = " |\n  openssl base64 -A | tr '+/' '-_' | tr -d ="
	const format = `{"use": "sig", "kty": "RSA", "alg": "RS256", "e": "AQAB",` + "\n" + `  "kid": "%s", "n": "%s"}`
	openssl := shell.Line("openssl", "rsa", "-in", privatePath)
	publicKey := openssl + " -RSAPublicKey_out -outform DER"
	return []string{
		shell.Capture("KEY_ID", openssl+" -pubout -outform DER |\n  openssl dgst -sha256 -binary"+base64url),
		shell.Comment("The modulus lies between a 9-byte header and the 5-byte exponent."),
		shell.Capture("BYTES", publicKey+" | wc -c"),
		shell.Capture("MODULUS", publicKey+" |\n  dd bs=1 skip=9 count=$((BYTES - 14)) 2>/dev/null"+base64url),
	}, fmt.Sprintf(format, shell.Var("KEY_ID"), shell.Var("MODULUS"))
}
