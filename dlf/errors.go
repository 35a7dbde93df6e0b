package dlf

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

// Error is an answer in which DLF, or something in front of it, reports a failure. Reach it with errors.As.
type Error struct {
	// Action is the operation, such as GetTable. RAM's permission for it is dlf:<Action>.
	Action string
	// Status is the HTTP status, which may be 200.
	Status int
	// Code is such as NoSuchObject. It is empty if the answer was not DLF's own.
	Code    string
	Message string
	// RequestID is what Aliyun's support asks for.
	RequestID string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("DLF answered %s with %.100s", e.Action, cmp.Or(e.Code, fmt.Sprint("HTTP status ", e.Status)))
	if e.Message != "" {
		text += fmt.Sprintf(": %.1000s", e.Message)
	}
	if e.RequestID != "" {
		text += fmt.Sprintf(" (request %.100s)", e.RequestID)
	}
	return text
}

var (
	errMissing = errors.New("missing")
	errExists  = errors.New("exists")
	errLapsed  = errors.New("the table's lock has lapsed")
)

// refusals are the codes of a request that had no effect, and what each means. A code also stands for its
// subcodes, such as Throttling.User.
var refusals = map[error][]string{
	errMissing: {"NoSuchObject", "UnknownDB", "UnknownTable", "UnknownPartition"},
	errExists:  {"AlreadyExists"},
	errLapsed:  {"NoSuchLock", "NoSuchTxn", "TxnAbortedError"},
	iceberg.ErrInvalidArgument: {"InvalidObject", "InvalidInput", "InvalidOperation",
		"InvalidPartition", "InvalidParameter", "ConfigValSecurityError"},
	errs.ErrUnavailable: {"Throttling", "InvalidApi"},
	errs.ErrUnauthenticated: {"InvalidSecurityToken", "MissingSecurityToken", "InvalidAccessKeyId",
		"SignatureDoesNotMatch", "IncompleteSignature", "InvalidTimeStamp"},
	errs.ErrPermissionDenied: {"NoPermission", "Forbidden", "AccessDenied"},
}

// failures are the codes of a request that may have had its effect. A nonce is used only if the request came twice.
var failures = []string{"InternalError", "ServiceUnavailable", "SignatureNonceUsed"}

// meaning goes by the code first, since the status that comes with each is not documented.
func (e *Error) meaning() (refused bool, kind error) {
	family, _, _ := strings.Cut(e.Code, ".")
	for kind, codes := range refusals {
		if slices.Contains(codes, family) {
			return true, kind
		}
	}
	switch {
	case slices.Contains(failures, family), e.Status >= http.StatusInternalServerError, e.Status == http.StatusRequestTimeout:
		return false, errs.ErrUnavailable
	case e.Status == http.StatusTooManyRequests:
		return true, errs.ErrUnavailable
	case e.Status == http.StatusUnauthorized:
		return true, errs.ErrUnauthenticated
	case e.Status == http.StatusForbidden:
		return true, errs.ErrPermissionDenied
	case e.Status/100 == 3: // which with these two may point to the result
		return e.Status != http.StatusFound && e.Status != http.StatusSeeOther, errs.ErrInvalidConfig
	case e.Status == http.StatusNotFound && e.Code == "":
		return true, errs.ErrInvalidConfig
	}
	return e.Status >= http.StatusBadRequest, nil
}

// refusal is the error for an answer that is not a success.
func (c *client) refusal(r request, status int, got *reply, body []byte) error {
	if got.Code == "" {
		var fromGateway struct{ Code, Message string }
		_ = xml.Unmarshal(body, &fromGateway) // any other body says nothing
		got.Code, got.Message = fromGateway.Code, fromGateway.Message
	}
	// A refused signature is answered with all that was signed, the token included.
	scrub := func(text string) string { return errs.ScrubText(text, c.secrets()...) }
	e := &Error{Action: r.name, Status: status, Code: scrub(got.Code), Message: scrub(got.Message), RequestID: scrub(got.RequestID)}
	refused, kind := e.meaning()
	err := errs.Tag(kind, e)
	switch {
	case strings.HasPrefix(e.Code, "InvalidTimeStamp"):
		err = fmt.Errorf("the catalog did not accept the signature's time; check this machine's clock: %w", err)
	case errors.Is(kind, errs.ErrUnauthenticated):
		err = fmt.Errorf("the catalog did not accept the keys; check %s, %s and %s: %w", accessKey.Name, secretKey.Name, tokenKey.Name, err)
	case errors.Is(kind, errs.ErrPermissionDenied):
		err = fmt.Errorf(
			"the catalog denied access; this identity needs dlf:%s in RAM, and DLF's own permission if the catalog checks those: %w",
			r.name, err)
	case errors.Is(kind, errs.ErrInvalidConfig):
		err = fmt.Errorf("the catalog is not at %s, and no redirect is followed; check %s and %s: %w",
			c.endpoint, settings.DLFEndpointKey.Name, settings.DLFRegionKey.Name, err)
	}
	if refused {
		return errs.Refused(err)
	}
	return err
}

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// markIf makes an error of one kind match meaning as well.
func markIf(err, kind, meaning error) error {
	if errors.Is(err, kind) {
		return errs.Tag(meaning, err)
	}
	return err
}

var hiveName = regexp.MustCompile(`^\w{1,128}$`)

// blameNames tells a bad name from the other things that DLF calls invalid, for which it has the same code.
func blameNames(err error, names ...string) error {
	i := slices.IndexFunc(names, func(name string) bool { return !hiveName.MatchString(name) })
	if i >= 0 && errors.Is(err, iceberg.ErrInvalidArgument) {
		return errs.Errorf(ice.ErrInvalidIdentifier, "the catalog refused the name %q; use at most 128 letters, digits and underscores: %w",
			names[i], err)
	}
	return err
}

// isAbsent reports whether a look-up's error means that nothing has these names.
func isAbsent(err error, names ...string) bool {
	return errors.Is(err, errMissing) || errors.Is(blameNames(err, names...), ice.ErrInvalidIdentifier)
}
