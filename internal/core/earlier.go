package core

import (
	"context"

	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// ReadEarlier reads a file of t's metadata log.
func ReadEarlier(ctx context.Context, t *table.Table, location string) (table.Metadata, error) {
	if h := HandleOf(ctx, t); h != nil {
		return metadata.ReadTable(ctx, h.access.Files, location)
	}
	earlier, err := table.NewFromLocation(ctx, t.Identifier(), location, t.FS, nil)
	if err != nil {
		return nil, err
	}
	return earlier.Metadata(), nil
}
