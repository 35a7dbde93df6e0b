package glue

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/metastore"
)

func (e *entry) record() *metastore.Table {
	t := &metastore.Table{Name: e.name, Database: e.database, Owner: aws.ToString(e.Owner), Type: aws.ToString(e.TableType),
		Storage: storageRecord(e.StorageDescriptor), PartitionKeys: columnRecords(e.PartitionKeys), Parameters: e.input().Parameters,
		OriginalText: aws.ToString(e.ViewOriginalText), ExpandedText: aws.ToString(e.ViewExpandedText)}
	if e.location() != "" && !t.IsView() { // Glue moves no folder, whatever type a writer gave
		t.Type = metastore.ExternalTable
	}
	return t
}

func storageRecord(sd *types.StorageDescriptor) *metastore.Storage {
	if sd == nil {
		return nil
	}
	s := &metastore.Storage{Columns: columnRecords(sd.Columns), Location: aws.ToString(sd.Location), Parameters: sd.Parameters,
		InputFormat: aws.ToString(sd.InputFormat), OutputFormat: aws.ToString(sd.OutputFormat),
		Buckets: sd.NumberOfBuckets, BucketColumns: sd.BucketColumns}
	if sd.SerdeInfo != nil {
		s.SerDe = &metastore.SerDe{Library: aws.ToString(sd.SerdeInfo.SerializationLibrary), Parameters: sd.SerdeInfo.Parameters}
	}
	for _, order := range sd.SortColumns {
		s.SortColumns = append(s.SortColumns, metastore.SortColumn{Name: aws.ToString(order.Column)})
	}
	return s
}

func columnRecords(columns []types.Column) (records []metastore.Column) {
	for _, c := range columns {
		records = append(records,
			metastore.Column{Name: aws.ToString(c.Name), Type: aws.ToString(c.Type), Comment: aws.ToString(c.Comment)})
	}
	return records
}

// hiveInput is a new external table.
func hiveInput(t *metastore.Table) *types.TableInput {
	s := t.Storage
	return &types.TableInput{TableType: &t.Type, Parameters: t.Parameters, PartitionKeys: hiveColumns(t.PartitionKeys),
		StorageDescriptor: &types.StorageDescriptor{Columns: hiveColumns(s.Columns), Location: &s.Location,
			InputFormat: &s.InputFormat, OutputFormat: &s.OutputFormat, NumberOfBuckets: s.Buckets,
			SerdeInfo: &types.SerDeInfo{SerializationLibrary: &s.SerDe.Library, Parameters: s.SerDe.Parameters}}}
}

func hiveColumns(records []metastore.Column) []types.Column {
	columns := make([]types.Column, len(records))
	for i, c := range records {
		columns[i] = types.Column{Name: folded(c.Name), Type: &c.Type, Comment: text(line(c.Comment))}
	}
	return columns
}

// The values of glue.mirror-columns.
const (
	allColumns     = "all"
	currentColumns = "current"
	noColumns      = "none"
)

// The service's limits. Its documentation counts them in bytes.
const (
	maxLine        = 255
	maxDescription = 2048
	maxType        = 131072
)

const fieldID = "iceberg.field.id"

var (
	notInLine        = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x{fffe}\x{ffff}]`)
	notInDescription = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]`)
)

// clip cuts no character in two.
func clip(s string, limit int) string { return strings.ToValidUTF8(s[:min(len(s), limit)], "") }

// line makes text fit a name or a comment. The copy is only informative, and must not fail a commit.
func line(s string) string { return clip(notInLine.ReplaceAllString(s, " "), maxLine) }

// copyMetadata copies what Athena and the console show from an Iceberg table's metadata into its record, as Java does.
func (m *metastoreClient) copyMetadata(in *types.TableInput, r *backend.Revision) {
	properties := r.Table.Properties()
	if comment := properties["comment"]; comment != "" || r.Replaces["comment"] != "" {
		in.Description = text(clip(notInDescription.ReplaceAllString(comment, " "), maxDescription))
	}
	sd := *cmp.Or(in.StorageDescriptor, &types.StorageDescriptor{})
	sd.Location, sd.AdditionalLocations = new(r.Table.Location()), nil
	for _, key := range []string{table.WriteDataPathKey, table.WriteMetadataPathKey} {
		if path := properties[key]; path != "" && !slices.Contains(sd.AdditionalLocations, path) {
			sd.AdditionalLocations = append(sd.AdditionalLocations, path)
		}
	}
	schemas := []*iceberg.Schema{r.Table.CurrentSchema()}
	which := strings.ToLower(properties[columnsKey.Name])
	if !slices.Contains([]string{allColumns, currentColumns, noColumns}, which) {
		which = m.columns
	}
	switch which {
	case noColumns:
		schemas = nil
	case allColumns:
		schemas = append(schemas, r.Table.Schemas()...)
	}
	sd.Columns = columnsOf(schemas, theirComments(sd.Columns, r.Table.Schemas()))
	in.StorageDescriptor = &sd
}

// columnsOf has the first schema's columns, and then those of the others whose names are not yet taken.
func columnsOf(schemas []*iceberg.Schema, comments map[int]string) []types.Column {
	columns, seen := []types.Column{}, map[string]bool{}
	for i, schema := range schemas {
		for _, f := range schema.Fields() {
			name, kind := line(f.Name), metastore.HiveType(f.Type, false)
			if name == "" || seen[strings.ToLower(name)] {
				continue
			}
			seen[strings.ToLower(name)] = true
			if len(kind) > maxType {
				kind = "binary"
			}
			parameters := map[string]string{fieldID: strconv.Itoa(f.ID),
				"iceberg.field.optional": strconv.FormatBool(!f.Required), "iceberg.field.current": strconv.FormatBool(i == 0)}
			comment := text(cmp.Or(line(f.Doc), comments[f.ID]))
			columns = append(columns, types.Column{Name: &name, Type: &kind, Comment: comment, Parameters: parameters})
		}
	}
	return columns
}

// theirComments returns, by field id, the comments that someone wrote in Glue. One that is a copy of a field's
// doc is not among them, so it goes when that doc is removed.
func theirComments(columns []types.Column, schemas []*iceberg.Schema) map[int]string {
	comments := map[int]string{}
	for _, c := range columns {
		comment := aws.ToString(c.Comment)
		if comment == "" {
			continue
		}
		id, err := strconv.Atoi(c.Parameters[fieldID])
		copied := false
		for _, schema := range schemas {
			f, found := schema.FindFieldByID(id)
			if err != nil {
				f, found = schema.FindFieldByNameCaseInsensitive(aws.ToString(c.Name))
			}
			if found {
				id, copied = f.ID, copied || f.Doc == comment || line(f.Doc) == comment
			}
		}
		if !copied {
			comments[id] = comment
		}
	}
	return comments
}
