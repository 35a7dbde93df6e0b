package hadoop

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/paimoncatalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

func init() { backend.Register(backend.Kind{Family: "paimon", Backend: "filesystem"}, configurePaimon) }

func configurePaimon(b *config.Properties, _ backend.Options) (backend.Opener, error) {
	warehouse, err := backend.RequireWarehouse(b)
	return backend.Opener{Warehouse: warehouse, InFiles: true, Open: func(env backend.Env) (backend.Service, error) {
		return paimoncatalog.New(paimonWarehouse{&store{env: env, files: env.Files}}), nil
	}}, errors.Join(err, b.Bind(paimoncatalog.Keys))
}

// paimonWarehouse is Paimon's filesystem catalog: a folder for each database, and in it one for each table.
type paimonWarehouse struct{ *store }

func (paimonWarehouse) Features() backend.Features { return backend.Features{} }

func (w paimonWarehouse) Databases(ctx context.Context) (names []string, _ error) {
	folders, err := w.subfolders(ctx, w.env.Warehouse)
	for _, folder := range folders {
		if name, ok := strings.CutSuffix(folder, paimon.DatabaseSuffix); ok && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

func (w paimonWarehouse) Database(ctx context.Context, name string) (iceberg.Properties, error) {
	folder, err := w.folder([]string{name + paimon.DatabaseSuffix})
	if err != nil {
		return nil, err
	}
	if exists, err := w.files.IsDir(ctx, folder); err != nil || !exists {
		return nil, cmp.Or(err, ice.ErrNoSuchNamespace)
	}
	return iceberg.Properties{"location": folder}, nil
}

func (w paimonWarehouse) Tables(ctx context.Context, database string) iter.Seq2[string, error] {
	return backend.Each(func() ([]string, error) {
		db, err := w.Database(ctx, database)
		if err != nil {
			return nil, err
		}
		return w.subfoldersThat(ctx, db["location"], func(ctx context.Context, folder string) (bool, error) {
			return paimon.Holds(ctx, w.files, folder)
		})
	})
}

func (w paimonWarehouse) Table(ctx context.Context, database, name string) (*paimon.Table, error) {
	folder, err := w.folder([]string{database + paimon.DatabaseSuffix, name})
	if err != nil {
		return nil, err
	}
	if exists, err := paimon.Holds(ctx, w.files, folder); !exists {
		return nil, err
	}
	return paimon.At(w.files, folder), nil
}
