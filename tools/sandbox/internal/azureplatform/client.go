// Package azureplatform does in the Azure stand-in what a hosted cluster's components do in
// Azure. It has no credentials but the cluster's signing key.
package azureplatform

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"

	"hcpkit/tools/sandbox/internal/azurecloud"
	"hcpkit/tools/sandbox/internal/operator"
	"hcpkit/tools/sandbox/internal/stage"
)

// cloud serves one hosted cluster.
type cloud struct {
	azure   *azurecloud.Cloud
	options azcore.ClientOptions
	// hasBackendPool is what Judge last saw.
	hasBackendPool atomic.Bool
	// published says that the *.apps records were made, and so should be there.
	published atomic.Bool

	mu     sync.Mutex
	tokens map[string]accessToken // by client ID
}

type accessToken struct {
	value   string
	renewAt time.Time
}

// New is the operator.Platform of Azure.
func New(s *stage.Stage) operator.Cloud {
	options := s.Azure.ClientOptions()
	options.Retry = policy.RetryOptions{MaxRetries: 5, RetryDelay: 50 * time.Millisecond}
	return &cloud{azure: s.Azure, options: options, tokens: map[string]accessToken{}}
}

func (c *cloud) pipeline(policies ...policy.Policy) runtime.Pipeline {
	return runtime.NewPipeline("sandbox", "v0", runtime.PipelineOptions{PerCall: policies}, &c.options)
}

// refusal is an error reply, in Entra's or Resource Manager's own words.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func hasStatus(err error, status int) bool {
	var refused *refusal
	return errors.As(err, &refused) && refused.status == status
}

// final tells an answer from a passing failure.
func final(err error) bool {
	var refused *refusal
	return errors.As(err, &refused) && refused.status < 500 && refused.status != http.StatusTooManyRequests
}

func refuse(response *http.Response) error {
	body, err := runtime.Payload(response)
	if err != nil {
		return err
	}
	var entra struct {
		Description string `json:"error_description"`
	}
	var arm struct {
		Error struct{ Code, Message string }
	}
	text := response.Status
	if json.Unmarshal(body, &entra) == nil && entra.Description != "" {
		text, _, _ = strings.Cut(entra.Description, "Trace ID") // What follows differs each time.
	} else if json.Unmarshal(body, &arm) == nil && arm.Error.Code != "" {
		text = arm.Error.Code + ": " + arm.Error.Message
	}
	return &refusal{response.StatusCode, strings.TrimSpace(text)}
}

// exchange trades a service account's token for an identity's.
func (c *cloud) exchange(ctx context.Context, cluster operator.Cluster, who identity, account string) (string, error) {
	subject, clientID := "system:serviceaccount:"+account, who.clientID(cluster)
	assertion, err := cluster.Token(subject, "openshift")
	if err != nil {
		return "", err
	}
	request, err := runtime.NewRequest(ctx, http.MethodPost, runtime.JoinPaths(c.azure.AuthorityHost, cluster.Spec.Platform.Azure.TenantID, "oauth2/v2.0/token"))
	if err != nil {
		return "", err
	}
	values := url.Values{
		"grant_type": {"client_credentials"}, "client_id": {clientID}, "scope": {c.azure.ARMEndpoint + "/.default"},
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}, "client_assertion": {assertion},
	}
	if err := request.SetBody(streaming.NopCloser(strings.NewReader(values.Encode())), "application/x-www-form-urlencoded"); err != nil {
		return "", err
	}
	response, err := c.pipeline().Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		c.keep(clientID, accessToken{})
		return "", fmt.Errorf("failed to get a token for %s (client %s): %w", subject, clientID, refuse(response))
	}
	var reply struct {
		Token     string `json:"access_token"`
		ExpiresIn int    `json:"expires_in"`
	}
	if err := runtime.UnmarshalAsJSON(response, &reply); err != nil {
		return "", err
	}
	// A real token lasts an hour. One that is kept this briefly lets a wrong teardown fail at once.
	c.keep(clientID, accessToken{reply.Token, time.Now().Add(min(2*time.Second, time.Duration(reply.ExpiresIn)*time.Second/2))})
	return reply.Token, nil
}

