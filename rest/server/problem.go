package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// problem is an error as the client is to see it.
type problem struct {
	status        int
	kind, message string
}

func (p *problem) Error() string { return p.message }

func badRequest(format string, args ...any) error {
	return &problem{http.StatusBadRequest, "BadRequestException", fmt.Sprintf(format, args...)}
}

// refusals are the errors that are the client's to know, in the order in which they are tried.
var refusals = []struct {
	err    error
	status int
	kind   string
}{
	{catalog.ErrCommitFailed, http.StatusConflict, "CommitFailedException"},
	{catalog.ErrInvalidIdentifier, http.StatusBadRequest, "BadRequestException"},
	{catalog.ErrNoSuchTable, http.StatusNotFound, "NoSuchTableException"},
	{catalog.ErrNoSuchView, http.StatusNotFound, "NoSuchViewException"},
	{catalog.ErrNoSuchNamespace, http.StatusNotFound, "NoSuchNamespaceException"},
	{catalog.ErrTableAlreadyExists, http.StatusConflict, "AlreadyExistsException"},
	{catalog.ErrViewAlreadyExists, http.StatusConflict, "AlreadyExistsException"},
	{catalog.ErrNamespaceAlreadyExists, http.StatusConflict, "AlreadyExistsException"},
	{catalog.ErrNamespaceNotEmpty, http.StatusConflict, "NamespaceNotEmptyException"},
	{mirroring.ErrMarked, http.StatusForbidden, icebergrest.MirroredType},
	{catalog.ErrReadOnly, http.StatusForbidden, "ForbiddenException"},
	{catalog.ErrPermissionDenied, http.StatusForbidden, "ForbiddenException"},
	{errors.ErrUnsupported, http.StatusBadRequest, "UnsupportedOperationException"},
	{iceberg.ErrInvalidArgument, http.StatusBadRequest, "BadRequestException"},
	{ice.ErrEmptyCommitList, http.StatusBadRequest, "BadRequestException"},
}

// notAcceptableRoutes are those on which the specification answers 406 to what is not supported.
var notAcceptableRoutes = []icebergrest.Route{
	icebergrest.CreateNamespace, icebergrest.UpdateNamespace, icebergrest.RenameTable, icebergrest.RenameView, icebergrest.PlanScan,
}

// explain gives a status below 500 only to a change that is known not to have applied: clients delete files on one.
func (c *call) explain(err error) *problem {
	if errors.Is(err, catalog.ErrCommitStateUnknown) {
		return &problem{http.StatusInternalServerError, "CommitStateUnknownException", "the change may or may not have applied"}
	}
	if errors.Is(err, errs.ErrFilesLeft) {
		return &problem{http.StatusInternalServerError, icebergrest.FilesLeftType,
			"the table is dropped, but some of its files are left; the server's log says why"}
	}
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	// The words of whoever keeps the catalogs are not passed on, since they may name others.
	if errors.Is(err, ErrNoSuchCatalog) {
		return &problem{http.StatusNotFound, "NoSuchWarehouseException",
			fmt.Sprintf("there is no catalog named %q%s", c.warehouse, c.warehouseAdvice())}
	}
	if errors.Is(err, errs.ErrDisabled) {
		return &problem{http.StatusForbidden, "CatalogDisabledException", fmt.Sprintf("the catalog %q is disabled", c.warehouse)}
	}
	// The caller may be allowed to see neither.
	if errors.Is(err, names.ErrAmbiguous) && c.server.authorizer != nil && c.r.Method == http.MethodGet && c.entry == nil {
		return &problem{http.StatusInternalServerError, "InternalServerError",
			"the catalog has two names that it cannot tell apart; the server's log says which"}
	}
	if errors.Is(err, fileio.ErrOutside) {
		err = fmt.Errorf("%w%s", err, c.locationsAdvice())
	}
	for _, r := range refusals {
		if !errors.Is(err, r.err) {
			continue
		}
		if errors.Is(r.err, errors.ErrUnsupported) && slices.Contains(notAcceptableRoutes, c.route) {
			r.status = http.StatusNotAcceptable
		}
		return &problem{r.status, r.kind, err.Error()}
	}
	damaged := errors.Is(err, table.ErrInvalidMetadata) || errors.Is(err, view.ErrInvalidViewMetadata) || errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, limit.ErrExceeded) && c.r.Method == http.MethodGet:
		return &problem{http.StatusInternalServerError, "LimitExceededException", err.Error()}
	case errors.Is(err, limit.ErrExceeded):
		return &problem{http.StatusBadRequest, "LimitExceededException", err.Error()}
	// A backend that refuses the server's own login must not make a client doubt its token. A missing socket or
	// secret matches fs.ErrNotExist too, and is no damage.
	case errors.Is(err, catalog.ErrUnavailable), errors.Is(err, catalog.ErrClosed), errors.Is(err, catalog.ErrUnauthenticated):
		c.w.Header().Set("Retry-After", "1") // nothing changed, so it may be sent again
		return &problem{http.StatusServiceUnavailable, "ServiceUnavailableException",
			"the catalog behind this server is unavailable; the server's log says why"}
	case damaged && c.r.Method == http.MethodGet:
		return &problem{http.StatusInternalServerError, "InvalidMetadataException", err.Error()}
	case damaged:
		return &problem{http.StatusBadRequest, "InvalidMetadataException", err.Error()}
	}
	return &problem{http.StatusInternalServerError, "InternalServerError", "the server failed; its log says why"}
}

func (c *call) warehouseAdvice() string {
	if c.catalogName() != "" {
		return ""
	}
	return "; set the client's warehouse to the name of a catalog"
}

func (c *call) locationsAdvice() string {
	if c.catalog == nil || len(c.allowed) > 0 {
		return ""
	}
	return "; this catalog has no warehouse folder, " +
		"so none is allowed until the server is given WithCatalogLocations or WithAllowedLocations"
}

// wantsBareError reports where the specification has an error's fields at the top of the body. Clients look
// for them in the usual place, so they are sent in both.
func (c *call) wantsBareError(status int) bool {
	ofView := strings.Contains(string(c.route), "/views")
	return status == http.StatusNotAcceptable || ofView && (status == http.StatusNotFound || status == http.StatusConflict) ||
		c.route == icebergrest.UpdateView && status == http.StatusInternalServerError
}

func (c *call) fail(err error) {
	p := c.explain(err)
	if p.status >= http.StatusInternalServerError && c.r.Context().Err() == nil {
		c.server.log.ErrorContext(c.r.Context(), "a request failed", "route", string(c.route), "request", c.id, "principal", c.caller.Name,
			"error", err)
	}
	if p.status == http.StatusForbidden && errors.Is(err, fileio.ErrOutside) {
		on := c.namespaceAt(c.namespace)
		if c.entry != nil {
			on = c.entryAt(c.entry)
		}
		c.record(Decision{Action: actionPlace, Resource: on, Detail: p.message})
	}
	c.w.Header().Del("ETag")
	if p.status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	body := icebergrest.Problem{Message: p.message, Type: p.kind, Code: p.status}
	if !c.wantsBareError(p.status) {
		_ = sendStatus(c, p.status, icebergrest.ErrorReply{Error: body})
		return
	}
	_ = sendStatus(c, p.status, struct {
		icebergrest.Problem
		icebergrest.ErrorReply
	}{body, icebergrest.ErrorReply{Error: body}})
}
