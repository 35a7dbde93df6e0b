package plan_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/catalog"
)

var everyCodec = [][]ocf.WriterOpt{
	nil, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))}, {ocf.WithCodec(ocf.DeflateCodec(9))},
}

// rewritten has the same records, one in each block.
func rewritten(t testing.TB, content []byte, opts ...ocf.WriterOpt) []byte {
	r, err := ocf.NewReader(bytes.NewReader(content))
	require.NoError(t, err)
	header := map[string][]byte{}
	for _, key := range []string{"format-version", "content", "partition-spec"} {
		header[key] = r.Metadata()[key]
	}
	var out bytes.Buffer
	opts = append(opts, ocf.WithBlockCount(1), ocf.WithMetadata(header), ocf.WithSchema(string(r.Metadata()["avro.schema"])))
	w, err := ocf.NewWriter(&out, r.Schema(), opts...)
	require.NoError(t, err)
	for {
		var record map[string]any
		if err := r.Decode(&record); errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, w.Encode(record))
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// cuts has a file cut off at each end of a block, which Avro cannot tell from a whole one, and elsewhere.
func cuts(whole []byte) [][]byte {
	marker, all := whole[len(whole)-16:], [][]byte{{}, whole[:100], whole[:len(whole)-20], whole[:len(whole)-1]}
	for end := bytes.Index(whole, marker) + 16; end < len(whole); end += bytes.Index(whole[end:], marker) + 16 {
		all = append(all, whole[:end])
	}
	return all
}

func TestCutOffFileIsRefusedByNameAndNotKept(t *testing.T) {
	g := partitioned(t)
	s := g.newSnapshot()
	s.addDelete()
	s.land()
	for _, name := range []string{g.listed[0].FilePath(), g.listed[4].FilePath()} {
		g.requireRefused(name, cuts(g.read(name)))
	}
	// A list can be cut between two entries only where it has several blocks, of which the first is then full.
	list := g.t.CurrentSnapshot().ManifestList
	g.requireRefused(list, cuts(g.read(list)))
	g.requireRefused(list, cuts(rewritten(t, g.read(list)))[6:])
}

func (g *generator) requireRefused(name string, damaged [][]byte) {
	whole := g.read(name)
	g.c.Invalidate(orders)
	for i, content := range damaged {
		g.write(name, content)
		_, err := catalog.Scan(g.t).PlanFiles(g.Context())
		require.ErrorIs(g, err, table.ErrInvalidMetadata, "%s, cut %d", name, i)
		require.ErrorContains(g, err, name)
	}
	g.write(name, whole)
	_, err := catalog.Scan(g.t).PlanFiles(g.Context())
	require.NoError(g, err)
}

// Each commit works out its totals from its parent's, so one miscount stays for good.
func TestMiscountedSummaryLeavesAWholeListReadable(t *testing.T) {
	g := partitioned(t)
	g.live = append(g.live, g.live[0])
	g.appendFiles(1)
	_, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
}

func TestManifestThatItsListCallsEmptyIsStillRead(t *testing.T) {
	g := partitioned(t)
	whole, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
	m, s := g.listed[0], g.t.CurrentSnapshot()
	miscounted := iceberg.NewManifestFile(2, m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).SequenceNum(1, 1).Build()
	var list bytes.Buffer
	listed, err := iceberg.ReadManifestList(bytes.NewReader(g.read(s.ManifestList)))
	require.NoError(t, err)
	listed[slices.IndexFunc(listed, func(other iceberg.ManifestFile) bool { return other.FilePath() == m.FilePath() })] = miscounted
	require.NoError(t, iceberg.WriteManifestList(2, &list, s.SnapshotID, s.ParentSnapshotID, &s.SequenceNumber, 0, listed))
	g.write(s.ManifestList, list.Bytes())
	g.c.Invalidate(orders)
	tasks, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Len(t, tasks, len(whole))
}

func TestDataFileWithTwoVectorsIsRefused(t *testing.T) {
	g := newGenerator(t, 2)
	g.appendFiles(1)
	for len(g.live)-len(g.dataFiles()) < 6 { // some of which may be too old to apply
		s := g.newSnapshot()
		s.addManifest(iceberg.ManifestContentDeletes, g.vector(g.live[0]))
		s.land()
	}
	_, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.ErrorContains(t, err, g.live[0].FilePath()+" has two deletion vectors")
}