func (c *cloud) keep(clientID string, token accessToken) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens[clientID] = token
}

// session is one identity at work.
type session struct {
	*cloud
	cluster operator.Cluster
	who     identity
}

func (c *cloud) as(cluster operator.Cluster, who identity) session { return session{c, cluster, who} }

// Do signs a request, so that a session is a policy.
func (s session) Do(request *policy.Request) (*http.Response, error) {
	s.mu.Lock()
	token := s.tokens[s.who.clientID(s.cluster)]
	s.mu.Unlock()
	if time.Now().After(token.renewAt) {
		var err error
		if token.value, err = s.exchange(request.Raw().Context(), s.cluster, s.who, s.who.accounts[0]); err != nil {
			return nil, err
		}
	}
	request.Raw().Header.Set("Authorization", "Bearer "+token.value)
	return request.Next()
}

// APIVersion is one that serves the resource.
func APIVersion(id string) string {
	id = strings.ToLower(id)
	for _, known := range [][2]string{
		{"/microsoft.authorization/", "2022-04-01"}, {"/privatednszones/", "2020-06-01"}, {"/dnszones/", "2018-05-01"},
		{"/microsoft.managedidentity/", "2023-01-31"}, {"/microsoft.storage/", "2023-05-01"},
		{"/microsoft.network/", "2024-05-01"}, {"/disks/", "2024-03-02"}, {"/microsoft.compute/", "2024-07-01"},
	} {
		if strings.Contains(id, known[0]) {
			return known[1]
		}
	}
	return "2021-04-01"
}

// send makes one Resource Manager request and waits for its operation. id may also be a nextLink.
func (s session) send(ctx context.Context, method, id string, in, out any) error {
	address := id
	if !strings.HasPrefix(id, s.azure.ARMEndpoint+"/") {
		address = s.azure.ARMEndpoint + (&url.URL{Path: "/" + strings.TrimPrefix(id, "/"), RawQuery: "api-version=" + APIVersion(id)}).String()
	}
	request, err := runtime.NewRequest(ctx, method, address)
	if err == nil && in != nil {
		err = runtime.MarshalAsJSON(request, in)
	}
	if err != nil {
		return err
	}
	pipeline := s.pipeline(s)
	response, err := pipeline.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case method == http.MethodDelete && response.StatusCode == http.StatusNotFound:
		return nil
	case response.StatusCode >= 400:
		return refuse(response)
	case method == http.MethodGet:
		return runtime.UnmarshalAsJSON(response, out)
	case response.StatusCode != http.StatusAccepted && response.Header.Get("Azure-AsyncOperation") == "":
		return nil // Done at once. A poller would read it back, which the ingress role may not.
	}
	return await(ctx, response, pipeline)
}

func await(ctx context.Context, first *http.Response, pipeline runtime.Pipeline) error {
	poller, err := runtime.NewPoller[struct{}](first, pipeline, nil)
	for pause := 20 * time.Millisecond; err == nil && !poller.Done(); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
		_, err = poller.Poll(ctx) //nolint:bodyclose // The poller reads and closes it.
	}
	if err == nil {
		_, err = poller.Result(ctx)
	}
	if failed := (*azcore.ResponseError)(nil); errors.As(err, &failed) {
		return refuse(failed.RawResponse)
	}
	return err
}

func (s session) get(ctx context.Context, id string, out any) error {
	return s.send(ctx, http.MethodGet, id, nil, out)
}

func (s session) put(ctx context.Context, id string, in any) error {
	return s.send(ctx, http.MethodPut, id, in, nil)
}

func (s session) delete(ctx context.Context, id string) error {
	return s.send(ctx, http.MethodDelete, id, nil, nil)
}

func list[T any](ctx context.Context, s session, id string) (all []T, err error) {
	for id != "" {
		var page struct {
			Value    []T
			NextLink string
		}
		if err := s.get(ctx, id, &page); err != nil {
			return nil, err
		}
		all, id = append(all, page.Value...), page.NextLink
	}
	return all, nil
}
