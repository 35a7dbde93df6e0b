package rest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// notifier is the mirroring.Target of an external catalog in Polaris.
type notifier struct{ *client }

// Notifying implements mirroring.Notifier.
func (c *client) Notifying() mirroring.Target { return notifier{c} }

// Traits implements mirroring.Target.
func (notifier) Traits() mirroring.Traits {
	return mirroring.Traits{Takes: backend.IcebergTable, MarksApart: true}
}

func (n notifier) notify(ctx context.Context, key backend.Key, kind string, id uuid.UUID, location string, timestamp int64) error {
	err := post(ctx, n.client, icebergrest.Notify, target{Key: key}, icebergrest.Notification{Type: kind,
		Payload: icebergrest.Notice{Name: key.Name, Timestamp: timestamp, UUID: id.String(), Location: location}})
	if errors.Is(err, iceberg.ErrInvalidArgument) {
		return fmt.Errorf("%w; notifications need an external catalog that allows the table's locations", err)
	}
	return err
}

// SetPointer sends the metadata's own time, so that Polaris turns a slow mirror's older state away.
func (n notifier) SetPointer(ctx context.Context, key backend.Key, base mirroring.Entry, next mirroring.State) (backend.Pointer, error) {
	kind := "CREATE"
	if base.Exists() {
		kind = "UPDATE"
	}
	return n.marked(ctx, key, base, next, func() (_ string, err error) {
		// The second is for a source that was rolled back, or whose writers' clocks disagree.
		for _, timestamp := range []int64{next.Table.LastUpdatedMillis(), max(time.Now().UnixMilli(), next.Table.LastUpdatedMillis()+1)} {
			if err = n.notify(ctx, key, kind, next.Table.TableUUID(), next.Location, timestamp); !errors.Is(err, table.ErrCommitFailed) {
				return next.Location, err
			}
			switch now, err := n.Entry(ctx, key, next.Mark.String()); {
			case err != nil, now.Location == next.Location: // the repeat of one that applied is refused too
				return next.Location, err
			case now.Location != base.Location:
				return "", errs.ErrConflict
			}
		}
		return "", fmt.Errorf("the server has had a notification with a later timestamp than this machine's clock gives: %w", err)
	})
}

// Unregister implements mirroring.Target.
func (n notifier) Unregister(ctx context.Context, key backend.Key, base mirroring.Entry) error {
	return n.unmarked(ctx, key, base, func() error {
		defer n.tables.forget(key)
		id := uuid.Nil
		if len(base.Mark.Tables) > 0 {
			id = base.Mark.Tables[0].UUID
		}
		return n.notify(ctx, key, "DROP", id, base.Location, time.Now().UnixMilli())
	})
}
