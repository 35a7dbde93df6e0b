package rest

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/fileio"
)

// isFreshFrom is the best evidence that there is of a creation, since the server chooses the table's UUID.
func isFreshFrom(meta table.Metadata, def backend.TableDefinition, asked time.Time) bool {
	const clockSkew = time.Minute
	version := iceberg.Properties{table.PropertyFormatVersion: strconv.Itoa(meta.Version())}
	held := iceberg.Properties{}
	maps.Copy(held, meta.Properties())
	maps.Copy(held, version)
	if len(meta.Snapshots()) > 0 || len(slices.Collect(meta.PreviousFiles())) > 0 || meta.LastUpdatedMillis() <= asked.Add(-clockSkew).UnixMilli() ||
		!holdsAll(held, def.Properties) || !isAt(meta.Location(), def.Location) {
		return false
	}
	// Servers number the fields in their own ways, so both sides are numbered afresh.
	spec := meta.PartitionSpec()
	got, gotErr := table.NewMetadata(meta.CurrentSchema(), &spec, meta.SortOrder(), meta.Location(), version)
	want, wantErr := table.NewMetadata(def.Schema, def.Spec, def.Order, meta.Location(), version)
	return gotErr == nil && wantErr == nil && sameJSON(got.CurrentSchema(), want.CurrentSchema()) &&
		got.PartitionSpec().Equals(want.PartitionSpec()) && got.SortOrder().Equals(want.SortOrder())
}

// isFreshViewFrom needs no clock: a version has the time at which its author made it.
func isFreshViewFrom(meta view.Metadata, def backend.ViewDefinition) bool {
	got, want := meta.CurrentVersion(), def.Version
	gotSchema, gotErr := iceberg.AssignFreshSchemaIDs(meta.CurrentSchema(), nil)
	wantSchema, wantErr := iceberg.AssignFreshSchemaIDs(def.Schema, nil)
	return len(meta.Versions()) == 1 && got.TimestampMS == want.TimestampMS && slices.Equal(got.Representations, want.Representations) &&
		got.DefaultCatalog == want.DefaultCatalog && slices.Equal(got.DefaultNamespace, want.DefaultNamespace) &&
		holdsAll(meta.Properties(), def.Properties) && isAt(meta.Location(), def.Location) &&
		gotErr == nil && wantErr == nil && sameJSON(gotSchema, wantSchema)
}

func isAt(location, requested string) bool {
	return requested == "" || fileio.Same(location, requested)
}
