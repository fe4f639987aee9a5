package pipeline

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	hyperv1 "github.com/openshift/hypershift/api/hypershift/v1beta1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/githubsim"
	"hcpkit/tools/sandbox/internal/harness"
)

var (
	dev     = githubsim.Job{Environment: "dev"}
	devRead = githubsim.Job{Environment: "dev-read"}
	expired = githubsim.Job{Environment: "dev", Lifetime: -6 * time.Minute}
	// untrusted is a pull request's job that names no environment.
	untrusted = githubsim.Job{Event: "pull_request"}
)

func TestRunnersWithNoDiskAndNoCloudSecret(t *testing.T) {
	r := start(t)
	t.Run("Entra judges the token", r.entraJudges)
	t.Run("Azure", r.onAzure)
	t.Run("AWS", r.onAWS)
}

func (r *rig) entraJudges(t *testing.T) {
	refusal := func(job githubsim.Job, environ ...string) string {
		return r.inJob(t, job).With(environ...).MustFail(t, "azure:orphans").String()
	}
	require.Regexp(t, `(?s)AADSTS700213.*the subject\s+`+githubsim.Repository+`:pull_request\s`, refusal(untrusted))
	require.Contains(t, refusal(expired), "AADSTS700024")
	forChina := r.application(t, azurecloud.Role{Name: "China"}, "dev", "api://AzureADTokenExchangeChina")
	require.Regexp(t, `(?s)AADSTS700212.*audience\s+api://AzureADTokenExchange\.`, refusal(dev, "AZURE_CLIENT_ID="+forChina))
	require.Contains(t, refusal(dev, "ACTIONS_ID_TOKEN_REQUEST_URL=", "ACTIONS_ID_TOKEN_REQUEST_TOKEN="), "id-token: write")
}

func (r *rig) onAzure(t *testing.T) {
	harness.Step(t, "a reader plans a new cluster, and the merge creates it", func(t *testing.T) {
		r.settings["NODE_POOL_REPLICAS"], r.settings["EXTERNAL_DNS_DOMAIN"] = "1", "hcp.example.com"
		summary := r.mustJob(t, "plan")
		require.Regexp(t, "^### `task setup`: .* to create", summary)
		require.Contains(t, summary, "SSH key, whose private half is lost")
		require.Equal(t, summary, <-r.comments)
		r.mustJob(t, "apply-dev")
		r.mustJob(t, "drift")
	})

	harness.Step(t, "an edit is drift, and a reader plans its sync", func(t *testing.T) {
		r.settings["NODE_POOL_REPLICAS"] = "2"
		result, summary := r.job(t, "drift")
		require.Equal(t, 2, result.Code, result)
		require.Contains(t, result.Stdout, "::error title=Drift::")
		require.Contains(t, summary, "replicas")
		require.NotContains(t, summary, "::error")
		r.mustJob(t, "plan")
		require.Regexp(t, "(?s)^### `task sync`: .*replicas", <-r.comments)

		reader := r.inJob(t, devRead).With("AZURE_CLIENT_ID=" + r.environments["dev-read"].clientID)
		require.Contains(t, reader.MustFail(t, "plan").String(), "principal lacks", "only AS_READER=1 leaves the rights unchecked")
	})

	harness.Step(t, "one merge changes a fleet's running cluster and adds another", func(t *testing.T) {
		r.files["fleet.yaml"] = "clusters:\n- PREFIX: demo\n- {PREFIX: second, NODEPOOL_PATCH: {spec: {nodeDrainTimeout: 5m}}}\n"
		r.mustJob(t, "plan")
		require.Len(t, r.comments, 2)
		r.mustJob(t, "apply-dev")
		var pools hyperv1.NodePoolList
		require.NoError(t, r.Kube.List(t.Context(), &pools, client.InNamespace("clusters")))
		require.Len(t, pools.Items, 2)
		for _, pool := range pools.Items {
			require.EqualValues(t, 2, pool.Status.Replicas, pool.Name)
		}
	})

	harness.Step(t, "each task that uses a key or a secret starts from nothing", func(t *testing.T) {
		for _, task := range []string{"azure:verify", "cluster:credentials", "dns:rotate-credentials"} {
			r.inJob(t, dev).Must(t, "--yes", task)
		}
		harness.NewerCRDs(t) // The older ones refuse a rotation.
		r.inJob(t, dev).Must(t, "--yes", "day2:rotate-signing-key", "WAIT=0")
	})

	harness.Step(t, "a teardown outlives its first tokens, and shows none", func(t *testing.T) {
		// Entra allows five minutes of skew, so these ID tokens are good for six seconds. The throttled request waits longer.
		user := r.inJob(t, githubsim.Job{Environment: "dev", Lifetime: 6*time.Second - 5*time.Minute})
		r.Tune(t, func(k *azurecloud.Knobs) { k.TokenLifetime = 6 * time.Second })
		throttled := azurecloud.Fault{Status: http.StatusTooManyRequests, Code: "TooManyRequests", RetryAfter: 7}
		r.SetFaults(t, harness.Fault{Fault: throttled, Method: http.MethodGet, Path: "(?i)/resourcegroups/second-nsg-rg$", Times: 1})
		log := filepath.Join(t.TempDir(), "log.jsonl")

		result := user.With("LOG_FILE="+log).Must(t, "--yes", "fleet:destroy", "FLEET=clusters/dev/fleet.yaml")
		wasThrottled := func(line harness.LogLine) bool { return line.Status == http.StatusTooManyRequests }
		require.True(t, slices.ContainsFunc(harness.ReadLog(t, log), wasThrottled))
		requireNoToken(t, user, result.String()+string(harness.ReadFile(t, log)))
	})
}

