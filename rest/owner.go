package rest

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/metadata"
)

// checkOwn refuses a commit to a table that only its real writer may change, which a server would allow.
// It makes a request only for a table that has not been seen.
func (c *client) checkOwn(ctx context.Context, commit driver.Commit) error {
	if commit.From != nil || metadata.Creates(commit.Requirements) {
		return metadata.CheckOwn(commit.From)
	}
	if last := c.tables.recall(commit.Key); last != nil && metadata.CheckOwn(last.Metadata) == nil {
		return nil
	}
	return c.checkCurrent(ctx, commit.Key)
}

func (c *client) checkCurrent(ctx context.Context, key driver.Key) error {
	now, err := c.LoadTable(ctx, key)
	switch {
	case errors.Is(err, table.ErrInvalidMetadata): // the server may still be able to mend or remove it
		return nil
	case err != nil:
		return err
	}
	return metadata.CheckOwn(now.Metadata)
}
