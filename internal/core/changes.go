package core

import (
	"errors"
	"sync"

	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Change says that some catalog of this process may have changed a table. It is not tied to one catalog, since
// a wrapper can replace its own at any time, and a program may write through a second one.
type Change struct {
	Identifier Identifier
	// Table is the UUID of a table that was committed to, and uuid.Nil if the name may have come or gone.
	Table uuid.UUID
}

var listeners sync.Map // of *func(Change)

// OnChange calls hear on the writer's goroutine, so it must not wait. It must not keep the identifier.
func OnChange(hear func(Change)) (stop func()) {
	listeners.Store(&hear, nil)
	return func() { listeners.Delete(&hear) }
}

// announce tells the listeners of a change that may have applied. state may be nil.
func announce(id Identifier, state *backend.Table, err error) {
	if err != nil && !errors.Is(err, errs.ErrCommitStateUnknown) {
		return
	}
	change := Change{Identifier: id}
	if state != nil {
		for range state.Metadata.PreviousFiles() { // so it is no new table
			change.Table = state.Metadata.TableUUID()
			break
		}
	}
	for hear := range listeners.Range {
		(*hear.(*func(Change)))(change)
	}
}
