package metastore

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedial/lakedial/internal/backend"
)

// Describe implements backend.Foreign.
func (s *Store) Describe(ctx context.Context, key backend.Key) (*backend.Description, error) {
	t, err := s.record(ctx, key)
	if err != nil || t == nil || t.Format() == backend.IcebergTable || t.Format() == backend.IcebergView {
		return nil, err
	}
	if format, ok := lakeFormats[t.Format()]; ok {
		return s.describeLake(ctx, t, format)
	}
	columns := t.storage().Columns
	if t.hasAvroSchema() {
		if columns, err = s.metastore.SerDeColumns(ctx, t); err != nil {
			return nil, err
		}
	}
	return t.describe(columns), nil
}

// hasAvroSchema reports whether the record's own columns may be stale.
func (t *Table) hasAvroSchema() bool {
	return slices.ContainsFunc([]string{"avro.schema.url", "avro.schema.literal"}, func(key string) bool {
		return t.Parameters[key] != "" || t.storage().serDe().Parameters[key] != ""
	})
}

func (t *Table) describe(columns []Column) *backend.Description {
	d := &backend.Description{Format: t.Format(), Location: t.location(), Comment: t.Parameters["comment"], Properties: t.Parameters,
		ViewText: cmp.Or(t.ExpandedText, t.OriginalText), Hive: t.hiveInfo()}
	if t.hasSparkPlaceholder() {
		columns = t.sparkColumns()
	}
	if text, viewColumns, ok := parseTrinoView(t.OriginalText); ok {
		d.ViewText, columns = text, viewColumns
	}
	d.Schema, d.RawTypes = schemaOf(slices.Concat(columns, t.PartitionKeys))
	for _, key := range t.PartitionKeys {
		d.PartitionKeys = append(d.PartitionKeys, key.Name)
	}
	return d
}

func (t *Table) hiveInfo() *backend.HiveInfo {
	info := &backend.HiveInfo{Owner: t.Owner, Storage: t.describeStorage(t.storage()), Buckets: t.buckets(),
		External: t.isExternal(), Transactional: t.has("transactional", "true"), SparkSchema: t.sparkSchema()}
	info.Rows, info.Files, info.Bytes = statistics(t.Parameters)
	return info
}

// describeStorage is for the table's storage, or a partition's. Beside a placeholder column, the classes are placeholders too.
func (t *Table) describeStorage(s *Storage) backend.StorageFormat {
	d := s.describe()
	if t.hasSparkPlaceholder() {
		d.FileFormat = strings.ToLower(t.Parameters["spark.sql.sources.provider"])
	}
	return d
}

// location prefers the path that Spark keeps for a table whose own location is a placeholder.
func (t *Table) location() string {
	location, path := t.storage().Location, t.storage().serDe().Parameters["path"]
	if own := t.Parameters["paimon_location"]; own != "" && t.isPaimon() { // for a storage that the metastore cannot reach
		return own
	}
	if path != "" && (location == "" || strings.HasSuffix(location, "__PLACEHOLDER__") || t.Format() == backend.Delta) {
		return path
	}
	return location
}

func (t *Table) buckets() backend.Buckets {
	if count, _ := strconv.Atoi(t.Parameters[sparkSchema+".numBuckets"]); count > 0 {
		return backend.Buckets{Count: count, Columns: t.numbered(sparkSchema + ".bucketCol"), SortColumns: t.numbered(sparkSchema + ".sortCol")}
	}
	storage := t.storage()
	if storage.Buckets < 1 {
		return backend.Buckets{}
	}
	buckets := backend.Buckets{Count: int(storage.Buckets), Columns: storage.BucketColumns}
	for _, column := range storage.SortColumns {
		buckets.SortColumns = append(buckets.SortColumns, column.Name)
	}
	return buckets
}

// statistics gives -1 for each that is not known.
func statistics(parameters map[string]string) (rows, files, bytes int64) {
	count := func(key string) int64 {
		for _, prefix := range []string{"spark.sql.statistics.", ""} {
			if n, err := strconv.ParseInt(parameters[prefix+key], 10, 64); err == nil && n >= 0 {
				return n
			}
		}
		return -1
	}
	return count("numRows"), count("numFiles"), count("totalSize")
}

var trinoView = regexp.MustCompile(`^/\* Presto (?:Materialized )?View: (\S+) \*/$`)

// parseTrinoView reads the query and the columns, which Trino packs into the text. Their types are in its own spelling.
func parseTrinoView(text string) (query string, columns []Column, ok bool) {
	var view struct {
		OriginalSQL string
		Columns     []struct{ Name, Type string }
	}
	match := trinoView.FindStringSubmatch(text)
	if match == nil {
		return "", nil, false
	}
	packed, err := base64.StdEncoding.DecodeString(match[1])
	if err != nil || json.Unmarshal(packed, &view) != nil {
		return "", nil, false
	}
	for _, c := range view.Columns {
		columns = append(columns, Column{Name: c.Name, Type: c.Type})
	}
	return view.OriginalSQL, columns, true
}
