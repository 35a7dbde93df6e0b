package azure

import (
	"encoding/xml"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
)

// unaccepted recognises a wrong key or an expired signature, for which Azure has the status of a denial.
// Azurite has the code of one too, and tells them apart only in the status line.
func unaccepted(r *http.Response) bool {
	code := bloberror.Code(r.Header.Get("X-Ms-Error-Code"))
	return r.StatusCode == http.StatusForbidden && (code == bloberror.AuthenticationFailed || strings.Contains(r.Status, "failed to authenticate"))
}

func (b bucket) classify(err error) error {
	failed, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	err = brief{failed}
	anonymous := b.config.Key == "" && b.Secrets == nil
	switch code := bloberror.Code(failed.ErrorCode); {
	case code == bloberror.ContainerNotFound, code == bloberror.ContainerBeingDeleted, code == "FilesystemNotFound":
		return b.NoBucket("container", b.name, err)
	case code == bloberror.BlobAlreadyExists, code == "PathAlreadyExists", code == bloberror.ConditionNotMet:
		return errs.Tag(fs.ErrExist, err)
	case code == bloberror.InvalidResourceName, code == bloberror.OutOfRangeInput, code == bloberror.InvalidURI: // the second is for a name's length
		return cloudhttp.BadName(err)
	case anonymous && (code == bloberror.ResourceNotFound || code == "PublicAccessNotPermitted" || failed.StatusCode == http.StatusForbidden):
		return b.Unauthenticated(err) // a private container hides from strangers
	case failed.StatusCode == http.StatusNotFound && failed.RawResponse.Request.URL.Query().Get("comp") == "list": // it has no blob to miss
		return b.NoBucket("container", b.name, err)
	case failed.StatusCode == http.StatusPreconditionFailed:
		return errs.Errorf(errs.ErrPermissionDenied, "the storage refused, as it does while another client holds a lease: %w", err)
	}
	return b.Refusal(failed.RawResponse, err)
}

// brief is the SDK's error in one line, in place of a page.
type brief struct{ *azcore.ResponseError }

func (e brief) Unwrap() error { return e.ResponseError }

func (e brief) Error() string {
	var reply struct{ Message string }
	body, _ := runtime.Payload(e.RawResponse)
	if xml.Unmarshal(body, &reply) != nil || reply.Message == "" {
		reply.Message = e.RawResponse.Status
	}
	return strings.Join(strings.Fields(e.ErrorCode+" ("+reply.Message+")"), " ")
}
