package metadata

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/retry"
)

// Follow reads a pointer and then its file. A fast writer's clean-up can remove the file in between, and
// Paimon rewrites its numbered files in place, so a file that is missing or cut short is not believed at once.
func Follow[M any](ctx context.Context, point func() (backend.Pointer, error), read func(backend.Pointer) (M, error)) (p backend.Pointer, meta M, err error) {
	const maxMoves = 100
	var failed backend.Pointer
	for moves, waits := 0, 0; moves < maxMoves; failed = p {
		next, pointErr := point()
		if p = next; pointErr != nil {
			return p, meta, pointErr
		}
		if p != failed {
			moves, waits = moves+1, 0
		} else if waits++; IsUnique(p.Location) || !AwaitRewrite(ctx, waits) {
			break
		}
		meta, err = read(p)
		if rewritten := errors.Is(err, table.ErrInvalidMetadata) && !IsUnique(p.Location); !rewritten && !errors.Is(err, fs.ErrNotExist) {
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

// AwaitRewrite pauses before look n+1 at a numbered file that may be in the middle of being replaced.
// It returns false once about a third of a second has been spent, or ctx has ended.
func AwaitRewrite(ctx context.Context, n int) bool {
	return n <= 7 && retry.Sleep(ctx, retry.Delay(n, 4*time.Millisecond, time.Second)) == nil
}
