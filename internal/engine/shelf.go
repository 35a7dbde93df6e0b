package engine

import (
	"context"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
)

// NewReader returns the backend of a catalog that is only read.
func NewReader(shelf driver.Shelf, env driver.Env) *Engine {
	e := New(unchanging{shelf}, env, Config{})
	e.publisher, _ = shelf.(driver.Publisher)
	return e
}

// unchanging is the driver.Store of a shelf.
type unchanging struct{ driver.Shelf }

var errUnchanging = driver.Refused(fault.ErrReadOnly)

func (unchanging) CreateNamespace(context.Context, driver.Namespace, iceberg.Properties) error {
	return errUnchanging
}

func (unchanging) UpdateNamespace(context.Context, driver.Namespace, []string, iceberg.Properties) ([]string, error) {
	return nil, errUnchanging
}

func (unchanging) DropNamespace(context.Context, driver.Namespace) error { return errUnchanging }

func (unchanging) NamespaceLocation(context.Context, driver.Namespace) (string, error) {
	return "", errUnchanging
}

func (unchanging) Swap(context.Context, driver.Key, driver.Pointer, driver.Revision) error {
	return errUnchanging
}

func (unchanging) Rename(context.Context, driver.Key, driver.Key, driver.Pointer) error {
	return errUnchanging
}

func (unchanging) Drop(context.Context, driver.Key, driver.Pointer) error { return errUnchanging }
