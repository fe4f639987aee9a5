package settings

// GroupGitHub holds what GitHub's runner exports to a job. Nobody writes these into a file.
var GroupGitHub = Group{Order: 95, Title: "Exported by GitHub Actions"}

// The address is judged only when it is used, since a job that signs in another way must not stop at it.
var (
	GitHubActions = define(anyText, Setting{Name: "GITHUB_ACTIONS", Group: GroupGitHub,
		Meaning: "true in a job. hcpkit then takes it that its files will be lost."})
	GitHubTokenURL = define(anyText, Setting{Name: "ACTIONS_ID_TOKEN_REQUEST_URL", Group: GroupGitHub,
		Meaning: "Where a job with the permission `id-token: write` asks for its OIDC token."})
	GitHubRequestToken = define(anyText, Setting{Name: "ACTIONS_ID_TOKEN_REQUEST_TOKEN", Group: GroupGitHub, Secret: true,
		Meaning: "The job's permit to ask there."})
)

// InGitHubJob reports whether GitHub Actions runs this task.
func (v *Values) InGitHubJob() bool { return GitHubActions.Of(v) == "true" || v.IsSet(GitHubTokenURL) }
