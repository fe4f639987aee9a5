package aws

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"hcpkit/tools/internal/config/settings"
	"hcpkit/tools/internal/engine/fault"
	"hcpkit/tools/internal/engine/graph"
	"hcpkit/tools/internal/engine/wait"
	"hcpkit/tools/internal/engine/web"
)

const (
	// Route 53 allows an account five requests a second, so a fleet is throttled for a while.
	attempts = 20
	// visibleWithin is how long AWS may deny that something new exists.
	visibleWithin = 2 * time.Minute
	// unblockedWithin is how long S3 may go on refusing a public policy that it now allows.
	unblockedWithin = 10 * time.Second
	// releasedWithin is how long a deleted load balancer or machine may hold on to its network.
	releasedWithin = 10 * time.Minute
)

// baseConfig has everything but credentials.
func baseConfig(v *settings.Values, transport *http.Transport) sdk.Config {
	var answered atomic.Bool
	config := sdk.Config{
		Region: cmp.Or(settings.AWSRegion.Of(v), settings.AWSRegion.Default), AppID: "hcpkit",
		HTTPClient: awshttp.NewBuildableClient().WithTimeout(web.LongestExchange).WithTransportOptions(func(t *http.Transport) {
			t.Proxy, t.DialContext, t.ResponseHeaderTimeout = transport.Proxy, transport.DialContext, transport.ResponseHeaderTimeout
			t.MaxConnsPerHost, t.MaxIdleConnsPerHost = transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost
			t.HTTP2 = transport.HTTP2
			if transport.TLSClientConfig != nil {
				t.TLSClientConfig.RootCAs = transport.TLSClientConfig.RootCAs
			}
		}),
		Retryer: func() sdk.Retryer {
			// An address that has never answered is wrong, and is reported at once.
			return retryer(func(err error) bool { return passing(err) && (answered.Load() || !web.Unreachable(err)) })
		},
		APIOptions: []func(*middleware.Stack) error{logRequests, func(stack *middleware.Stack) error {
			return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("hcpkit",
				func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
					out, metadata, err := next.HandleInitialize(ctx, in)
					if err == nil {
						answered.Store(true)
					}
					return out, metadata, advise(err)
				}), middleware.Before)
		}},
		RequestChecksumCalculation: sdk.RequestChecksumCalculationWhenRequired,
		ResponseChecksumValidation: sdk.ResponseChecksumValidationWhenRequired,
	}
	if url := settings.AWSEndpoint.Of(v); url != "" {
		config.BaseEndpoint = &url
	}
	return config
}

func retryer(again func(error) bool) sdk.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts, o.RateLimiter = attempts, ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return web.Backoff(attempt), nil })
		o.Retryables = []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(func(err error) sdk.Ternary { return sdk.BoolTernary(again(err)) })}
	})
}

// throttled reports a request that was turned away before it took effect.
func throttled(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() || status(err) == http.StatusTooManyRequests
}

func passing(err error) bool {
	return throttled(err) || is(err, "ConcurrentModification", "OperationAborted") || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

// noResend is for a call that makes another resource each time: after a lost reply, the caller must look before it repeats.
func noResend(o *ec2.Options) { o.Retryer = retryer(throttled) }

// refusal words an error as AWS did, without the SDK's preamble.
type refusal struct {
	error
	api smithy.APIError
}

func (r refusal) Error() string { return r.api.ErrorCode() + ": " + r.api.ErrorMessage() }
func (r refusal) Unwrap() error { return r.error }

func advise(err error) error {
	var api smithy.APIError
	if web.Unreachable(err) {
		return fault.New("%w", err).Fix("Check AWS_REGION and AWS_ENDPOINT_URL, and that this machine can reach and trusts AWS (HTTPS_PROXY, CA_BUNDLE).")
	}
	if !errors.As(err, &api) {
		return err
	}
	refused := fault.New("%w", fault.WithRequestID(refusal{err, api}, requestID(err)))
	switch {
	case is(err, "ExpiredToken", "ExpiredTokenException", "RequestExpired"):
		return refused.Fix("Renew the credentials, check this machine's clock, and run the task again.")
	case is(err, "InvalidClientTokenId", "SignatureDoesNotMatch", "InvalidAccessKeyId"):
		return refused.Fix("Check the access key and its secret, and that AWS_REGION is enabled for the account.")
	case denied(err):
		return refused.Fix("Grant the action, as %s does. If AWS names a service control policy or a boundary, ask its owner.", policyFile)
	case !throttled(err) && is(err, "LimitExceeded"):
		return refused.Fix("Raise the limit in Service Quotas, or delete what you no longer use, and run the task again.")
	}
	return refused
}

// is reports whether AWS's error code ends in one of the given ones. EC2 varies their letter case.
func is(err error, codes ...string) bool {
	var api smithy.APIError
	return errors.As(err, &api) && slices.ContainsFunc(codes, func(code string) bool {
		return strings.HasSuffix(strings.ToLower(api.ErrorCode()), strings.ToLower(code))
	})
}

func status(err error) int {
	var response *awshttp.ResponseError
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// requestID finds the ID in the body too, which is where EC2 gives it.
func requestID(err error) string {
	var response interface{ ServiceRequestID() string }
	if errors.As(err, &response) {
		return response.ServiceRequestID()
	}
	return ""
}

func denied(err error) bool {
	return is(err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "Forbidden")
}

func absent(err error) bool {
	return is(err, "NotFound", "NoSuchEntity", "NoSuchHostedZone", "NoSuchBucket", "NoSuchKey", "NoSuchTagSet", "NoSuchBucketPolicy")
}

// only drops a call's output.
func only[T any](_ T, err error) error { return err }

// unless drops an error that says that the work is done already, as it does after a lost reply.
func unless(err error, codes ...string) error {
	if is(err, codes...) {
		return nil
	}
	return err
}

func unlessAbsent(err error) error {
	if absent(err) {
		return nil
	}
	return err
}

// patiently repeats do, for a while, as long as it fails in a way that time mends.
func patiently(ctx context.Context, patience time.Duration, mends func(error) bool, do func(context.Context) error) error {
	deadline := time.Now().Add(patience)
	return graph.Poll(ctx, func(ctx context.Context) (bool, error) {
		err := do(ctx)
		if err == nil || !mends(err) || time.Now().After(deadline) {
			return true, err
		}
		wait.Progress(ctx, "%v", err)
		return false, nil
	})
}

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// all reads every page of a list.
func all[Page, Options, Item any](ctx context.Context, pages pager[Page, Options], items func(Page) []Item) ([]Item, error) {
	var list []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, items(page)...)
	}
	return list, nil
}
