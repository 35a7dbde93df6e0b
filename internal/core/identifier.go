package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// existingKey translates the identifier of an entry that should exist.
func (in *Instance) existingKey(ctx context.Context, id Identifier, format backend.Format) (backend.Key, error) {
	key, err := in.names.Key(ctx, id)
	return key, asMissing(err, backend.ErrMissing(format))
}

// newKey translates the identifier of an entry that is to be made.
func (in *Instance) newKey(ctx context.Context, id Identifier) (backend.Key, error) {
	key, err := in.names.Key(ctx, id)
	return key, asDenied(err)
}

func (in *Instance) existingNamespace(ctx context.Context, id Identifier) (backend.Namespace, error) {
	ns, err := in.names.Namespace(ctx, id)
	return ns, asMissing(err, ice.ErrNoSuchNamespace)
}

// asMissing reports a hidden name as missing. A malformed one matches missing too, as it does in iceberg-go.
func asMissing(err, missing error) error {
	switch {
	case errors.Is(err, names.ErrHidden):
		return fmt.Errorf("%w: %w", missing, err)
	case errors.Is(err, names.ErrMalformed):
		return errs.Tag(missing, err)
	}
	return err
}

func asDenied(err error) error {
	if errors.Is(err, names.ErrHidden) {
		return errs.Tag(errs.ErrPermissionDenied, err)
	}
	return err
}

// unlessHidden is for a question of existence, to which a hidden name answers no.
func unlessHidden(err error) error {
	if errors.Is(err, names.ErrHidden) {
		return nil
	}
	return err
}

func child(parent Identifier, name string) Identifier {
	return slices.Concat(parent, Identifier{name})
}
