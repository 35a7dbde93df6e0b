package commit

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// CreateTable implements backend.Backend.
func (e *Engine) CreateTable(ctx context.Context, key backend.Key, def backend.TableDefinition) (*backend.Table, error) {
	if e.managed != nil {
		return e.createManaged(ctx, key, def)
	}
	var c change
	err := retrying(ctx, func() error {
		meta, err := e.stage(ctx, key, def)
		if err != nil {
			return err
		}
		if c, err = e.revise(backend.Commit{Key: key}, backend.Pointer{}, nil, meta); err != nil {
			return err
		}
		return e.apply(ctx, c)
	})
	if err != nil {
		return nil, err
	}
	return e.tableAfter(c), nil
}

// StageTable implements backend.Backend.
func (e *Engine) StageTable(ctx context.Context, key backend.Key, def backend.TableDefinition) (*backend.Table, error) {
	meta, err := e.stage(ctx, key, def)
	if err != nil {
		return nil, err
	}
	return &backend.Table{Metadata: meta, Access: backend.Access{Files: e.files}}, nil
}

func (e *Engine) stage(ctx context.Context, key backend.Key, def backend.TableDefinition) (*metadata.Document, error) {
	location, err := e.locate(ctx, key, def.Location)
	if err == nil {
		err = e.vacant(ctx, key, backend.IcebergTable)
	}
	if err != nil {
		return nil, err
	}
	meta, err := firstMetadata(def, location)
	if err != nil {
		return nil, err
	}
	return meta, cmp.Or(fileio.Permit(ctx, location), e.checkPlacement(key, nil, meta))
}

func firstMetadata(def backend.TableDefinition, location string) (*metadata.Document, error) {
	// Java's defaults. Without the first, iceberg-go would not retry a conflict at all.
	props := iceberg.Properties{table.CommitNumRetriesKey: "4", table.ParquetCompressionKey: "zstd"}
	maps.Copy(props, def.Properties)
	meta, err := table.NewMetadata(def.Schema, def.Spec, def.Order, location, props)
	if err != nil {
		return nil, errs.Tag(iceberg.ErrInvalidArgument, err)
	}
	document, err := metadata.Compose(meta)
	return document, errs.Tag(iceberg.ErrInvalidArgument, err)
}

// RegisterTable implements backend.Backend.
func (e *Engine) RegisterTable(ctx context.Context, key backend.Key, location string, overwrite bool) (*backend.Table, error) {
	defer e.forget(key) // the file may have been mended under its old name
	location, err := e.files.Root(location)
	if err != nil {
		return nil, err
	}
	if _, err := e.store.NamespaceLocation(ctx, key.Namespace); err != nil {
		return nil, err
	}
	meta, err := metadata.ReadTable(ctx, e.files, location)
	if err == nil {
		err = cmp.Or(fileio.Permit(ctx, meta.Location()), fileio.PermitProperties(ctx, meta.Properties()))
	}
	if err != nil {
		return nil, err
	}
	by := mirroring.RegistrationIn(ctx)
	c := change{Move: backend.Move{Key: key, Next: backend.Revision{Location: location, Table: meta, Mirrored: by.Mark.String()}}}
	err = retrying(ctx, func() (err error) {
		if c.Base, err = e.marked(ctx, key); err != nil {
			return err
		}
		if c.Base.Exists() && (!overwrite || c.Base.Format != backend.IcebergTable) {
			return taken(key, c.Base, backend.IcebergTable)
		}
		if err := e.checkOverwrite(ctx, key, c.Base, by); err != nil || !c.moves() && c.Base.Mirrored == c.Next.Mirrored {
			return err
		}
		return e.apply(ctx, c)
	})
	if err != nil {
		return nil, err
	}
	return e.tableAfter(c), nil
}

// locate returns the folder for a new entry, and fails if its namespace cannot take one.
func (e *Engine) locate(ctx context.Context, key backend.Key, requested string) (string, error) {
	parent, err := e.store.NamespaceLocation(ctx, key.Namespace)
	switch {
	case err != nil:
		return "", err
	case requested != "":
		return e.files.Root(requested)
	case e.folders != nil:
		return e.folders.TableLocation(key)
	}
	name := fileio.Segment(key.Name)
	if e.config.UniqueLocations {
		id := uuid.New()
		name += "-" + hex.EncodeToString(id[:])
	}
	return e.files.Root(fileio.Join(parent, name))
}

// checkPlacement refuses a location that is new in next and that the table's files could not be written to.
func (e *Engine) checkPlacement(key backend.Key, previous, next table.Metadata) error {
	moved := previous == nil || previous.Location() != next.Location()
	if moved {
		if err := e.checkWritable(key, next.Location()); err != nil {
			return err
		}
	}
	if e.managed != nil {
		return checkManaged(previous, next)
	}
	if e.folders == nil {
		return nil
	}
	if next.Properties()[table.WriteMetadataPathKey] != "" {
		return errs.Errorf(errors.ErrUnsupported, "this catalog finds a table by its folder, so %s cannot be set", table.WriteMetadataPathKey)
	}
	only, err := e.folders.TableLocation(key)
	if err == nil && moved && strings.TrimRight(next.Location(), "/") != only {
		return errs.Errorf(errors.ErrUnsupported, "this catalog finds a table by its folder, so its location can only be %s", only)
	}
	return err
}

// checkHome refuses to change a table whose folder is a copy. Its metadata reaches the original's files.
func (e *Engine) checkHome(key backend.Key, meta table.Metadata) error {
	if e.folders == nil {
		return nil
	}
	folder, err := e.folders.TableLocation(key)
	if err == nil && !fileio.Same(meta.Location(), folder) {
		return errs.Errorf(errs.ErrReadOnly, "the table in %s says that its files are in %s, as a copied or moved folder does; "+
			"changing it here could delete the original's files", folder, meta.Location())
	}
	return err
}

// checkWritable is needed because iceberg-go builds the paths of data files and manifests as URLs.
func (e *Engine) checkWritable(key backend.Key, location string) error {
	u, err := url.Parse(location)
	if err != nil || location == "" || strings.ContainsAny(location, "?#") {
		return fmt.Errorf("%w: iceberg-go cannot write files under the location %q; choose one without ?, # or a bare %%", iceberg.ErrInvalidArgument, location)
	}
	if escaped := u.String(); !strings.EqualFold(escaped, location) && strings.Count(escaped, "%") > strings.Count(location, "%") {
		e.log.Warn("iceberg-go escapes this table's location, so its data files and manifests go to another folder",
			"table", key.String(), "location", location, "folder", escaped)
	}
	return nil
}
