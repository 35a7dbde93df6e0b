package gcs

import (
	"io/fs"
	"net/http"
	"regexp"
	"strings"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/cloudhttp"
)

// GCS has one reason, "invalid", for every bad argument, and tells only in words that it is a name.
var aboutAName = regexp.MustCompile(`(?i)(bucket|object) name|maximum object length`)

// classify says what a refusal means. err is googleapi's account of it.
func (b bucket) classify(response *http.Response, err error) error {
	status, asked, text := response.StatusCode, response.Request.URL, err.Error()
	// A listing or the start of an upload has no object to miss. Other calls tell only in words.
	onBucket := strings.HasSuffix(asked.EscapedPath(), b.objects()) && !asked.Query().Has("upload_id")
	switch {
	case status == http.StatusNotFound && (onBucket || strings.Contains(text, "bucket does not exist")):
		return b.NoBucket("bucket", b.name, err)
	case status == http.StatusBadRequest && aboutAName.MatchString(text):
		return cloudhttp.BadName(err)
	case status == http.StatusPreconditionFailed && asked.Query().Has("ifGenerationMatch") && !strings.Contains(text, "orgPolicyConstraintFailed"):
		return errs.Tag(fs.ErrExist, err)
	case status == http.StatusPreconditionFailed:
		return errs.Errorf(errs.ErrPermissionDenied, "the storage refused, as it does when an organization's policy forbids a request: %w", err)
	}
	return b.Refusal(response, err)
}
