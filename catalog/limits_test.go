package catalog_test

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/fakes/dlftest"
	"github.com/lakedial/lakedial/internal/testing/fakes/gluetest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

const fileSize, replySize, jsonDepth = "limit.file-size", "limit.reply-size", "limit.json-depth"

// requireLimit checks that err names a key, and cannot be taken for anything that invites a retry or a clean-up.
func requireLimit(t *testing.T, err error, key string) {
	t.Helper()
	require.ErrorContains(t, err, "raise "+key)
	for _, other := range []error{catalog.ErrNoSuchTable, catalog.ErrNoSuchNamespace, fs.ErrNotExist, catalog.ErrCommitFailed,
		catalog.ErrUnavailable, table.ErrInvalidMetadata} {
		require.NotErrorIs(t, err, other)
	}
}

// capped fails a call that allocates more than 128 MB in all, or has not returned after a minute.
func capped(t *testing.T, call func(context.Context) error) (err error) {
	t.Helper()
	allocated := testkit.Allocated(func() {
		done := make(chan error, 1)
		go func() { done <- call(t.Context()) }()
		select {
		case err = <-done:
		case <-time.After(time.Minute):
			require.FailNow(t, "there was no refusal in a minute")
		}
	})
	t.Logf("allocated %d MB", allocated>>20)
	require.Less(t, allocated, uint64(128<<20))
	return err
}

func gzipBomb(t *testing.T) []byte {
	member, err := metadata.Pack(bytes.Repeat([]byte(" "), 1<<20), true)
	require.NoError(t, err)
	return bytes.Repeat(member, 4<<10)
}

func zstdBomb(t *testing.T) []byte {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return bytes.Repeat(encoder.EncodeAll(bytes.Repeat([]byte(" "), 1<<20), nil), 4<<10)
}

// deepType would have its megabyte of padding read again at each of its levels.
var deepType = testkit.Nested(9000, `{"type":"list","element-id":2,"element-required":false,"element":`,
	strings.Repeat(" ", 1<<20)+`"long"`, "}")

func TestBombsAndDeepMetadataAreRefusedWithinMemoryAndTime(t *testing.T) {
	block := testkit.SQLite(t)
	created := testkit.NewTable(t, testkit.Open(t, block), orders)
	sound, err := os.ReadFile(created.MetadataLocation())
	require.NoError(t, err)
	for name, damage := range map[string]struct {
		content []byte
		key     string
	}{
		"4 GB of gzip":    {gzipBomb(t), fileSize},
		"4 GB of zstd":    {zstdBomb(t), fileSize},
		"a deep schema":   {bytes.Replace(sound, []byte(`"long"`), []byte(deepType), 1), jsonDepth},
		"endless nesting": {bytes.Repeat([]byte("["), 4<<20), jsonDepth},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, os.WriteFile(created.MetadataLocation(), damage.content, 0o600))
			c := testkit.Open(t, block)
			requireLimit(t, capped(t, func(ctx context.Context) error { return second(c.LoadTable(ctx, orders)) }), damage.key)
			if damage.key == jsonDepth {
				requireLimit(t, c.PurgeTable(t.Context(), orders), damage.key)
				require.FileExists(t, created.MetadataLocation())
			}
		})
	}
}

func TestManifestBombStopsScansAndPurges(t *testing.T) {
	for _, which := range []string{"list", "manifest"} {
		t.Run(which, func(t *testing.T) {
			block := testkit.With(testkit.SQLite(t), fileSize, "64MB")
			c := testkit.Open(t, block)
			testkit.NewTable(t, c, orders)
			require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
			loaded := testkit.Load(t, c, orders)
			manifests, err := loaded.CurrentSnapshot().Manifests(testkit.FS(t, loaded))
			require.NoError(t, err)
			location := map[string]string{"list": loaded.CurrentSnapshot().ManifestList, "manifest": manifests[0].FilePath()}[which]
			require.NoError(t, os.WriteFile(location, testkit.AvroBomb(t, 4<<10), 0o600))
			before := testkit.Files(t, loaded)

			requireLimit(t, capped(t, func(ctx context.Context) error { return second(catalog.Scan(loaded).PlanFiles(ctx)) }), fileSize)
			requireLimit(t, capped(t, func(ctx context.Context) error { return c.PurgeTable(ctx, orders) }), fileSize)
			require.Equal(t, before, testkit.Files(t, testkit.Load(t, c, orders)))
		})
	}
}

