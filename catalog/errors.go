package catalog

import (
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// These are iceberg-go's own values, so code that was written for its catalogs keeps working.
var (
	// ErrNoSuchTable means that there is no Iceberg table of that name.
	ErrNoSuchTable = ice.ErrNoSuchTable
	// ErrNoSuchView means that there is no Iceberg view of that name.
	ErrNoSuchView = ice.ErrNoSuchView
	// ErrNoSuchNamespace means that the namespace does not exist.
	ErrNoSuchNamespace = ice.ErrNoSuchNamespace
	// ErrTableAlreadyExists means that the name is taken.
	ErrTableAlreadyExists = ice.ErrTableAlreadyExists
	// ErrViewAlreadyExists means that the name is taken.
	ErrViewAlreadyExists = ice.ErrViewAlreadyExists
	// ErrNamespaceAlreadyExists means that the namespace exists.
	ErrNamespaceAlreadyExists = ice.ErrNamespaceAlreadyExists
	// ErrNamespaceNotEmpty means that the namespace still holds something.
	ErrNamespaceNotEmpty = ice.ErrNamespaceNotEmpty
	// ErrInvalidIdentifier means that a name is malformed, ambiguous, or not one that the backend can hold.
	ErrInvalidIdentifier = ice.ErrInvalidIdentifier
	// ErrCommitFailed means that another writer got in first. The change did not apply, and may be worked out again.
	ErrCommitFailed = table.ErrCommitFailed
)

// Match these with errors.Is. What a backend cannot do matches errors.ErrUnsupported, and errors.As reaches
// the error of the backend's own client.
var (
	// ErrCommitStateUnknown means that a change may have applied, or may yet. Nothing was deleted. Look at
	// the catalog before sending it again. It never matches ErrCommitFailed or ErrUnavailable.
	ErrCommitStateUnknown = errs.ErrCommitStateUnknown
	// ErrFilesLeft means that PurgeTable dropped the table, and could not delete all of its files.
	ErrFilesLeft = errs.ErrFilesLeft
	// ErrInvalidConfig means that a property or a statement is missing or malformed, or that an import is missing.
	ErrInvalidConfig = errs.ErrInvalidConfig
	// ErrUnauthenticated means that the backend or the storage did not accept the identity.
	ErrUnauthenticated = errs.ErrUnauthenticated
	// ErrPermissionDenied means that the identity may not do what was asked.
	ErrPermissionDenied = errs.ErrPermissionDenied
	// ErrUnavailable means that the backend or the storage could not be reached, or failed. Nothing changed.
	ErrUnavailable = errs.ErrUnavailable
	// ErrReadOnly means that the catalog or the table takes no changes.
	ErrReadOnly = errs.ErrReadOnly
	// ErrNoSuchPartition means that a Hive table has no partition of that name.
	ErrNoSuchPartition = errs.ErrNoSuchPartition
	// ErrClosed means that Close has been called.
	ErrClosed = errs.ErrClosed
)
