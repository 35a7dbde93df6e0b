package core

import (
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// unsetConcurrency stands in for iceberg-go's default, which suits only work that does not wait.
const unsetConcurrency = math.MaxInt

// configured applies options to one of iceberg-go's scans, which is all that they can be applied to. It is never run.
func configured(t *table.Table, opts []table.ScanOption) *table.Scan {
	defaults := []table.ScanOption{table.WithScanPlanningMode(table.ScanPlanningAuto), table.WithMaxConcurrency(unsetConcurrency)}
	return t.Scan(slices.Concat(defaults, opts)...)
}

// scanOptions is what iceberg-go's options have set, each under the name of the field that has it there.
type scanOptions struct {
	planningMode      table.ScanPlanningMode
	rowFilter         iceberg.BooleanExpression
	caseSensitive     bool
	snapshotID        *int64
	asOfTimestamp     *int64
	useSnapshotSchema *bool
	options           iceberg.Properties
	limit             int64
	concurrency       int
	arrowBatchSize    int
}

// optionsOf reads private fields, since iceberg-go has no getters for them. Under a release that has changed one, it fails.
func optionsOf(scan *table.Scan) (o scanOptions, _ error) {
	theirs := reflect.ValueOf(scan).Elem()
	for field, ours := range reflect.ValueOf(&o).Elem().Fields() {
		found := theirs.FieldByName(field.Name)
		if !found.IsValid() || found.Type() != field.Type {
			return o, errs.Errorf(errors.ErrUnsupported, "the scan option %s of this release of iceberg-go cannot be read; "+
				"use OpenTable, or the release in lakedial's go.mod", field.Name)
		}
		exposed(ours).Set(exposed(found))
	}
	if o.concurrency == unsetConcurrency {
		o.concurrency = 0
	}
	return o, nil
}

func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
