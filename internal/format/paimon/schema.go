package paimon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/format/hivetype"
)

// Schema is a schema file, or what a server sends in its place.
type Schema struct {
	// Version is that of the file's format, and nil in the oldest files.
	Version       *int              `json:"version"`
	ID            int               `json:"id"`
	Fields        []Field           `json:"fields"`
	PartitionKeys []string          `json:"partitionKeys"`
	PrimaryKeys   []string          `json:"primaryKeys"`
	Options       map[string]string `json:"options"`
	Comment       string            `json:"comment"`
}

// CurrentVersion is the newest format of a schema file.
const CurrentVersion = 3

// Field is a column, or a field of a row.
type Field struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Description string `json:"description"`
}

// Check refuses a document that is JSON, but no table's schema.
func (s *Schema) Check() error {
	if len(s.Fields) == 0 {
		return errors.New("it has no fields")
	}
	for _, key := range slices.Concat(s.PartitionKeys, s.PrimaryKeys) {
		if s.field(key) == nil {
			return fmt.Errorf("its key %q is not one of its fields", key)
		}
	}
	return cmp.Or(checkIDs(s.Fields, map[int]bool{}), hivetype.CheckNames(icebergFields(s.Fields)...))
}

func checkIDs(fields []Field, seen map[int]bool) error {
	for _, f := range fields {
		if seen[f.ID] {
			return fmt.Errorf("two of its fields have the id %d", f.ID)
		}
		seen[f.ID] = true
		if err := checkIDs(f.Type.innerFields(), seen); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) field(name string) *Field {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

func (s *Schema) iceberg() (_ *iceberg.Schema, rawTypes []string) {
	for _, f := range s.Fields {
		rawTypes = append(rawTypes, f.Type.String())
	}
	return iceberg.NewSchema(s.ID, icebergFields(s.Fields)...), rawTypes
}

// impliedOptions has the defaults of older formats, where they are not today's.
func (s *Schema) impliedOptions() map[string]string {
	switch {
	case s.Version == nil || *s.Version == 1:
		return map[string]string{"bucket": "1", "file.format": "orc"}
	case *s.Version == 2:
		return map[string]string{"file.format": "orc"}
	}
	return map[string]string{}
}

// hasSnapshots is false for the kinds of table that only name other files, such as format-table.
func (s *Schema) hasSnapshots() bool {
	return slices.Contains([]string{"", "table", "materialized-table"}, strings.ToLower(s.Options["type"]))
}

// Snapshot is a snapshot file or a tag's.
type Snapshot struct {
	ID        int64  `json:"id"`
	SchemaID  int    `json:"schemaId"`
	Kind      string `json:"commitKind"`
	Millis    int64  `json:"timeMillis"`
	Records   *int64 `json:"totalRecordCount"`
	BaseList  string `json:"baseManifestList"`
	DeltaList string `json:"deltaManifestList"`
	// Older releases leave the lists' sizes out.
	BaseSize  int `json:"baseManifestListSize"`
	DeltaSize int `json:"deltaManifestListSize"`
}

// Check refuses a document that is JSON, but no snapshot.
func (s *Snapshot) Check() error {
	if s.ID < 1 || s.BaseList == "" || s.DeltaList == "" {
		return errors.New("it lacks its id or a manifest list")
	}
	return nil
}

func (s *Snapshot) describe() lake.PaimonSnapshot {
	d := lake.PaimonSnapshot{ID: s.ID, SchemaID: s.SchemaID, Kind: s.Kind, Time: time.UnixMilli(s.Millis).UTC(), Records: -1}
	if s.Records != nil {
		d.Records = *s.Records
	}
	return d
}
