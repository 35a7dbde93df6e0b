package matrix_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/testing/conformance/matrix"
)

// A block with one of these keys gets an s3tables driver that lacks a safeguard.
const (
	noStatusCheck = "matrix.no-status-check"
	noCondition   = "matrix.no-condition"
)

func registerMutant() {
	configure, _ := backend.Lookup(backend.Iceberg("s3tables"))
	backend.Register(backend.Iceberg("s3tables"), func(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
		plan, err := configure(b, supplied)
		if open := plan.Open; b.Has(noStatusCheck) || b.Has(noCondition) {
			plan.Open = func(env backend.Env) (backend.Service, error) {
				store, err := open(env)
				managed, _ := store.(backend.ServiceAssigned)
				return mutant{store.(backend.PointerStore), managed, b.Has(noCondition)}, err
			}
		}
		return plan, err
	})
}

type mutant struct {
	backend.PointerStore
	backend.ServiceAssigned
	unconditional bool // else it has no status check
}

func (m mutant) Swap(ctx context.Context, key backend.Key, base backend.Pointer, next backend.Revision) error {
	if m.unconditional {
		if now, err := m.Get(ctx, key); err == nil && now.Exists() && base.Exists() {
			base = now
		}
		return m.PointerStore.Swap(ctx, key, base, next)
	}
	err := m.PointerStore.Swap(ctx, key, base, next)
	if err != nil && !errors.Is(err, errs.ErrConflict) {
		return errs.Refused(err) // so the engine takes no answer for a no
	}
	return err
}

// requireCaught plays rounds until the checker has made each of the complaints.
func requireCaught(t *testing.T, start matrix.Start, complaints ...string) {
	t.Parallel()
	for seed := uint64(1); len(complaints) > 0; seed++ {
		require.Less(t, seed, uint64(100), "the checker never said %q", complaints)
		problems := strings.Join(matrix.Problems(t, start, seed), "\n")
		t.Logf("seed %d: %s", seed, problems)
		complaints = slices.DeleteFunc(complaints, func(complaint string) bool { return strings.Contains(problems, complaint) })
	}
}

func lacking(key string) matrix.Start {
	return func(t *testing.T) matrix.Backend {
		backend := s3tables(t)
		backend.Block[key] = "true"
		return backend
	}
}

func TestCheckerFailsWithoutTheStatusCheck(t *testing.T) {
	requireCaught(t, lacking(noStatusCheck), "was refused, and applied", "not linearizable")
}

func TestCheckerFailsWithoutTheConditionalSwap(t *testing.T) {
	requireCaught(t, lacking(noCondition), "was acknowledged, and is lost", "not linearizable")
}

func tampered(with func(matrix.Editor) matrix.Editor) matrix.Start {
	return func(t *testing.T) matrix.Backend {
		backend := sqlite(t)
		backend.Tamper = with
		return backend
	}
}

type keepsOldRows struct{ matrix.Editor }

func (e keepsOldRows) Upsert(ctx context.Context, rows array.RecordReader, _ ...string) error {
	return e.Append(ctx, rows, nil)
}

func TestCheckerFailsIfAnUpsertKeepsTheOldRow(t *testing.T) {
	requireCaught(t, tampered(func(e matrix.Editor) matrix.Editor { return keepsOldRows{e} }), "has the rows")
}

type deletesTooMuch struct{ matrix.Editor }

func (e deletesTooMuch) Delete(ctx context.Context, _ iceberg.BooleanExpression, props iceberg.Properties) error {
	return e.Editor.Delete(ctx, iceberg.AlwaysTrue{}, props)
}

func TestCheckerFailsIfADeleteTakesOtherRows(t *testing.T) {
	requireCaught(t, tampered(func(e matrix.Editor) matrix.Editor { return deletesTooMuch{e} }), "has the rows")
}

type hidesFailedWrites struct{ matrix.Editor }

func (e hidesFailedWrites) Upsert(ctx context.Context, rows array.RecordReader, key ...string) error {
	return errs.Unless(e.Editor.Upsert(ctx, rows, key...), catalog.ErrPermissionDenied)
}

func TestCheckerFailsIfAFileThatWasNotWrittenGoesUnreported(t *testing.T) {
	requireCaught(t, tampered(func(e matrix.Editor) matrix.Editor { return hidesFailedWrites{e} }), "has the rows")
}
