package backend

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/base/telemetry"
)

// CommitStatus is what one look at the catalog says about a change whose reply was lost.
type CommitStatus int

// The statuses.
const (
	// Pending means that nothing has happened yet. The request may still be on its way.
	Pending CommitStatus = iota
	Applied
	// NotApplied means proven not applied, and unable to apply later.
	NotApplied
	// Undecidable means that the evidence is gone, so waiting would not help.
	Undecidable
)

// CheckCommitStatus looks until there is a verdict, under its own deadline: the caller's may be what cut the reply off.
// It returns nil, ErrConflict or an unknown outcome. cause is the error that left the outcome open.
func CheckCommitStatus(ctx context.Context, timeout time.Duration, cause error, look func(context.Context) (CommitStatus, error)) error {
	return telemetry.StatusCheck(ctx, func(ctx context.Context) error { return settle(ctx, timeout, cause, look) })
}

func settle(ctx context.Context, timeout time.Duration, cause error, look func(context.Context) (CommitStatus, error)) error {
	if err := ctx.Err(); err != nil {
		cause = errs.Tag(err, cause)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	finding := "the catalog did not answer"
	for n := 1; ; n++ {
		switch verdict, err := look(ctx); {
		case err != nil && ctx.Err() == nil:
			finding = "the check failed: " + err.Error()
		case err != nil:
		case verdict == Applied:
			return nil
		case verdict == NotApplied:
			return errs.ErrConflict
		case verdict == Undecidable:
			return errs.Unknown(fmt.Errorf("%w; the entry has changed since, in a way that hides what happened", cause))
		default:
			finding = "the change had not shown, but still may"
		}
		if retry.Sleep(ctx, retry.Poll.Delay(n)) != nil {
			return errs.Unknown(fmt.Errorf("%w; after %v, %s", cause, timeout, finding))
		}
	}
}

// StatusTimeoutKey is a catalog property, and a table property that takes precedence as it does in Java.
const StatusTimeoutKey = "commit.status-check.total-timeout-ms"

// StatusTimeout returns the table's own limit for CheckCommitStatus, or fallback. meta may be nil.
func StatusTimeout(meta table.Metadata, fallback time.Duration) time.Duration {
	if meta != nil {
		if ms := meta.Properties().GetInt64(StatusTimeoutKey, 0); ms > 0 {
			return time.Duration(min(ms, 24*time.Hour.Milliseconds())) * time.Millisecond
		}
	}
	return fallback
}
