package catalog

import (
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/core"
)

// Scan is t.Scan, planned from the catalog's manifest cache, or by its server where it offers that.
// It gives the same files. A snapshot that has delete files is planned by iceberg-go, without the cache.
//
// iceberg-go can read, remove and encode the File of a task from the cache, but adds to a table only those of t.Scan.
func Scan(t *table.Table, opts ...table.ScanOption) *table.Scan { return core.Scan(t, opts...) }
