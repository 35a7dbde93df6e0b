package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/handmade"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// partitionings have, between them, each transform of each type that allows it.
var partitionings = map[string]string{
	"identity": "ok, n, big, r2, d2, price, wide, s, note, bytes, key, day, clock, at, zoned",
	"binary":   "bucket(bytes, 5), truncate(bytes, 1)",
	"bucket": "bucket(n, 5), bucket(big, 5), bucket(price, 5), bucket(wide, 5), bucket(note, 5), bucket(key, 5), " +
		"bucket(day, 5), bucket(clock, 5), bucket(at, 5), bucket(zoned, 5)",
	"year": "truncate(n, 2), truncate(big, 7), truncate(price, 3), truncate(wide, 3), truncate(note, 1), " +
		"year(day), year(at), year(zoned)",
	"month": "month(day), month(at), month(zoned), void(s)",
	"day":   "day(day), day(at), day(zoned)",
	"hour":  "hour(at), hour(zoned)",
}

func sales(name string) catalog.Identifier { return catalog.Identifier{"sales", name} }

// checkWhatWeWrote has us copy the rows of a table of Trino's into others, which Trino and PyIceberg must then read as they read the first.
func (s *trino) checkWhatWeWrote(t *testing.T) {
	// Trino 434 reads an identity partition of infinity or -0 as 0, so the floats that are partitioned by have neither.
	// PyIceberg 0.11.1 reads a manifest's double as a float, so they also fit in one.
	random, columns := rand.New(rand.NewPCG(2, 1)), append(trinoColumns(),
		sqlColumn{"r2", "real", words("0 | 2.5 | -0.25"), words("nan()")}, sqlColumn{"d2", "double", words("0.125 | -2.5"), words("nan()")})
	names := []string{"id"}
	for _, c := range columns {
		names = append(names, c.name)
	}
	s.run(t, "CREATE TABLE original (%s) AS %s", strings.Join(names, ", "), rowsFor(random, columns, 0, 30))
	filters := filtersFor(random, slices.Concat(columns, placeFields), 0)

	t.Run("paged", func(t *testing.T) {
		s.copyOriginal(t, "copy_paged", "sorted_by = ARRAY['n DESC NULLS LAST', 's']", iceberg.Properties{
			"write.parquet.row-group-limit": "4", "write.parquet.page-row-limit": "2", "write.target-file-size-bytes": "8000",
			"write.parquet.bloom-filter-enabled.column.s": "true", "write.parquet.bloom-filter-enabled.column.big": "true",
		})
		s.requireOriginalsAnswers(t, "copy_paged", sampleOf(random, filters, 75))
	})
	copies := []string{"copy_paged"}
	for _, kind := range slices.Sorted(maps.Keys(partitionings)) {
		copies = append(copies, "copy_by_"+kind)
		t.Run(kind, func(t *testing.T) { s.checkPartitioning(t, kind, random, filters) })
	}
	t.Run("PyIceberg", func(t *testing.T) {
		require.Contains(t, python(t, "read_copies.py", slices.Concat([]string{s.uri, "original"}, copies)...), "agree")
	})
	t.Run("PositionDeletes", func(t *testing.T) {
		const where = "id IN (3, 4, 20) OR s = ''"
		s.deleteByPosition(t, "copy_by_month", where)
		require.Equal(t, spellRows(s.run(t, "SELECT * FROM original WHERE (%s) IS DISTINCT FROM true", where)),
			spellRows(s.run(t, "SELECT * FROM copy_by_month")))
		s.requirePyIcebergsIDs(t, "copy_by_month")
	})
	t.Run("Version3", s.checkOurVersion3)
}

// checkPartitioning also has Trino partition the same rows, since a wrong value need not show under a filter.
func (s *trino) checkPartitioning(t *testing.T, kind string, random *rand.Rand, filters []string) {
	fields, ours, theirs := partitionings[kind], "copy_by_"+kind, "theirs_by_"+kind
	with := "partitioning = ARRAY['" + regexp.MustCompile(`, ([a-z])`).ReplaceAllString(fields, "', '$1") + "']"
	s.copyOriginal(t, ours, with, nil)
	named := regexp.MustCompile(`\w+`).FindAllString(fields, -1)
	relevant := slices.DeleteFunc(slices.Clone(filters), func(f string) bool { return !slices.Contains(named, strings.Fields(f)[0]) })
	s.requireOriginalsAnswers(t, ours, sampleOf(random, relevant, len(named)))
	if kind == "binary" { // Trino 434 reads these partitions, and cannot write them. PyIceberg checks their values.
		return
	}
	s.run(t, "CREATE TABLE %s WITH (%s) AS SELECT * FROM original", theirs, with)
	require.ElementsMatch(t, s.partitionsOf(t, theirs), s.partitionsOf(t, ours))
}

func sampleOf(random *rand.Rand, filters []string, n int) []string {
	random.Shuffle(len(filters), func(i, j int) { filters[i], filters[j] = filters[j], filters[i] })
	return filters[:n]
}

func (s *trino) change(t *testing.T, name string, fn func(context.Context, *catalog.Tx) error) {
	t.Helper()
	require.NoError(t, second(catalog.Transact(t.Context(), s.catalog, sales(name), fn)))
}

