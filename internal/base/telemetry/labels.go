package telemetry

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"go.opentelemetry.io/otel/attribute"

	"github.com/lakedial/lakedial/internal/base/errs"
)

const (
	catalogKey    attribute.Key = "lakedial.catalog"
	backendKey    attribute.Key = "lakedial.backend"
	operationKey  attribute.Key = "lakedial.operation"
	identifierKey attribute.Key = "lakedial.identifier" // on spans only, since it has no bound
	outcomeKey    attribute.Key = "lakedial.outcome"
	reasonKey     attribute.Key = "lakedial.reason"
	cacheKey      attribute.Key = "lakedial.cache"
	errorKey      attribute.Key = "error.type"
)

// errorTypes is in order of precedence.
var errorTypes = []struct {
	name  string
	kinds []error
}{
	{"commit_state_unknown", []error{errs.ErrCommitStateUnknown}},
	{"commit_failed", []error{table.ErrCommitFailed}},
	{"canceled", []error{context.Canceled}},
	{"deadline_exceeded", []error{context.DeadlineExceeded}},
	{"not_found", []error{ice.ErrNoSuchTable, ice.ErrNoSuchView, ice.ErrNoSuchNamespace, errs.ErrNoSuchPartition}},
	{"already_exists", []error{ice.ErrTableAlreadyExists, ice.ErrViewAlreadyExists, ice.ErrNamespaceAlreadyExists}},
	{"not_empty", []error{ice.ErrNamespaceNotEmpty}},
	{"unauthenticated", []error{errs.ErrUnauthenticated}},
	{"permission_denied", []error{errs.ErrPermissionDenied}},
	{"unavailable", []error{errs.ErrUnavailable}},
	{"read_only", []error{errs.ErrReadOnly}},
	{"closed", []error{errs.ErrClosed}},
	{"unsupported", []error{errors.ErrUnsupported}},
	{"invalid", []error{errs.ErrInvalidConfig, ice.ErrInvalidIdentifier, iceberg.ErrInvalidArgument}},
}

// errorLabels is empty for nil.
func errorLabels(err error) []attribute.KeyValue {
	if err == nil {
		return nil
	}
	return []attribute.KeyValue{errorKey.String(errorType(err))}
}

func errorType(err error) string {
	for _, t := range errorTypes {
		for _, kind := range t.kinds {
			if errors.Is(err, kind) {
				return t.name
			}
		}
	}
	return "_OTHER" // as OpenTelemetry's conventions spell it
}

// outcomeLabel says which of its three ends a change came to.
func outcomeLabel(err error) attribute.KeyValue {
	switch {
	case err == nil:
		return outcomeKey.String("applied")
	case errors.Is(err, errs.ErrCommitStateUnknown):
		return outcomeKey.String("unknown")
	}
	return outcomeKey.String("refused")
}

// Reason is why something is tried again.
type Reason string

// The reasons.
const (
	// Conflict is a rival's change that got in first.
	Conflict Reason = "conflict"
	// Lock is a lock that a rival holds.
	Lock Reason = "lock"
	// Request is one to a catalog that failed or was throttled, and Storage one to a store.
	Request Reason = "request"
	Storage Reason = "storage"
)
