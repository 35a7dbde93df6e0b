package backend

import (
	"context"
	"errors"
	"time"

	"github.com/lakedial/lakedial/internal/fileio"
)

// ErrPaimon marks the error of a verb for Iceberg's entries that met a Paimon table.
var ErrPaimon = errors.New("a Paimon table")

// Publisher is implemented by every Store that has Paimon tables, which may publish Iceberg metadata.
type Publisher interface {
	// Published returns the table's newest Iceberg metadata file, and the storage that reaches it. If there is
	// none, its error matches iceberg-go's ErrNoSuchTable and says why.
	Published(ctx context.Context, key Key) (Pointer, *fileio.FileSystem, error)
}

// PaimonInfo is catalog.PaimonInfo.
type PaimonInfo struct {
	Snapshot    *PaimonSnapshot
	Tags        map[string]PaimonSnapshot
	Branches    []string
	Publication *Publication
}

// PaimonSnapshot is catalog.PaimonSnapshot.
type PaimonSnapshot struct {
	ID       int64
	SchemaID int
	Kind     string
	Time     time.Time
	Records  int64
}

// Publication is catalog.Publication.
type Publication struct {
	Storage    string
	Location   string
	Reader     map[string]string
	Identifier []string
	Err        error
}
