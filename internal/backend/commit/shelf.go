package commit

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// NewReader returns the backend of a catalog that is only read.
func NewReader(shelf backend.Reader, env backend.Env) *Engine {
	e := New(unchanging{shelf}, env, Config{})
	e.publisher, _ = shelf.(backend.Publisher)
	return e
}

// unchanging is the backend.PointerStore of a shelf.
type unchanging struct{ backend.Reader }

var errUnchanging = backend.Refused(errs.ErrReadOnly)

func (unchanging) CreateNamespace(context.Context, backend.Namespace, iceberg.Properties) error {
	return errUnchanging
}

func (unchanging) UpdateNamespace(context.Context, backend.Namespace, []string, iceberg.Properties) ([]string, error) {
	return nil, errUnchanging
}

func (unchanging) DropNamespace(context.Context, backend.Namespace) error { return errUnchanging }

func (unchanging) NamespaceLocation(context.Context, backend.Namespace) (string, error) {
	return "", errUnchanging
}

func (unchanging) Swap(context.Context, backend.Key, backend.Pointer, backend.Revision) error {
	return errUnchanging
}

func (unchanging) Rename(context.Context, backend.Key, backend.Key, backend.Pointer) error {
	return errUnchanging
}

func (unchanging) Drop(context.Context, backend.Key, backend.Pointer) error { return errUnchanging }
