package plan

import (
	"context"

	"github.com/lakedial/lakedial/internal/fileio"
)

// Server is a catalog's server that plans the scans of one table.
type Server interface {
	// Required says that scans must be planned there. If not, the server only offers it.
	Required() bool
	// Plan takes a request that has a snapshot. Its tasks have no sequence numbers, and no statistics.
	// An error matches errs.ErrPermissionDenied or errors.ErrUnsupported if the server will not plan it.
	Plan(ctx context.Context, r Request) (Result, error)
	// Files asks for the credentials of a plan, given its id, and returns storage that uses them.
	Files(ctx context.Context, planID string) (*fileio.FileSystem, error)
}
