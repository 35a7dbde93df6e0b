package catalog

import (
	"slices"

	"github.com/lakedial/lakedial/internal/backend"
)

// DeltaInfo is what a Delta table's log says beyond [TableInfo].
type DeltaInfo struct {
	// ID stays the same for the life of the table.
	ID string
	// These are its protocol: what a client must implement to read or to write its rows.
	MinReaderVersion, MinWriterVersion int
	ReaderFeatures, WriterFeatures     []string
	// SchemaJSON is Delta's own schema, which also has each column's physical name.
	SchemaJSON string
}

// HudiInfo is what a Hudi table's properties and timeline say beyond [TableInfo].
type HudiInfo struct {
	// Type is COPY_ON_WRITE or MERGE_ON_READ.
	Type string
	// TableVersion is the version of its layout. From 8 on, it is Hudi 1.x's.
	TableVersion int
	// Instant is the time at which the latest completed change of its data was requested, as the timeline spells
	// it. Action is that change's: commit, deltacommit or replacecommit. Both are empty if there has been none.
	Instant, Action string
	// OrderingKeys are the columns that decide between two rows with one key.
	OrderingKeys []string
	// BaseFileFormat is in lower case, such as parquet or orc.
	BaseFileFormat string
}

func deltaInfo(d *backend.DeltaInfo) *DeltaInfo {
	if d == nil {
		return nil
	}
	info := DeltaInfo(*d)
	info.ReaderFeatures, info.WriterFeatures = slices.Clone(d.ReaderFeatures), slices.Clone(d.WriterFeatures)
	return &info
}

func hudiInfo(d *backend.HudiInfo) *HudiInfo {
	if d == nil {
		return nil
	}
	info := HudiInfo(*d)
	info.OrderingKeys = slices.Clone(d.OrderingKeys)
	return &info
}
