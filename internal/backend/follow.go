package backend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/versionhint"
)

// Follow reads a pointer and then its file. A fast writer's clean-up can remove the file in between, and
// Paimon rewrites its numbered files in place, so a file that is missing or cut short is not believed at once.
func Follow[M any](ctx context.Context, get func() (Pointer, error), read func(Pointer) (M, error)) (p Pointer, meta M, err error) {
	const maxMoves = 100
	var failed Pointer
	for moves, waits := 0, 0; moves < maxMoves; failed = p {
		next, getErr := get()
		if getErr != nil {
			return next, meta, getErr
		}
		p, waits = next, waits+1
		if p != failed {
			moves, waits = moves+1, 0
		} else if metadata.IsUnique(p.Location) || !metadata.AwaitRewrite(ctx, waits) {
			break
		}
		meta, err = read(p)
		rewritten := errors.Is(err, table.ErrInvalidMetadata) && !metadata.IsUnique(p.Location)
		if !rewritten && !errors.Is(err, fs.ErrNotExist) {
			return p, meta, err
		}
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("the table's current metadata file is missing (restore it, or go back to the file before it): %w", err)
	}
	return p, meta, err
}

// PointerTo is the pointer to a numbered metadata file, or the zero Pointer for the zero File.
func PointerTo(file versionhint.File) Pointer {
	if file.Path == "" {
		return Pointer{}
	}
	p := Pointer{Format: IcebergTable, Location: file.Path, Stamp: file.Stamp()}
	if file.Digest != "" { // a size and a time alone can repeat
		p.Digest = p.Stamp
	}
	return p
}
