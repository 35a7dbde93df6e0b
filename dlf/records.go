package dlf

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/internal/backend/metastore"
)

// An update replaces a whole record, so each type keeps the members that it does not know in Rest, and sends them back.

type table struct {
	TableName, DatabaseName string
	TableType               string
	Owner                   string   `json:",omitempty"`
	CreateTime              int32    `json:",omitzero"`
	LastAccessTime          int32    `json:",omitzero"`
	Retention               int32    `json:",omitzero"`
	Sd                      *storage `json:",omitzero"`
	PartitionKeys           []column
	Parameters              map[string]string
	ViewOriginalText        string `json:",omitempty"`
	ViewExpandedText        string `json:",omitempty"`
	// Cascade would make an update rewrite the table's partitions.
	Cascade bool

	// These are the service's own, and an input has no place for them.
	TableID      jsontext.Value `json:"TableId,omitzero"`
	TableVersion jsontext.Value `json:",omitzero"`
	UpdateTime   jsontext.Value `json:",omitzero"`

	Rest jsontext.Value `json:",embed"`
}

type storage struct {
	Cols                                []column
	Location, InputFormat, OutputFormat string
	NumBuckets                          int32
	SerDeInfo                           *serDe `json:",omitzero"`
	BucketCols                          []string
	SortCols                            []sortColumn
	Parameters                          map[string]string
	Rest                                jsontext.Value `json:",embed"`
}

type serDe struct {
	SerializationLib string
	Parameters       map[string]string
	Rest             jsontext.Value `json:",embed"`
}

type column struct {
	Name, Type string
	Comment    string         `json:",omitempty"`
	Rest       jsontext.Value `json:",embed"`
}

type sortColumn struct {
	Col  string
	Rest jsontext.Value `json:",embed"`
}

type partition struct {
	DatabaseName, TableName string
	Values                  []string
	Sd                      *storage `json:",omitzero"`
	Parameters              map[string]string
}

// partitionGroup is partitions with the columns, and the start of the location, that they share.
type partitionGroup struct {
	SharedSDPartitions      []partition
	SharedStorageDescriptor struct {
		Cols     []column
		Location string
	}
}

type database struct {
	Name        string
	Description string
	LocationURI string `json:"LocationUri,omitempty"`
	OwnerName   string `json:",omitempty"`
	OwnerType   string `json:",omitempty"`
	Parameters  map[string]string

	// These are the service's own, and an input has no place for them.
	CreatedBy  jsontext.Value `json:",omitzero"`
	UpdateTime jsontext.Value `json:",omitzero"`

	Rest jsontext.Value `json:",embed"`
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func (t table) record() *metastore.Table {
	if t.Parameters == nil {
		t.Parameters = map[string]string{}
	}
	return &metastore.Table{Name: t.TableName, Database: t.DatabaseName, Type: t.TableType, Owner: t.Owner, Parameters: t.Parameters,
		Created: t.CreateTime, Accessed: t.LastAccessTime, Retention: t.Retention, Storage: t.Sd.record(),
		PartitionKeys: each(t.PartitionKeys, column.record),
		OriginalText:  t.ViewOriginalText, ExpandedText: t.ViewExpandedText, Rest: t.Rest}
}

func tableOf(t *metastore.Table) *table {
	return &table{TableName: t.Name, DatabaseName: t.Database, TableType: t.Type, Owner: t.Owner, Parameters: t.Parameters,
		CreateTime: t.Created, LastAccessTime: t.Accessed, Retention: t.Retention, Sd: storageOf(t.Storage),
		PartitionKeys: each(t.PartitionKeys, columnOf), ViewOriginalText: t.OriginalText, ViewExpandedText: t.ExpandedText, Rest: t.Rest}
}

// inherit keeps what DLF holds about each column, which a commit makes anew from the schema.
func (t *table) inherit(before *metastore.Table) *table {
	if t.Sd == nil || before.Storage == nil {
		return t
	}
	rest := map[string][]byte{}
	for _, c := range before.Storage.Columns {
		rest[strings.ToLower(c.Name)] = c.Rest
	}
	for i, c := range t.Sd.Cols {
		t.Sd.Cols[i].Rest = rest[strings.ToLower(c.Name)]
	}
	return t
}

func (s *storage) record() *metastore.Storage {
	if s == nil {
		return nil
	}
	r := &metastore.Storage{Columns: each(s.Cols, column.record), Location: s.Location,
		InputFormat: s.InputFormat, OutputFormat: s.OutputFormat,
		Buckets: s.NumBuckets, BucketColumns: s.BucketCols, Parameters: s.Parameters, Rest: s.Rest,
		SortColumns: each(s.SortCols, func(c sortColumn) metastore.SortColumn { return metastore.SortColumn{Name: c.Col, Rest: c.Rest} })}
	if d := s.SerDeInfo; d != nil {
		r.SerDe = &metastore.SerDe{Library: d.SerializationLib, Parameters: d.Parameters, Rest: d.Rest}
	}
	return r
}

func storageOf(r *metastore.Storage) *storage {
	if r == nil {
		return nil
	}
	s := &storage{Cols: each(r.Columns, columnOf), Location: r.Location, InputFormat: r.InputFormat, OutputFormat: r.OutputFormat,
		NumBuckets: r.Buckets, BucketCols: r.BucketColumns, Parameters: r.Parameters, Rest: r.Rest,
		SortCols: each(r.SortColumns, func(c metastore.SortColumn) sortColumn { return sortColumn{c.Name, c.Rest} })}
	if d := r.SerDe; d != nil {
		s.SerDeInfo = &serDe{d.Library, d.Parameters, d.Rest}
	}
	return s
}

func (c column) record() metastore.Column {
	return metastore.Column{Name: c.Name, Type: c.Type, Comment: c.Comment, Rest: c.Rest}
}

func columnOf(c metastore.Column) column { return column{c.Name, c.Type, c.Comment, c.Rest} }

func (p partition) record() *metastore.Partition {
	return &metastore.Partition{Database: p.DatabaseName, Table: p.TableName, Values: p.Values,
		Storage: p.Sd.record(), Parameters: p.Parameters}
}

func partitionOf(p *metastore.Partition) partition {
	return partition{p.Database, p.Table, p.Values, storageOf(p.Storage), p.Parameters}
}

// whole returns the group's partitions, each with what they share.
func (g partitionGroup) whole() []partition {
	return each(g.SharedSDPartitions, func(p partition) partition {
		if p.Sd == nil {
			p.Sd = &storage{}
		}
		p.Sd.Cols, p.Sd.Location = g.SharedStorageDescriptor.Cols, g.SharedStorageDescriptor.Location+p.Sd.Location
		return p
	})
}

func (d database) record() *metastore.Database {
	r := &metastore.Database{Name: d.Name, Comment: d.Description, Location: d.LocationURI,
		Parameters: d.Parameters, Owner: d.OwnerName, Rest: d.Rest}
	if i := slices.Index(metastore.OwnerTypes, strings.ToUpper(d.OwnerType)); i >= 0 {
		r.OwnerType = new(int32(i + 1)) //nolint:gosec // at most 3
	}
	return r
}

func databaseOf(r *metastore.Database) *database {
	d := &database{Name: r.Name, Description: r.Comment, LocationURI: r.Location, Parameters: r.Parameters,
		OwnerName: r.Owner, Rest: r.Rest}
	if r.OwnerType != nil {
		d.OwnerType = metastore.OwnerTypes[*r.OwnerType-1]
	}
	return d
}
