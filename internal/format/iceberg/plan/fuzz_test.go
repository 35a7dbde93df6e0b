package plan_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

func FuzzManifests(f *testing.F) {
	g := newGenerator(f, 5)
	for g.t.Spec().IsUnpartitioned() {
		g.evolveSpec()
	}
	g.change()
	requests := []plan.Request{g.request(nil), g.request(g.filter(2).BooleanExpression), g.request(g.filter(1).BooleanExpression)}
	splitter := plan.NewSplitter(g.t.Metadata(), "")
	testkit.FuzzFiles(f, g.store, g.t.Location()+"/files", func(t *testing.T, files *fileio.FileSystem) error {
		ctx := t.Context()
		_, reachErr := metadata.Reach(ctx, files.IO, g.t.Metadata().Snapshots(), func(iceberg.ManifestFile) bool { return true })
		for _, r := range requests {
			r.Files = files
			result, err := new(plan.Planner).Plan(ctx, r)
			if err != nil {
				return err
			}
			testkit.DescribeTasks(result.Tasks) // which decodes all that was left for later
			for _, task := range splitter.Cut(result.Tasks) {
				if _, err := splitter.Split(task); err != nil {
					return err
				}
			}
		}
		return reachErr
	})
}

// What the Avro library reads to its end must not escape the limit that we measure it against.
func FuzzAvroContainer(f *testing.F) {
	for _, opts := range everyCodec {
		var content bytes.Buffer
		w, err := ocf.NewWriter(&content, avro.MustParse(`"string"`), append(slices.Clip(opts), ocf.WithBlockCount(2))...)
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
