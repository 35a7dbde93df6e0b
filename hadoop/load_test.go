package hadoop_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/hadoop"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/storage"
)

func openStore(t *testing.T, block map[string]string) *storage.Store {
	store, err := storage.Open(t.Context(), block)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestTableLoadsByFolderOrFile(t *testing.T) {
	block := onS3(t, nil)
	c, store := testkit.Open(t, block), openStore(t, block)
	created := testkit.NewTable(t, c, orders)
	byFolder, err := hadoop.LoadTable(t.Context(), store, created.Location()+"/")
	require.NoError(t, err)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, byFolder.Refresh(t.Context()))
	require.Equal(t, []int64{1}, testkit.Rows(t, byFolder))
	require.ErrorIs(t, second(byFolder.Append(t.Context(), testkit.Reader(2), nil)), catalog.ErrReadOnly)

	byFile, err := hadoop.LoadTable(t.Context(), store, created.MetadataLocation())
	require.NoError(t, err)
	require.Empty(t, testkit.Rows(t, byFile))
	require.ErrorIs(t, second(hadoop.LoadTable(t.Context(), store, "s3://lake/absent")), catalog.ErrNoSuchTable)
	require.ErrorIs(t, second(hadoop.LoadTable(t.Context(), nil, created.Location())), iceberg.ErrInvalidArgument)
}

func TestAnotherCatalogsTableIsGuessedOnlyOnRequest(t *testing.T) {
	c, store := testkit.Open(t, testkit.SQLite(t)), openStore(t, nil)
	folder := testkit.NewTable(t, c, orders).Location()
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.ErrorContains(t, second(hadoop.LoadTable(t.Context(), store, folder)), "WithLatestGuessed")
	guessed, err := hadoop.LoadTable(t.Context(), store, folder, hadoop.WithLatestGuessed())
	require.NoError(t, err)
	require.Equal(t, []int64{1}, testkit.Rows(t, guessed))

	require.NoError(t, os.WriteFile(folder+"/metadata/00001-"+strings.Repeat("0", 36)+".metadata.json", nil, 0o600))
	require.ErrorContains(t, second(hadoop.LoadTable(t.Context(), store, folder, hadoop.WithLatestGuessed())), "same number")
}

func ExampleLoadTable() {
	ctx := context.Background()
	store, err := storage.Open(ctx, nil) // or the keys of S3, HDFS, GCS or Azure
	if err != nil {
		log.Fatal(err)
	}
	c, err := catalog.Open(map[string]string{"type": "hadoop", "warehouse": "mem://lake"}, catalog.WithStorage(store))
	if err != nil {
		log.Fatal(err)
	}
	if err := c.CreateNamespace(ctx, catalog.Identifier{"sales"}, nil); err != nil {
		log.Fatal(err)
	}
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	if _, err := c.CreateTable(ctx, catalog.Identifier{"sales", "orders"}, schema); err != nil {
		log.Fatal(err)
	}
	_ = c.Close()

	t, err := hadoop.LoadTable(ctx, store, "mem://lake/sales/orders")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.MetadataLocation())
	_ = store.Close()
	// Output: mem://lake/sales/orders/metadata/v1.metadata.json
}
