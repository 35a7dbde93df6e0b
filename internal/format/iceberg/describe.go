package iceberg

import (
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
)

// Info describes the version, given the location of the table's metadata. The partition keys and the properties are today's.
func (v *Version) Info(metadataLocation string) *lake.TableInfo {
	meta := v.Metadata
	info := &lake.TableInfo{Entry: lake.Entry{Format: lake.FormatIceberg}, Location: meta.Location(), Schema: v.Schema,
		Comment: meta.Properties()["comment"], Properties: meta.Properties(), MetadataLocation: metadataLocation}
	for _, field := range PartitionFields(meta.PartitionSpec()) {
		info.PartitionKeys = append(info.PartitionKeys, field.Name)
	}
	for _, id := range v.Schema.IdentifierFieldIDs {
		if name, ok := v.Schema.FindColumnName(id); ok {
			info.PrimaryKeys = append(info.PrimaryKeys, name)
		}
	}
	if v.Snapshot != nil {
		info.Version = new(v.Snapshot.SnapshotID)
	}
	return info
}

// PartitionFields leaves out the fields that format v1 keeps in the place of dropped ones.
func PartitionFields(spec iceberg.PartitionSpec) (fields []iceberg.PartitionField) {
	for _, field := range spec.Fields() {
		if _, dropped := field.Transform.(iceberg.VoidTransform); !dropped {
			fields = append(fields, field)
		}
	}
	return fields
}
