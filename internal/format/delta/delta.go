// Package delta reads what a Delta table's log says about the table. It reads no rows, and writes nothing.
package delta

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/format"
	"github.com/lakedial/lakedial/internal/format/sparktype"
)

// snapshot is a table at the latest version that a listing of its log showed.
type snapshot struct {
	source format.Source
	log    *log
}

// Open is the format.Format of Delta.
func Open(ctx context.Context, source format.Source) (format.Snapshot, error) {
	listed, err := list(ctx, source.Files, source.Location)
	return snapshot{source, listed}, err
}

// Describe reads no more of the log than it takes to find the table's metadata and protocol.
func (t snapshot) Describe(ctx context.Context) (*lake.TableInfo, error) {
	return read(ctx, t, func(s segment) (*lake.TableInfo, error) {
		sum, err := s.checksum(ctx)
		if err != nil {
			return nil, err
		}
		d, _, err := s.describe(ctx, sum)
		return d, err
	})
}

// describe also returns the names under which the log has the values of the partition keys.
func (s segment) describe(ctx context.Context, sum checksum) (_ *lake.TableInfo, storedKeys []string, _ error) {
	h, err := s.header(ctx)
	if err == nil {
		err = sum.checkHeader(h.header)
	}
	if err != nil {
		return nil, nil, err
	}
	m, p := h.Metadata, h.Protocol
	fields, err := sparktype.Parse(m.Schema)
	if err != nil {
		return nil, nil, fmt.Errorf("the schema in %s is damaged: %w", h.source, err)
	}
	d := &lake.TableInfo{
		Entry: lake.Entry{Format: lake.FormatDelta}, Location: s.table, Comment: m.Description, Properties: config.Hide(m.Configuration), Version: new(s.version),
		Delta: &lake.DeltaInfo{ID: m.ID, SchemaJSON: m.Schema, MinReaderVersion: p.Reader, MinWriterVersion: p.Writer,
			ReaderFeatures: p.ReaderFeatures, WriterFeatures: p.WriterFeatures},
	}
	d.Schema, d.RawTypes = sparktype.Schema(fields)
	mode := strings.ToLower(m.Configuration["delta.columnMapping.mode"])
	for _, key := range m.PartitionColumns {
		i := slices.IndexFunc(fields, func(f sparktype.Field) bool { return strings.EqualFold(f.Name, key) })
		if i < 0 {
			return nil, nil, fmt.Errorf("the schema in %s lacks the partition column %q", h.source, key)
		}
		if mode == "name" || mode == "id" {
			key = fields[i].PhysicalName()
		}
		d.PartitionKeys, storedKeys = append(d.PartitionKeys, fields[i].Name), append(storedKeys, key)
	}
	return d, storedKeys, nil
}

// latest holds the newest action of each kind.
type latest struct {
	header
	source string // of the metadata
}

func (s segment) header(ctx context.Context) (h latest, _ error) {
	for a, err := range s.actions(ctx, false) {
		if err != nil {
			return h, err
		}
		if h.Protocol == nil && a.Protocol != nil {
			if err := a.Protocol.check(); err != nil {
				return h, err
			}
			h.Protocol = a.Protocol
		}
		if h.Metadata == nil && a.Metadata != nil {
			h.Metadata, h.source = a.Metadata, a.source
		}
		if h.Protocol != nil && h.Metadata != nil {
			return h, h.Metadata.check()
		}
	}
	return h, errors.New(s.first() + " is damaged: it lacks the table's protocol or its metadata")
}
