package plan_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/core"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

func FuzzManifests(f *testing.F) {
	g := newGenerator(f, 5)
	for g.t.Spec().IsUnpartitioned() {
		g.evolveSpec()
	}
	g.appendTo("main", 2)
	filters := []iceberg.BooleanExpression{iceberg.AlwaysTrue{}, g.filter(2), g.filter(2), g.filter(1)}
	inner, err := core.Of(g.c)
	require.NoError(f, err)
	g.t, err = inner.Confined(fileio.Folders{g.t.Location()}).LoadTable(f.Context(), orders)
	require.NoError(f, err)
	testkit.FuzzFiles(f, g.store, g.t.Location()+"/files", func(t *testing.T, _ *fileio.FileSystem) error {
		ctx := t.Context()
		g.c.Invalidate(orders)
		_, reachErr := metadata.Reach(ctx, g.t.FS, g.t.Metadata().Snapshots(), func(iceberg.ManifestFile) bool { return true })
		for _, filter := range filters {
			got, err := catalog.Scan(g.t, table.WithRowFilter(filter)).PlanFiles(ctx)
			if err != nil {
				return err
			}
			if !testkit.FromCache(got) {
				continue
			}
			described := testkit.DescribeTasks(got)
			if want, err := g.t.Scan(table.WithRowFilter(filter)).PlanFiles(ctx); err == nil {
				require.Equal(t, testkit.DescribeTasks(want), described, filter)
			}
		}
		return reachErr
	})
}

// What the Avro library reads to its end must not escape the limit that we measure it against.
func FuzzAvroContainer(f *testing.F) {
	for _, opts := range [][]ocf.WriterOpt{nil, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))},
		{ocf.WithCodec(ocf.DeflateCodec(1))}} {
		var content bytes.Buffer
		w, err := ocf.NewWriter(&content, avro.MustParse(`"string"`), append(opts, ocf.WithBlockCount(2))...)
		require.NoError(f, err)
		require.NoError(f, errors.Join(w.Encode("one one one one"), w.Encode("two"), w.Encode(""), w.Close()))
		f.Add(content.Bytes())
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var (
			ours    avrofile.File
			oursErr error
		)
		testkit.RequireModest(t, func() { ours, oursErr = avrofile.Unpack(content, limit.Size{Bytes: 1 << 20}) })
		r, err := ocf.NewReader(bytes.NewReader(content))
		if err != nil || errors.Is(oursErr, limit.ErrExceeded) || r.Schema().Root().Type != "string" {
			return
		}
		defer r.Close()
		var records, length int
		for text := ""; ; records, length = records+1, length+len(text) {
			if err := r.Decode(&text); err != nil {
				if oursErr == nil && errors.Is(err, io.EOF) {
					require.EqualValues(t, records, ours.Records)
				}
				break
			}
		}
		if length > 1 {
			require.ErrorIs(t, avrofile.Check(content, limit.Limits{File: limit.Size{Bytes: int64(length - 1)}}), limit.ErrExceeded)
		}
	})
}
