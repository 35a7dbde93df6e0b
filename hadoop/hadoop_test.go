package hadoop_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var orders = catalog.Identifier{"sales", "orders"}

func second[T any](_ T, err error) error { return err }

func TestHintIsOnlyWhereTheSearchStarts(t *testing.T) {
	c := testkit.Open(t, testkit.Hadoop(t))
	dir := testkit.NewTable(t, c, orders).Location() + "/metadata/"
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 2))
	hint, err := os.ReadFile(dir + "version-hint.text")
	require.NoError(t, err)
	require.Equal(t, "3", string(hint))

	for _, text := range []string{"1", "2\n", "\ufeff3\r\n", "99", "", "-1", "junk", "v2.metadata.json", dir + "v1.metadata.json",
		"00007-absent", strings.Repeat("9", 30)} {
		require.NoError(t, os.WriteFile(dir+"version-hint.text", []byte(text), 0o600))
		require.Equal(t, dir+"v3.metadata.json", testkit.Load(t, c, orders).MetadataLocation(), "%q", text)
	}
	require.NoError(t, os.Remove(dir+"version-hint.text"))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 3))
	require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func TestAVersionUnderAnotherCodecIsNotWrittenOver(t *testing.T) {
	c := testkit.Open(t, testkit.Hadoop(t))
	stale := testkit.NewTable(t, c, orders)
	dir := stale.Location() + "/metadata/"
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, os.Rename(dir+"v2.metadata.json", dir+"v2.metadata.json.gz"))
	require.NoError(t, second(stale.Append(t.Context(), testkit.Reader(2), nil)))
	require.NoFileExists(t, dir+"v2.metadata.json")
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, c, orders)))
}

func TestFoldersInUseAreNotTakenOver(t *testing.T) {
	theirs := testkit.SQLite(t)
	foreign := testkit.NewTable(t, testkit.Open(t, theirs), orders)
	c, ctx := testkit.Open(t, testkit.With(testkit.Hadoop(t), "warehouse", theirs["warehouse"])), t.Context()
	require.ErrorContains(t, second(c.CreateTable(ctx, orders, testkit.Schema())), "another catalog")
	require.Empty(t, testkit.All(t, c.ListTables(ctx, orders[:1])))

	stem := strings.TrimSuffix(filepath.Base(foreign.MetadataLocation()), ".metadata.json")
	require.NoError(t, os.WriteFile(foreign.Location()+"/metadata/version-hint.text", []byte(stem), 0o600))
	require.Equal(t, foreign.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
	require.ErrorIs(t, testkit.Append(ctx, c, orders, 1), catalog.ErrReadOnly)
	require.ErrorIs(t, c.PurgeTable(ctx, orders), catalog.ErrReadOnly)
	testkit.RequireTidy(t, foreign)

	testkit.NewTable(t, c, catalog.Identifier{"a", "b", "data"})
	testkit.NewTable(t, c, catalog.Identifier{"a", "c", "data", "inner", "t"})
	require.ErrorIs(t, second(c.CreateTable(ctx, catalog.Identifier{"a", "c"}, testkit.Schema())), catalog.ErrNamespaceAlreadyExists)
	require.ErrorIs(t, second(c.CreateTable(ctx, catalog.Identifier{"a", "b"}, testkit.Schema())), catalog.ErrNamespaceAlreadyExists)
	require.ErrorIs(t, c.CreateNamespace(ctx, catalog.Identifier{"a", "b", "data", "x"}, nil), catalog.ErrTableAlreadyExists)
	require.ErrorIs(t, second(c.CreateTable(ctx, catalog.Identifier{"a", "t"}, testkit.Schema(), catalog.WithLocation(t.TempDir()))),
		errors.ErrUnsupported)
}

func TestStoreThatIgnoresTheConditionIsOnlyRead(t *testing.T) {
	var ignore atomic.Bool
	var probes atomic.Int32
	block := onS3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Header.Get("If-None-Match") != "" && strings.Contains(r.URL.Path, ".probe-") {
			probes.Add(1)
		}
		if ignore.Load() {
			r.Header.Del("If-None-Match")
		}
		s3.ServeHTTP(w, r)
	})
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.EqualValues(t, 1, probes.Load())

	ignore.Store(true)
	c = testkit.Open(t, block)
	for _, err := range []error{testkit.Append(t.Context(), c, orders, 2),
		second(c.CreateTable(t.Context(), catalog.Identifier{"sales", "new"}, testkit.Schema()))} {
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "does not enforce conditional writes")
	}
	loaded := testkit.Load(t, c, orders)
	require.Equal(t, []int64{1}, testkit.Rows(t, loaded))
	testkit.RequireTidy(t, loaded)
}