func setProperty(ctx context.Context, c catalog.Catalog, name string, length int) error {
	return second(catalog.Transact(ctx, c, orders, func(_ context.Context, tx *catalog.Tx) error {
		return tx.SetProperties(iceberg.Properties{name: strings.Repeat("x", length)})
	}))
}

func nestedSchema(levels int) *iceberg.Schema {
	var kind iceberg.Type = iceberg.PrimitiveTypes.Int64
	for id := range levels {
		kind = &iceberg.StructType{FieldList: []iceberg.NestedField{{ID: 10 + id, Name: "f", Type: kind}}}
	}
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "deep", Type: kind})
}

func TestCommitNeverWritesWhatItsCatalogWouldRefuse(t *testing.T) {
	for name, backend := range map[string]struct {
		block map[string]string
		key   string
	}{
		"jdbc":   {testkit.SQLite(t), fileSize},
		"hadoop": {testkit.Hadoop(t), fileSize},
		"rest":   {testkit.Listen(t, testkit.Server(t, testkit.Open(t, testkit.SQLite(t)))), replySize},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, tight := t.Context(), testkit.With(backend.block, backend.key, "64KB", jsonDepth, "32")
			c := testkit.Open(t, tight)
			testkit.NewTable(t, c, orders, "write.metadata.compression-codec", "gzip")
			require.NoError(t, setProperty(ctx, c, "a", 40<<10))
			deep := catalog.Identifier{"sales", "deep"}
			for key, refusals := range map[string][]error{
				backend.key: {setProperty(ctx, c, "b", 40<<10)},
				jsonDepth: {
					second(c.CreateTable(ctx, deep, nestedSchema(10))),
					second(catalog.Transact(ctx, c, orders, func(_ context.Context, tx *catalog.Tx) error {
						return tx.UpdateSchema(true, false).AddColumn([]string{"deep"}, nestedSchema(10).Field(0).Type, "", false,
							nil).Commit()
					})),
				},
			} {
				for _, err := range refusals {
					requireLimit(t, err, key)
					require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
				}
			}
			if c.Supports(catalog.FeatureViews) {
				version, err := view.NewVersionFromSQL(1, 0, strings.Repeat("x", 70<<10), sales)
				require.NoError(t, err)
				requireLimit(t, second(c.CreateView(ctx, deep, version, testkit.Schema())), backend.key)
			}
			testkit.RequireTidy(t, testkit.Load(t, testkit.Open(t, tight), orders))

			roomy := testkit.Open(t, backend.block)
			require.NoError(t, setProperty(ctx, roomy, "b", 40<<10))
			require.NoError(t, second(roomy.CreateTable(ctx, deep, nestedSchema(100))))
			c = testkit.Open(t, tight)
			requireLimit(t, second(c.LoadTable(ctx, orders)), backend.key)
			requireLimit(t, second(c.LoadTable(ctx, deep)), jsonDepth)
		})
	}
}

