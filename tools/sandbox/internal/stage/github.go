package stage

import (
	"context"
	"fmt"
	"os"

	"hcpkit/tools/sandbox/internal/githubsim"
)

// GitHubIssuerFile holds the address of the stand-in for GitHub's token service.
const GitHubIssuerFile = "github-issuer"

func (s *Stage) startGitHub(ctx context.Context) error {
	issuer, err := githubsim.Start(ctx, s.CA)
	if err != nil {
		return fmt.Errorf("start the stand-in for GitHub's token service: %w", err)
	}
	return os.WriteFile(s.Folder.Path(GitHubIssuerFile), []byte(issuer), 0o600)
}
