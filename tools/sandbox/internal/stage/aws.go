package stage

import (
	"context"
	"os"
	"time"

	"hcpkit/tools/sandbox/internal/awscloud"
)

// startAWS adds an account beside the subscription, and makes it the platform in the settings.
func (s *Stage) startAWS(ctx context.Context) (err error) {
	if s.Moto == "" {
		return nil
	}
	config := awscloud.Config{Moto: s.Moto, Dir: string(s.Folder), CA: s.CA, Fault: s.Azure.FaultFor}
	config.RateLimits = s.Profile == awscloud.ProfileAWS
	config.SessionLifetime = func() time.Duration { return s.Azure.Knobs().TokenLifetime }
	s.AWS, err = awscloud.Start(ctx, config)
	if err != nil {
		return err
	}
	s.SetEnv("PLATFORM", "aws")
	s.SetEnv("AWS_CREDS", s.Folder.Path(AWSCredsFile))
	s.SetEnv("AWS_REGION", awscloud.Region)
	s.SetEnv("AWS_ENDPOINT_URL", s.AWS.Endpoint)
	return os.WriteFile(s.Folder.Path(AWSCredsFile), s.AWS.Keys.File(), 0o600)
}
