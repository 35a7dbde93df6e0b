package awsauth

import (
	"context"
	"strings"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// HideSecrets is an API option. The refusal of a signature quotes the request, whose keys may come from a role or the
// environment. It works inside the SDK, since gocloud.dev puts an error in a span of its own before we see it.
func HideSecrets(c settings.S3Config) func(*middleware.Stack) error {
	hide := middleware.DeserializeMiddlewareFunc("lakedial:secrets",
		func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
			out, meta, err := next.HandleDeserialize(ctx, in)
			if request, ok := in.Request.(*smithyhttp.Request); ok && err != nil {
				_, credential, _ := strings.Cut(request.Header.Get("Authorization"), "Credential=")
				accessKey, _, _ := strings.Cut(credential, "/")
				err = errs.Scrub(err, request.Header.Get("X-Amz-Security-Token"), accessKey, c.SecretKey, c.SSEKey)
			}
			return out, meta, err
		})
	return func(stack *middleware.Stack) error { return stack.Deserialize.Add(hide, middleware.Before) }
}
