package aws

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/platform/github"
)

const (
	inJob    = "GITHUB_ACTIONS=true"
	jobsRole = "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/pipeline"
)

func TestGitHubComesAfterEveryOtherSignIn(t *testing.T) {
	const keys = "aws_access_key_id = A\naws_secret_access_key = B\n"
	for name, c := range map[string]struct {
		// file is in ~/.aws.
		file, content string
		pairs         []string
		want          string
	}{
		"nothing else":       {"config", "[default]\nregion = eu-west-1\n", nil, github.Source},
		"AWS_CREDS":          {"mine", "[default]\n" + keys, []string{"AWS_CREDS=mine"}, "AWS_CREDS"},
		"a profile":          {"credentials", "[work]\n" + keys, []string{"AWS_PROFILE=work"}, "AWS_PROFILE"},
		"a key":              {"config", "", []string{"AWS_ACCESS_KEY_ID=A", "AWS_SECRET_ACCESS_KEY=B"}, "AWS_ACCESS_KEY_ID"},
		"the default one":    {"credentials", "[default]\n" + keys, nil, defaultChain},
		"the machine's role": {"config", "", []string{"AWS_USE_INSTANCE_ROLE=1"}, defaultChain},
	} {
		t.Run(name, func(t *testing.T) {
			dir := isolate(t)
			require.NoError(t, os.WriteFile(filepath.Join(dir, c.file), []byte(c.content), 0o600))
			a := connect(values(dir, append(c.pairs, inJob, jobsRole)...), &http.Transport{}).(*account)
			require.NoError(t, a.sourceErr)
			require.Contains(t, a.source, c.want)
		})
	}
}

func TestAJobIsToldWhatItLacks(t *testing.T) {
	for setting, want := range map[string]string{jobsRole: "Add `id-token: write`", "": "lacks AWS_ROLE_ARN"} {
		_, err := connect(values(isolate(t), inJob, setting), &http.Transport{}).(*account).identity(t.Context())
		require.Error(t, err)
		require.Contains(t, err.Error()+fault.FixOf(err), want)
	}
}

func TestChinaHasItsOwnAudience(t *testing.T) {
	require.Equal(t, "sts.amazonaws.com", gitHubAudience("arn:aws-us-gov:iam::123456789012:role/pipeline"))
	require.Equal(t, "sts.amazonaws.com.cn", gitHubAudience("arn:aws-cn:iam::123456789012:role/pipeline"))
}
