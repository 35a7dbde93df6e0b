package backend

import "context"

// ServiceAssigned is a Store whose service gives each table its location, and does all of the clean-up there.
// An entry is made before its first metadata file, and until then it is no table: Get returns a Pointer that
// has only a Stamp, which Swap and Drop accept as their base. Drop deletes the table's files too.
type ServiceAssigned interface {
	// Reserve returns the entry of that name, and makes it first if there is none. It may give ErrConflict.
	Reserve(ctx context.Context, key Key) (Reservation, error)
}

// Reservation is what Reserve found or made.
type Reservation struct {
	Base Pointer
	// Location is the only place where the table's files can be.
	Location string
	// Made means that this call made the entry, so that nobody has set it up for a table of their own.
	Made bool
}
