package awscloud

import (
	"context"
	"net/http"
	"regexp"
	"time"
)

var expiration = regexp.MustCompile(`<Expiration>[^<]*</Expiration>`)

// issueSession is issueKeys for a web identity, whose session ends as early as SessionLifetime says.
func (s session) issueSession(ctx context.Context) (reply, error) {
	answer, err := s.issueKeys(ctx)
	lifetime := s.SessionLifetime()
	if err != nil || lifetime == 0 {
		return answer, err
	}
	end := time.Now().Add(lifetime).UTC()
	s.sessionEnds.Store(parse(answer.body).Text("AccessKeyId"), end)
	answer.body = expiration.ReplaceAll(answer.body, []byte("<Expiration>"+end.Format(time.RFC3339)+"</Expiration>"))
	return answer, nil
}

func (c *Cloud) checkSession(r *call) error {
	if end, limited := c.sessionEnds.Load(r.key); limited && time.Now().After(end.(time.Time)) {
		return &Error{http.StatusBadRequest, "ExpiredToken", "The security token included in the request is expired"}
	}
	return nil
}