func TestConditionalPutIsSentOnceAndThenReadBack(t *testing.T) {
	var sent atomic.Int32
	c := testkit.Open(t, testkit.With(onS3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, ".metadata.json") {
			s3.ServeHTTP(w, r)
			return
		}
		switch sent.Add(1) {
		case 2:
			testkit.LoseReply(r, s3)
		case 3:
			s3.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusInternalServerError)
		case 4:
			w.WriteHeader(http.StatusBadGateway)
		default:
			s3.ServeHTTP(w, r)
		}
	}), "commit.status-check.total-timeout-ms", "2000"))
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, testkit.Append(t.Context(), c, orders, 2))
	loaded := testkit.Load(t, c, orders)
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, loaded))
	testkit.RequireTidy(t, loaded)

	before := len(testkit.Files(t, loaded))
	err := testkit.Append(t.Context(), c, orders, 3)
	require.ErrorIs(t, err, catalog.ErrCommitStateUnknown)
	require.NotErrorIs(t, err, catalog.ErrUnavailable)
	require.Len(t, testkit.Files(t, loaded), before+3)
	require.EqualValues(t, 4, sent.Load())
}

func TestRequestThatIsDeliveredTwiceAppliesOnce(t *testing.T) {
	c := testkit.Open(t, onS3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".metadata.json") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			s3.ServeHTTP(httptest.NewRecorder(), r)
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		s3.ServeHTTP(w, r)
	}))
	testkit.NewTable(t, c, orders)
	runs := 0
	require.NoError(t, second(catalog.Transact(t.Context(), c, orders, func(_ context.Context, tx *catalog.Tx) error {
		runs++
		return tx.SetProperties(map[string]string{"runs": strconv.Itoa(runs)})
	})))
	require.Equal(t, "1", testkit.Load(t, c, orders).Properties()["runs"])
}

func TestCopyOfATableCannotHarmTheOriginal(t *testing.T) {
	block, copied, link := testkit.Hadoop(t), t.TempDir(), filepath.Join(t.TempDir(), "link")
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.NoError(t, os.CopyFS(copied, os.DirFS(block["warehouse"])))

	staging := testkit.Open(t, testkit.With(block, "warehouse", copied))
	require.ErrorIs(t, staging.PurgeTable(t.Context(), orders), catalog.ErrReadOnly)
	require.ErrorContains(t, testkit.Append(t.Context(), staging, orders, 2), "copied or moved")
	testkit.RequireTidy(t, testkit.Load(t, c, orders))

	require.NoError(t, os.Symlink(block["warehouse"], link))
	for _, alias := range []string{link, "file://" + block["warehouse"]} {
		require.NoError(t, testkit.Append(t.Context(), testkit.Open(t, testkit.With(block, "warehouse", alias)), orders, 3))
	}
}

func TestCleanUpLeavesNoGapForALateHintToHideBehind(t *testing.T) {
	c := testkit.Open(t, testkit.Hadoop(t))
	dir := testkit.NewTable(t, c, orders, table.MetadataPreviousVersionsMaxKey, "2").Location() + "/metadata/"
	for i := range 9 {
		on := map[string]string{table.MetadataDeleteAfterCommitEnabledKey: strconv.FormatBool(i > 3)}
		_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{table.NewSetPropertiesUpdate(on)})
		require.NoError(t, err)
	}
	for hint := range 10 {
		require.NoError(t, os.WriteFile(dir+"version-hint.text", []byte(strconv.Itoa(hint)), 0o600))
		require.Equal(t, dir+"v10.metadata.json", testkit.Load(t, c, orders).MetadataLocation())
	}
}

func TestDroppedNamespaceLeavesNoEscapedTwin(t *testing.T) {
	c, id := testkit.Open(t, testkit.Hadoop(t)), catalog.Identifier{"销售", "订单"}
	testkit.NewTable(t, c, id)
	require.NoError(t, testkit.Append(t.Context(), c, id, 1))
	require.NoError(t, c.PurgeTable(t.Context(), id))
	require.NoError(t, c.DropNamespace(t.Context(), id[:1]))
	left, err := c.ListNamespaces(t.Context(), nil)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestWarehouseMustBeAFolder(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	require.ErrorIs(t, second(catalog.Open(testkit.With(testkit.Hadoop(t), "warehouse", file))), catalog.ErrInvalidConfig)
}
