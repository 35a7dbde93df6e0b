package ingest_test

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// testdata/checkpoints.json is what these leave in a table's properties. Users' tables hold the like, so it never changes.
var storedCheckpoints = []struct {
	branch, writer string
	ingest.Checkpoint
}{
	{"main", "plain", ingest.Checkpoint{Sequence: 1}},
	{"main", "topic/1 é", ingest.Checkpoint{Sequence: 2, Position: "\xff{\"p\": 7}\n"}},
	{"audit/eu", "plain", ingest.Checkpoint{Sequence: 3, Position: "offset=42"}},
}

func storedProperties(t *testing.T) (props iceberg.Properties) {
	text, err := os.ReadFile("testdata/checkpoints.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &props))
	return props
}

func TestStoredCheckpointsAreResumedFrom(t *testing.T) {
	x := newRig(t, storedProperties(t))
	for _, stored := range storedCheckpoints {
		x.a = x.appender(ingest.WithBranch(stored.branch))
		again := x.append(ingest.Batch{Records: testkit.Reader(1), Writer: stored.writer, Sequence: stored.Sequence})
		require.Equal(t, ingest.Result{Repeat: true, Checkpoint: stored.Checkpoint}, again)
		require.EqualValues(t, 1,
			x.append(ingest.Batch{Records: testkit.Reader(2), Writer: stored.writer, Sequence: stored.Sequence + 1}).Rows)
	}
}

func TestCheckpointsAreWrittenAsTheyWereStored(t *testing.T) {
	x := newRig(t, nil)
	for _, stored := range storedCheckpoints {
		x.a = x.appender(ingest.WithBranch(stored.branch))
		for n := range stored.Sequence {
			x.append(ingest.Batch{Writer: stored.writer, Sequence: n + 1, Position: stored.Position})
		}
	}
	written := maps.Clone(x.table().Properties())
	maps.DeleteFunc(written, func(key, _ string) bool { return !strings.HasPrefix(key, "lakedial.") })
	require.Equal(t, storedProperties(t), written)
}