func (s *trino) copyOriginal(t *testing.T, name, with string, props iceberg.Properties) {
	s.run(t, "CREATE TABLE %s WITH (%s) AS SELECT * FROM original WITH NO DATA", name, with)
	s.change(t, name, func(ctx context.Context, tx *catalog.Tx) error {
		rows, err := s.open(t, "original").Scan(ctx, lake.Query{})
		require.NoError(t, err)
		defer rows.Release()
		require.NoError(t, tx.SetProperties(props))
		return tx.Append(ctx, rows, nil)
	})
	require.Equal(t, spellRows(s.run(t, "SELECT * FROM original")), spellRows(s.run(t, "SELECT * FROM %s", name)), name)
}

// requireOriginalsAnswers has Trino prune our files by each filter, and compares that with the filter's value on each row of its own.
func (s *trino) requireOriginalsAnswers(t *testing.T, name string, filters []string) {
	for some := range slices.Chunk(filters, 25) {
		var selects []string
		for i, where := range some {
			selects = append(selects, fmt.Sprintf("SELECT %d, id FROM %s WHERE %s", i, name, where))
		}
		want, got := map[string][]string{}, map[string][]string{}
		for _, row := range s.run(t, "SELECT id, %s FROM original ORDER BY 1", strings.Join(some, ", ")) {
			for i, where := range some {
				if row[i+1] == true {
					want[where] = append(want[where], fmt.Sprint(row[0]))
				}
			}
		}
		for _, row := range s.run(t, "%s ORDER BY 2", strings.Join(selects, " UNION ALL ")) {
			i, err := row[0].(json.Number).Int64()
			require.NoError(t, err)
			got[some[i]] = append(got[some[i]], fmt.Sprint(row[1]))
		}
		require.Equal(t, want, got, name)
	}
}

func (s *trino) partitionsOf(t *testing.T, name string) (files []string) {
	tasks, err := catalog.Scan(testkit.Load(t, s.catalog, sales(name))).PlanFiles(t.Context())
	require.NoError(t, err)
	for _, task := range tasks {
		files = append(files, fmt.Sprintf("%d rows in %#v", task.File.Count(), task.File.Partition()))
	}
	return files
}

func (s *trino) deleteByPosition(t *testing.T, name, where string) {
	filter, err := lake.ParseFilter(where)
	require.NoError(t, err)
	s.change(t, name, func(ctx context.Context, tx *catalog.Tx) error {
		require.NoError(t, tx.SetProperties(iceberg.Properties{table.WriteDeleteModeKey: table.WriteModeMergeOnRead}))
		return tx.Delete(ctx, filter, nil)
	})
	require.Positive(t, testkit.Load(t, s.catalog, sales(name)).CurrentSnapshot().Summary.Properties.GetInt("added-position-deletes", 0))
}

func (s *trino) requirePyIcebergsIDs(t *testing.T, name string) {
	ours := spellRows(scanRows(t, s.open(t, name), lake.Query{Columns: []string{"id"}}))
	require.Equal(t, strings.Join(ours, "\n")+"\n", python(t, "read_copies.py", s.uri, name))
}

// checkOurVersion3 is for what Trino 434 has not: fixed, nanoseconds and deletion vectors.
func (s *trino) checkOurVersion3(t *testing.T) {
	p := iceberg.PrimitiveTypes
	fields := []iceberg.NestedField{
		handmade.Required(1, "id", p.Int64), handmade.Optional(2, "ship-mode", iceberg.FixedTypeOf(2)),
		handmade.Optional(3, "at", p.TimestampNs), handmade.Optional(4, "zoned", p.TimestampTzNs),
	}
	var rows []handmade.Row
	for id := range int64(24) {
		rows = append(rows, handmade.Row{1: id, 2: []any{"\x00\xff", "\x80a", nil}[id%3], 3: id%2 - 1, 4: id%4*86400e9 - 1001})
	}
	spec := iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "ship-mode", Transform: iceberg.IdentityTransform{}},
		iceberg.PartitionField{SourceIDs: []int{3}, FieldID: 1001, Name: "at_hour", Transform: iceberg.HourTransform{}},
		iceberg.PartitionField{SourceIDs: []int{4}, FieldID: 1002, Name: "2nd_leg", Transform: iceberg.BucketTransform{NumBuckets: 3}})
	require.NoError(t, second(s.catalog.CreateTable(t.Context(), sales("third"), iceberg.NewSchema(0, fields...),
		catalog.WithPartitionSpec(&spec), catalog.WithProperties(iceberg.Properties{"format-version": "3"}))))
	s.change(t, "third", func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Append(ctx, handmade.Reader(fields, rows), nil)
	})
	require.Contains(t, python(t, "read_copies.py", s.uri, "third", "third"), "agree")
	s.deleteByPosition(t, "third", "id IN (0, 1, 14)")
	require.Len(t, scanRows(t, s.open(t, "third"), lake.Query{Columns: []string{"id"}}), 21)
	s.requirePyIcebergsIDs(t, "third")
}
