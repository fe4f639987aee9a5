package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"hcpkit/tools/internal/engine/runlog"
)

// logRequests is a middleware and no transport, since the SDK applies AWS_CA_BUNDLE only to a client of its own.
func logRequests(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("hcpkit log", logAttempt), middleware.Before)
}

func logAttempt(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	sent := time.Now()
	out, metadata, err := next.HandleDeserialize(ctx, in)
	req, isHTTP := in.Request.(*smithyhttp.Request)
	if !isHTTP {
		return out, metadata, err
	}
	exchange := runlog.Exchange{Request: req.Request, Sent: sent, Err: err, Operation: awsmiddleware.GetOperationName(ctx)}
	// The SDK makes up an empty response where none came.
	if resp, ok := out.RawResponse.(*smithyhttp.Response); ok && resp.Response != nil && resp.StatusCode != 0 {
		exchange.Response = resp.Response
	}
	exchange.RequestID, _ = awsmiddleware.GetRequestIDMetadata(metadata)
	var refused smithy.APIError
	if errors.As(err, &refused) {
		exchange.Code = refused.ErrorCode()
	}
	runlog.Record(runlog.WithRetry(ctx, retryOf(req)), exchange)
	return out, metadata, err
}

// retryOf reads the header in which the SDK counts its attempts, from 1.
func retryOf(req *smithyhttp.Request) int {
	var attempt int
	if _, err := fmt.Sscanf(req.Header.Get("Amz-Sdk-Request"), "attempt=%d", &attempt); err != nil {
		return 0
	}
	return attempt - 1
}
