package commit

import (
	"cmp"
	"context"
	"errors"
	"iter"

	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Loader implements backend.ReadBackend: it follows a store's pointers to their metadata.
type Loader struct {
	backend.Reader
	Config
}

// NewLoader returns the backend of a catalog that is only read.
func NewLoader(reader backend.Reader, config Config) *Loader { return &Loader{reader, config} }

// List implements backend.ReadBackend.
func (l *Loader) List(ctx context.Context, ns backend.Namespace, format backend.Format) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		for entry, err := range l.Reader.List(ctx, ns) {
			if err == nil && format == backend.IcebergTable && entry.MayPublish {
				entry.Format, err = l.listedAs(ctx, backend.Key{Namespace: ns, Name: entry.Name}, entry.Format)
			}
			if err != nil {
				yield(entry, err)
				return
			}
			if (format == backend.AnyFormat || entry.Format == format) && !yield(entry, nil) {
				return
			}
		}
	}
}

// listedAs gives IcebergTable for a table of another format that LoadTable would find. A damaged one does not fail the listing.
func (l *Loader) listedAs(ctx context.Context, key backend.Key, own backend.Format) (backend.Format, error) {
	p, err := l.CurrentPointer(ctx, key)
	switch {
	case ctx.Err() != nil, errors.Is(err, errs.ErrUnavailable):
		return own, err
	case err != nil:
		l.Logger.WarnContext(ctx, "a table that cannot be read is left out of the Iceberg tables", "table", key.String(), "error", err)
	case p.Format == backend.IcebergTable:
		return p.Format, nil
	}
	return own, nil
}

// CurrentPointer returns an entry's pointer, or the pointer to the Iceberg metadata that it publishes. It reads no metadata.
func (l *Loader) CurrentPointer(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	r, err := l.Reader.Resolve(ctx, key)
	if err != nil {
		return backend.Pointer{}, err
	}
	p, _, err := l.tableFile(ctx, r)
	if errors.Is(err, ice.ErrNoSuchTable) {
		return r.Pointer, nil
	}
	return p, err
}

// Exists implements backend.ReadBackend. It answers for a damaged table too.
func (l *Loader) Exists(ctx context.Context, key backend.Key, format backend.Format) (bool, error) {
	if format == backend.IcebergTable {
		p, err := l.CurrentPointer(ctx, key)
		return err == nil && p.Format == format, err
	}
	r, err := l.Reader.Resolve(ctx, key)
	return err == nil && r.Format == format, err
}

// tableFile returns the metadata file that shows an entry as an Iceberg table, and the storage that reaches the table.
func (l *Loader) tableFile(ctx context.Context, r backend.Resolved) (backend.Pointer, *fileio.FileSystem, error) {
	if r.Format == backend.IcebergTable {
		return r.Pointer, l.Files, nil
	}
	if !r.Exists() {
		return r.Pointer, nil, ice.ErrNoSuchTable
	}
	r.Source.Files = cmp.Or(r.Source.Files, l.Files).ReadOnly()
	p, err := l.Publication(ctx, r)
	return p, r.Source.Files, err
}

// Resolve implements backend.ReadBackend.
func (l *Loader) Resolve(ctx context.Context, key backend.Key) (backend.Resolved, error) {
	r, err := l.Reader.Resolve(ctx, key)
	switch {
	case err != nil:
	case r.Format == backend.IcebergTable:
		r.Table, err = l.loadTable(ctx, key, r)
	case r.Format == backend.IcebergView && l.Features().Views:
		r.View, err = l.LoadView(ctx, key)
	}
	return r, err
}

// LoadTable implements backend.ReadBackend.
func (l *Loader) LoadTable(ctx context.Context, key backend.Key) (*backend.Table, error) {
	r, err := l.Reader.Resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	return l.loadTable(ctx, key, r)
}

// loadTable starts from r, and asks the store again only if r's file has gone.
func (l *Loader) loadTable(ctx context.Context, key backend.Key, r backend.Resolved) (*backend.Table, error) {
	var files *fileio.FileSystem
	p, meta, err := backend.Follow(ctx, func() (p backend.Pointer, err error) {
		if files != nil {
			if r, err = l.Reader.Resolve(ctx, key); err != nil {
				return p, err
			}
		}
		p, files, err = l.tableFile(ctx, r)
		return p, err
	}, func(p backend.Pointer) (*metadata.Document, error) {
		return l.Parsed.tables.read(ctx, l, files, key, p)
	})
	if err != nil {
		return nil, err
	}
	return &backend.Table{Metadata: meta, Location: p.Location, Access: backend.Access{Files: files}}, nil
}

// LoadView implements backend.ReadBackend.
func (l *Loader) LoadView(ctx context.Context, key backend.Key) (*backend.View, error) {
	p, meta, err := l.followView(ctx, key, func() (backend.Pointer, error) {
		r, err := l.Reader.Resolve(ctx, key)
		switch {
		case err != nil || r.Format == backend.IcebergView:
			return r.Pointer, err
		case r.Exists():
			return r.Pointer, backend.ErrOther(backend.IcebergView, r.Format)
		}
		return r.Pointer, ice.ErrNoSuchView
	})
	if err != nil {
		return nil, err
	}
	return &backend.View{Metadata: meta, Location: p.Location}, nil
}

type getPointer = func() (backend.Pointer, error)

func (l *Loader) followView(ctx context.Context, key backend.Key, get getPointer) (backend.Pointer, view.Metadata, error) {
	return backend.Follow(ctx, get, func(p backend.Pointer) (view.Metadata, error) { return l.ReadView(ctx, key, p) })
}
