package ingest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// These left testdata/checkpoints.json in a table's properties in format 1, and leave testdata/checkpoints2.json in format 2.
// Users' tables hold the like, so neither file ever changes.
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

// format2 is what is stored of checkpoints. The snapshots have the ids 1, 2, 3 and so on, and each follows the one before on its branch.
type format2 struct {
	Properties iceberg.Properties   `json:"properties"`
	Summaries  []iceberg.Properties `json:"summaries"`
}

func storedFormat2(t *testing.T) (stored format2) {
	text, err := os.ReadFile("testdata/checkpoints2.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &stored))
	return stored
}

func ours(props iceberg.Properties) iceberg.Properties {
	props = maps.Clone(props)
	maps.DeleteFunc(props, func(key, _ string) bool { return !strings.HasPrefix(key, "lakedial.") })
	return props
}

func TestCheckpointsAreWrittenAsTheyWereStored(t *testing.T) {
	x := newRig(t, nil)
	for _, stored := range storedCheckpoints {
		x.a = x.appender(ingest.WithBranch(stored.branch))
		for n := range stored.Sequence {
			x.append(ingest.Batch{Writer: stored.writer, Sequence: n + 1, Position: stored.Position})
		}
	}
	written := format2{Properties: ours(x.table().Properties())}
	for i, s := range x.table().Metadata().Snapshots() {
		written.Summaries = append(written.Summaries, ours(s.Summary.Properties))
		for key, value := range written.Properties {
			if value == fmt.Sprint(s.SnapshotID) {
				written.Properties[key] = fmt.Sprint(i + 1)
			}
		}
	}
	require.Equal(t, storedFormat2(t), written)
	require.Subset(t, written.Properties, storedProperties(t), "an older release reads these")
}

func TestStoredStepsAreUndone(t *testing.T) {
	stored := storedFormat2(t)
	x := newRig(t, stored.Properties)
	var parent *int64
	for i, summary := range stored.Summaries[:3] {
		s := &table.Snapshot{SnapshotID: int64(i + 1), ParentSnapshotID: parent, SequenceNumber: int64(i + 1), ManifestList: "unread",
			TimestampMs: time.Now().UnixMilli(), Summary: &table.Summary{Operation: table.OpAppend, Properties: summary}}
		x.commit(table.NewAddSnapshotUpdate(s))
		parent = &s.SnapshotID
	}
	for id, want := range map[int64]int64{3: 2, 2: 1, 1: 0} {
		x.moveTo(id)
		require.Equal(t, want, x.last("topic/1 é").Sequence)
		require.Equal(t, ingest.Checkpoint{Sequence: 1}, x.last("plain"))
	}
}
