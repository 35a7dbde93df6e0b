package awsauth

import (
	"context"
	"net/http"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// BoundReplies is an SDK's API option. It leaves out the content of an S3 object.
func BoundReplies(most limit.Size) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("lakedial:limit",
			func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
				out, meta, err := next.HandleDeserialize(ctx, in)
				if reply, ok := out.RawResponse.(*smithyhttp.Response); ok && err == nil && (stack.ID() != "GetObject" || reply.StatusCode >= http.StatusMultipleChoices) {
					reply.Body = most.Body(reply.Body)
				}
				return out, meta, err
			}), middleware.After)
	}
}
