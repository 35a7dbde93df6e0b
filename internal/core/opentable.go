package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/telemetry"
	"github.com/lakedial/lakedial/internal/base/travel"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format"
	icebergformat "github.com/lakedial/lakedial/internal/format/iceberg"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
)

// opener opens one version of an entry that has been resolved.
type opener struct {
	backend.Resolved
	id       Identifier
	at       travel.Target
	recorder *telemetry.Recorder
	// asIceberg loads the entry as an Iceberg table: its own metadata, or what it publishes.
	asIceberg func(context.Context) (*icebergformat.Table, error)
}

// OpenTable is that of package catalog.
func (c *Catalog) OpenTable(ctx context.Context, id Identifier, at travel.Target) (lake.Table, error) {
	open := func(ctx context.Context, in *Instance, key backend.Key) (lake.Table, error) {
		r, err := in.resolve(ctx, in.ttl, key)
		if err != nil {
			return nil, err
		}
		asIceberg := func(ctx context.Context) (_ *icebergformat.Table, err error) {
			state := r.Table
			if state == nil {
				if state, err = in.ttl.Table(ctx, in.reads, key); err != nil {
					return nil, err
				}
			}
			return c.handle(in, key, state).planning(id, state.Metadata, state.Location), nil
		}
		return opener{r, id, at, in.recorder, asIceberg}.open(ctx)
	}
	return getEntry(ctx, c, reads("OpenTable", "open table"), id, backend.IcebergTable, open)
}

// Wrapper is a program's own type around a catalog.
type Wrapper interface {
	Provider
	table.CatalogIO
	DescribeTable(ctx context.Context, id Identifier) (*lake.TableInfo, error)
}

// OpenThrough is OpenTable for a wrapper, which may refuse or redirect a load, and so must see it.
func OpenThrough(ctx context.Context, w Wrapper, id Identifier, at travel.Target) (lake.Table, error) {
	loaded, err := w.LoadTable(ctx, id)
	if err != nil && !errors.Is(err, backend.ErrMissing(backend.IcebergTable)) {
		return nil, err
	}
	if err != nil || metadata.IsPublished(loaded.Metadata()) {
		info, describeErr := w.DescribeTable(ctx, id)
		if describeErr == nil && info.Format != lake.FormatIceberg {
			return openBehind(ctx, w, info.Identifier, at)
		}
		if err := cmp.Or(describeErr, err); err != nil {
			return nil, err
		}
	}
	t, err := Planning(ctx, loaded)
	if err != nil {
		return nil, err
	}
	o := opener{id: id, at: at}
	o.Source.Files = t.Files.ReadOnly()
	if h := HandleOf(ctx, loaded); h != nil {
		o.recorder = h.loader.recorder
	}
	return o.openVersion(t, nil)
}

// openBehind is for a table of another format, which the wrapper has no method to load.
func openBehind(ctx context.Context, w Wrapper, id Identifier, at travel.Target) (lake.Table, error) {
	c, err := Of(w)
	if err != nil {
		return nil, err
	}
	return c.OpenTable(ctx, id, at)
}

// OpenLocation is that of package catalog.
func OpenLocation(ctx context.Context, files *fileio.FileSystem, location string, at travel.Target) (lake.Table, error) {
	if files == nil {
		return nil, errs.Errorf(iceberg.ErrInvalidArgument, "the store is nil; storage.Open makes one, also with no properties")
	}
	location, err := files.Root(location)
	if err != nil {
		return nil, err
	}
	o := opener{id: Identifier{path.Base(location)}, at: at}
	o.Source = format.Source{Location: location, Files: files.ReadOnly()}
	if o.Format, err = formatAt(ctx, o.Source); err != nil {
		return nil, err
	}
	o.asIceberg = func(ctx context.Context) (*icebergformat.Table, error) {
		found, err := publishedAt(ctx, o.Resolved)
		if err != nil {
			return nil, err
		}
		state, err := found.Load(ctx)
		if err != nil {
			return nil, err
		}
		return &icebergformat.Table{Metadata: state.Metadata, MetadataLocation: state.Location,
			Source: plan.Source{Files: state.Files}}, nil
	}
	return o.open(ctx)
}

func (o opener) open(ctx context.Context) (lake.Table, error) {
	if o.Format == backend.IcebergTable {
		t, err := o.asIceberg(ctx)
		if err != nil {
			return nil, err
		}
		return o.openVersion(t, nil)
	}
	if backend.PublicFormat(o.Format) == lake.FormatView {
		return nil, backend.ErrOther(backend.IcebergTable, o.Format)
	}
	if read, ok := readers[o.Format]; ok {
		version, err := read(ctx, o.Source, o.at)
		if err != nil {
			return nil, err
		}
		return newLakeTable(version, o.complete(version.Describe()), o.recorder)
	}
	info, err := describeResolved(ctx, o.Resolved)
	if err != nil {
		return nil, err
	}
	refused := newUnreadable(o.complete(info))
	if info.Paimon != nil && info.Paimon.Publication != nil {
		t, why, err := o.openPublished(ctx, info)
		if why == "" {
			return t, err
		}
		refused.why += ", and what it publishes as Iceberg " + why
	}
	if o.at != (travel.Target{}) {
		return nil, errs.Errorf(errors.ErrUnsupported, "choosing a version of a table of the format %s is not supported", info.Format)
	}
	return refused, nil
}

func (o opener) complete(info *lake.TableInfo) *lake.TableInfo {
	info.Identifier = slices.Clone(o.id)
	if info.Location != "" {
		info.FS = o.Source.Files.IO
	}
	return info
}

// openVersion takes the description of the Paimon table that publishes t, if one does.
func (o opener) openVersion(t *icebergformat.Table, publisher *lake.TableInfo) (lake.Table, error) {
	version, err := t.Open(o.at)
	if err != nil {
		return nil, err
	}
	info := o.complete(version.Describe())
	if publisher != nil {
		info.Format, info.Paimon, info.Location = publisher.Format, publisher.Paimon, publisher.Location
	}
	return newLakeTable(version, info, o.recorder)
}

// openPublished reads a Paimon table through its Iceberg metadata, or else says why that does not have the same rows.
func (o opener) openPublished(ctx context.Context, info *lake.TableInfo) (_ lake.Table, why string, _ error) {
	if len(info.PrimaryKeys) > 0 {
		return nil, "leaves out the changes that are not compacted; LoadTable and Scan read that much", nil
	}
	t, err := o.asIceberg(ctx)
	if errors.Is(err, backend.ErrMissing(backend.IcebergTable)) {
		return nil, fmt.Sprintf("cannot be loaded: %v", err), nil
	}
	if err != nil {
		return nil, "", err
	}
	published := t.Metadata.CurrentSnapshot()
	if o.at.Version == nil && info.Version != nil && (published == nil || published.SnapshotID < *info.Version) {
		return nil, fmt.Sprintf("has not reached the snapshot %d", *info.Version), nil
	}
	opened, err := o.openVersion(t, info)
	return opened, "", err
}
