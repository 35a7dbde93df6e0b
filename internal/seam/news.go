package seam

import (
	"sync"

	"github.com/google/uuid"
)

// News says that some catalog of this process may have changed a table. It is not tied to one catalog, since
// a wrapper can replace its own at any time, and a program may write through a second one.
type News struct {
	Identifier []string
	// Table is the UUID of a table that was committed to, and uuid.Nil if the name may have come or gone.
	Table uuid.UUID
}

var listeners sync.Map // of *func(News)

// Listen calls hear on the writer's goroutine, so it must not wait. It must not keep the identifier.
func Listen(hear func(News)) (stop func()) {
	listeners.Store(&hear, nil)
	return func() { listeners.Delete(&hear) }
}

// Tell is called by a catalog after a change.
func Tell(n News) {
	for hear := range listeners.Range {
		(*hear.(*func(News)))(n)
	}
}
