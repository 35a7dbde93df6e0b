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

// mirror copies what Athena and the console show from an Iceberg table's metadata into its record, as Java does.
func (m *metastoreClient) mirror(in *types.TableInput, r *backend.Revision) {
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
			if seen[strings.ToLower(name)] = true; len(kind) > maxType {
				kind = "binary"
			}
			columns = append(columns, types.Column{Name: &name, Type: &kind, Comment: text(cmp.Or(line(f.Doc), comments[f.ID])), Parameters: map[string]string{
				fieldID: strconv.Itoa(f.ID), "iceberg.field.optional": strconv.FormatBool(!f.Required), "iceberg.field.current": strconv.FormatBool(i == 0),
			}})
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
