package awsauth_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/errs"
)

func answer(status int, code, message string) error {
	return &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}},
		Err:      &smithy.GenericAPIError{Code: code, Message: message},
	}
}

func TestErrorIsTypedAndOnlyASureRefusalIsOne(t *testing.T) {
	unanswered := func(err error) error { return &smithyhttp.RequestSendError{Err: err} }
	for _, c := range []struct {
		err, kind error
		refused   bool
	}{
		{answer(400, "ExpiredTokenException", ""), errs.ErrUnauthenticated, true},
		{answer(403, "UnrecognizedClientException", ""), errs.ErrUnauthenticated, true},
		{answer(400, "InvalidSignatureException", "Credential should be scoped to a valid region."), errs.ErrInvalidConfig, true},
		{answer(400, "AccessDeniedException", ""), errs.ErrPermissionDenied, true},
		{answer(403, "ForbiddenException", ""), errs.ErrPermissionDenied, true},
		{answer(400, "ThrottlingException", ""), errs.ErrUnavailable, true},
		{answer(429, "", ""), errs.ErrUnavailable, true},
		{answer(404, "", ""), errs.ErrInvalidConfig, true},
		{answer(307, "", ""), errs.ErrInvalidConfig, false},
		{answer(400, "OperationTimeoutException", ""), errs.ErrUnavailable, false},
		{answer(400, "InternalServiceException", ""), errs.ErrUnavailable, false},
		{answer(408, "", ""), errs.ErrUnavailable, false},
		{answer(503, "", ""), errs.ErrUnavailable, false},
		{unanswered(io.EOF), errs.ErrUnavailable, false},
		{unanswered(&net.OpError{Op: "read", Err: io.EOF}), errs.ErrUnavailable, false},
		{unanswered(&net.OpError{Op: "dial", Err: io.EOF}), errs.ErrUnavailable, true},
		{unanswered(&tls.CertificateVerificationError{Err: io.EOF}), errs.ErrUnavailable, true},
	} {
		require.ErrorIs(t, awsauth.Service{}.Classify(c.err), c.kind, c.err.Error())
		require.Equal(t, c.refused, awsauth.Refused(c.err), c.err.Error())
	}
}