func TestEveryHTTPCatalogRefusesAReplyThatUnpacksTooFar(t *testing.T) {
	var requests atomic.Int32
	bomb := gzipBomb(t)
	web := testkit.NewWeb(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bomb)
	})
	uri := "http://" + testkit.DeadAddress()
	for name, block := range map[string]map[string]string{
		"rest":   {"type": "rest", "uri": uri},
		"tokens": {"type": "rest", "uri": uri, "credential": "id:dummy-secret"},
		"paimon": {"type": "paimon", "paimon.catalog.type": "rest", "uri": uri, "warehouse": "w"},
		"unity":  {"type": "unity", "uri": uri, "warehouse": "w"},
		"dlf":    dlftest.New(t, dlftest.Advisory).Block(t),
		"glue":   gluetest.InMemory(t, "").Block(),
		"s3tables": {"type": "iceberg", "iceberg.catalog.type": "s3tables",
			"warehouse":         "arn:aws:s3tables:us-east-1:111122223333:bucket/lake",
			"s3tables.endpoint": uri, "s3.access_key": "dummy-access", "s3.secret_key": "dummy-secret"},
	} {
		t.Run(name, func(t *testing.T) {
			requests.Store(0)
			c := testkit.Open(t, testkit.With(block, replySize, "1MB", "test_connection", "false"), catalog.WithHTTPClient(web.Client()))
			requireLimit(t, capped(t, func(ctx context.Context) error { return second(c.ListNamespaces(ctx, nil)) }), replySize)
			require.EqualValues(t, 1, requests.Load(), "it is not asked for again")
		})
	}
}

func TestCommitWhoseReplyIsTooLargeIsNotCalledFailed(t *testing.T) {
	var padded atomic.Bool
	backend := testkit.Open(t, testkit.SQLite(t))
	block := testkit.Listen(t, testkit.Behind(testkit.Server(t, backend), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		padded.CompareAndSwap(false, r.Method == http.MethodPost)
		next.ServeHTTP(w, r)
		if padded.Load() {
			_, _ = w.Write(bytes.Repeat([]byte(" "), 100<<10))
		}
	}))
	testkit.NewTable(t, backend, orders)
	err := testkit.Append(t.Context(),
		testkit.Open(t, testkit.With(block, replySize, "64KB", "commit.status-check.total-timeout-ms", "200")), orders, 1)
	requireLimit(t, err, replySize)
	require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, backend, orders)))
}

func TestServerRefusesADeepRequest(t *testing.T) {
	c := testkit.Open(t, testkit.Hadoop(t))
	require.NoError(t, c.CreateNamespace(t.Context(), sales, nil))
	reply := httptest.NewRecorder()
	body := `{"name":"t","schema":{"type":"struct","fields":[{"id":1,"name":"f","required":false,"type":` + deepType + `}]}}`
	require.NoError(t, capped(t, func(ctx context.Context) error {
		testkit.Server(t, c).ServeHTTP(reply,
			httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/namespaces/sales/tables", strings.NewReader(body)))
		return nil
	}))
	require.Equal(t, http.StatusBadRequest, reply.Code)
	require.Contains(t, reply.Body.String(), "512 levels")

	strict := testkit.Open(t, testkit.Listen(t, testkit.Server(t, c, server.WithMaxRequestDepth(20))))
	require.ErrorContains(t, second(strict.CreateTable(t.Context(), orders, nestedSchema(6))), "WithMaxRequestDepth")
	require.NoError(t, second(strict.CreateTable(t.Context(), orders, nestedSchema(5))))
}

func TestLargeFileIsRefusedAsMetadataAndReadAsData(t *testing.T) {
	for root, block := range map[string]map[string]string{t.TempDir(): nil, "mem://lake": nil, "s3://lake": testkit.S3(t, nil)} {
		store, name := testkit.Storage(t, testkit.With(block, fileSize, "64KB")), root+"/file"
		require.NoError(t, store.WriteFile(t.Context(), name, make([]byte, 64<<10)))
		require.NoError(t, second(store.ReadFile(t.Context(), name)))
		require.NoError(t, store.WriteFile(t.Context(), name, make([]byte, 64<<10+1)))
		requireLimit(t, second(store.ReadOnly().ReadFile(t.Context(), name)), fileSize)
		require.NoError(t, second(store.FS(t.Context()).ReadFile(name)))
	}
}
