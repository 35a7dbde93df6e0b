package hadoop

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/paimon"
	"github.com/lakedial/lakedial/internal/props"
)

func init() {
	driver.Register("hadoop paimon", func(b *props.Block, _ driver.Supplied) (driver.Plan, error) {
		warehouse, err := driver.RequireWarehouse(b)
		return driver.Plan{Warehouse: warehouse, OpenShelf: func(env driver.Env) (driver.Shelf, error) {
			return paimon.NewShelf(paimonWarehouse{&store{env: env, files: env.Files}}), nil
		}}, errors.Join(err, b.Bind(paimon.Keys))
	})
}

// paimonWarehouse is Paimon's filesystem catalog: a folder for each database, and in it one for each table.
type paimonWarehouse struct{ *store }

func (paimonWarehouse) Features() driver.Features { return driver.Features{} }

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
	if exists, err := w.files.IsDir(ctx, folder); err != nil {
		return nil, err
	} else if !exists {
		return nil, ice.ErrNoSuchNamespace
	}
	return iceberg.Properties{"location": folder}, nil
}

func (w paimonWarehouse) Tables(ctx context.Context, database string) iter.Seq2[string, error] {
	return driver.Each(func() ([]string, error) {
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
