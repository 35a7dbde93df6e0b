// Package paimon reads what an Apache Paimon table says of itself. It reads no row, and writes nothing.
package paimon

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Table is a format.Snapshot of a table, or of one of its branches.
type Table struct {
	format.Source
	Metadata Metadata
	OnBranch bool
}

// Metadata is read from the table's files, or from a server.
type Metadata interface {
	Schema(ctx context.Context) (*Schema, error)
	// Latest returns nil if nothing has been written.
	Latest(ctx context.Context) (*Snapshot, error)
	Tags(ctx context.Context) (map[string]*Snapshot, error)
	Branches(ctx context.Context) ([]string, error)
	// Branch returns nil if there is none.
	Branch(ctx context.Context, name string) (Metadata, error)
	Partitions(ctx context.Context, s *Schema) ([]Partition, error)
}

// At returns the table in a folder.
func At(store *fileio.FileSystem, location string) *Table {
	return &Table{Source: format.Source{Location: location, Files: store}, Metadata: folder{store, location, location}}
}

// Open is the format.Format of Paimon.
func Open(_ context.Context, source format.Source) (format.Snapshot, error) {
	return &Table{Source: source, Metadata: folder{source.Files, source.Location, source.Location}}, nil
}

// DefaultLocation is where Paimon puts a table of a warehouse.
func DefaultLocation(warehouse, database, table string) string {
	return fileio.Join(warehouse, database+DatabaseSuffix, table)
}

// DatabaseSuffix ends the name of a database's folder.
const DatabaseSuffix = ".db"

// Describe reads the table's schema, latest snapshot, tags and branches.
func (t *Table) Describe(ctx context.Context) (*lake.TableInfo, error) {
	s, err := t.Metadata.Schema(ctx)
	if err != nil {
		return nil, err
	}
	d := t.describe(s)
	if !s.hasSnapshots() {
		return d, nil
	}
	latest, err := t.Metadata.Latest(ctx)
	if err != nil {
		return nil, err
	}
	tags, err := t.Metadata.Tags(ctx)
	if err != nil {
		return nil, err
	}
	if d.Paimon.Branches, err = t.Metadata.Branches(ctx); err != nil {
		return nil, err
	}
	slices.Sort(d.Paimon.Branches)
	for name, snapshot := range tags {
		d.Paimon.Tags[name] = snapshot.describe()
	}
	if latest != nil {
		d.Version, d.Paimon.Snapshot = &latest.ID, new(latest.describe())
	}
	return d, nil
}

func (t *Table) describe(s *Schema) *lake.TableInfo {
	d := &lake.TableInfo{Entry: lake.Entry{Format: lake.FormatPaimon}, Location: t.Location, Comment: s.Comment,
		PartitionKeys: s.PartitionKeys, PrimaryKeys: s.PrimaryKeys, Properties: s.impliedOptions(),
		Paimon: &lake.PaimonInfo{Tags: map[string]lake.PaimonSnapshot{}, Publication: t.publication(s)}}
	maps.Copy(d.Properties, hide(s.Options))
	d.Schema, d.RawTypes = s.iceberg()
	return d
}

// hide judges each setting of the REST client that a table publishes through by the name which that client knows.
func hide(options map[string]string) map[string]string {
	shown := config.Hide(options)
	for name, value := range config.Hide(restSettings(options)) {
		shown[restPrefix+name] = value
	}
	return shown
}

// Partitions returns those that hold files in the latest snapshot, and that filter cannot rule out.
func (t *Table) Partitions(ctx context.Context, filter iceberg.BooleanExpression) ([]lake.Partition, error) {
	s, err := t.Metadata.Schema(ctx)
	if err != nil {
		return nil, err
	}
	var found []Partition
	if len(s.PartitionKeys) > 0 {
		if found, err = t.Metadata.Partitions(ctx, s); err != nil {
			return nil, err
		}
	}
	all := make([]lake.Partition, len(found))
	for i, p := range found {
		all[i] = p.describe(t.Location, s)
	}
	return partition.Select(t.describe(s), all, filter)
}