func requireNoToken(t *testing.T, user harness.User, text string) {
	const variable = "ACTIONS_ID_TOKEN_REQUEST_TOKEN="
	at := slices.IndexFunc(user.Environ, func(entry string) bool { return strings.HasPrefix(entry, variable) })
	require.NotContains(t, text, strings.TrimPrefix(user.Environ[at], variable))
	require.NotRegexp(t, `eyJ[\w-]+\.eyJ`, text)
}

func (r *rig) onAWS(t *testing.T) {
	harness.OnAWS(t)
	r.Tune(t, func(k *azurecloud.Knobs) { k.TokenLifetime = 0 })
	r.settings["PLATFORM"], r.settings["PREFIX"] = "aws", "third"
	delete(r.settings, "EXTERNAL_DNS_DOMAIN")
	r.environments["dev"] = environment{roleARN: r.role(t, "dev", "aws-policy.json")}
	provider := func(audience string) (arn string) {
		made, err := r.AWS(t).Call(t.Context(), "iam:CreateOpenIDConnectProvider", "Url", r.issuer, "ClientIDList.member.1", audience)
		require.NoError(t, err)
		return made.Text("OpenIDConnectProviderArn")
	}
	wrong := provider("other")

	refusal := func(job githubsim.Job) string { return r.inJob(t, job).MustFail(t, "aws:orphans").String() }
	require.Regexp(t, `(?s)Incorrect token audience.*audience\s+sts\.amazonaws\.com,`, refusal(dev))
	require.NoError(t, r.AWS(t).Do(t.Context(), "iam:DeleteOpenIDConnectProvider", "OpenIDConnectProviderArn", wrong))
	provider("sts.amazonaws.com")
	require.Regexp(t, `(?s)AccessDenied.*subject\s+`+githubsim.Repository+`:pull_request\.`, refusal(untrusted))
	require.Contains(t, refusal(expired), "Token expired")

	// The sandbox's AWS enforces no policy, so the reader's requests are what shows that it needs no more.
	reader := r.inJob(t, devRead).With("AWS_ROLE_ARN=" + r.role(t, "dev-read", "aws-policy-reader.json"))
	plan, before := filepath.Join(t.TempDir(), "plan.json"), len(r.Requests(t))
	require.NotContains(t, reader.Must(t, "aws:oidc", "AS_READER=1", "PLAN_OUT="+plan).String(), "may not")
	require.Empty(t, r.Requests(t)[before:].Writes())

	// A session of a minute is always about to end, so each request needs a new one.
	r.Tune(t, func(k *azurecloud.Knobs) { k.TokenLifetime = time.Minute })
	user, log := r.inJob(t, dev), filepath.Join(t.TempDir(), "log.jsonl")
	result := user.With("LOG_FILE="+log).Must(t, "aws:oidc", "PLAN="+plan)
	otherThanToken := func(line harness.LogLine) bool { return !strings.HasPrefix(line.URL, r.issuer+"/idtoken") }
	require.Greater(t, len(slices.DeleteFunc(harness.ReadLog(t, log), otherThanToken)), 2)
	requireNoToken(t, user, result.String()+string(harness.ReadFile(t, log)))
	r.inJob(t, dev).Must(t, "--yes", "aws:delete-oidc")
}
