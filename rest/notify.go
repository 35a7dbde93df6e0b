package rest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/restapi"
)

// notifier is the mirrored.Holder of an external catalog in Polaris.
type notifier struct{ *client }

// Notifying implements mirrored.Notifier.
func (c *client) Notifying() mirrored.Holder { return notifier{c} }

// Traits implements mirrored.Holder.
func (notifier) Traits() mirrored.Traits {
	return mirrored.Traits{Takes: driver.IcebergTable, MarksApart: true}
}

func (n notifier) notify(ctx context.Context, key driver.Key, kind string, id uuid.UUID, location string, timestamp int64) error {
	err := post(ctx, n.client, restapi.Notify, target{Key: key}, restapi.Notification{Type: kind,
		Payload: restapi.Notice{Name: key.Name, Timestamp: timestamp, UUID: id.String(), Location: location}})
	if errors.Is(err, iceberg.ErrInvalidArgument) {
		return fmt.Errorf("%w; notifications need an external catalog that allows the table's locations", err)
	}
	return err
}

// Publish sends the metadata's own time, so that Polaris turns a slow mirror's older state away.
func (n notifier) Publish(ctx context.Context, key driver.Key, base mirrored.Entry, next mirrored.State) (driver.Pointer, error) {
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
			switch now, err := n.Look(ctx, key, next.Mark.String()); {
			case err != nil, now.Location == next.Location: // the repeat of one that applied is refused too
				return next.Location, err
			case now.Location != base.Location:
				return "", driver.ErrConflict
			}
		}
		return "", fmt.Errorf("the server has had a notification with a later timestamp than this machine's clock gives: %w", err)
	})
}

// Release implements mirrored.Holder.
func (n notifier) Release(ctx context.Context, key driver.Key, base mirrored.Entry) error {
	return n.unmarked(ctx, key, base, func() error {
		defer n.tables.forget(key)
		id := uuid.Nil
		if len(base.Mark.Tables) > 0 {
			id = base.Mark.Tables[0].UUID
		}
		return n.notify(ctx, key, "DROP", id, base.Location, time.Now().UnixMilli())
	})
}
