package ingest

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/write/checkpoint"
)

// ErrGap is the error for a batch that does not come next after its writer's last. Nothing was committed.
var ErrGap = errors.New("gap in a writer's sequence")

// ErrCheckpointUnknown is the error for a writer whose last batches may have been rolled back, when the table has lost all the
// history that would tell. The error has the last checkpoint that was stored. [Appender.Retire] lets the writer start again.
var ErrCheckpointUnknown = checkpoint.ErrUnknown

// Batch is rows that land together. One with a Writer may have none, to move only its position.
type Batch struct {
	// Records are rows to write. Their columns are matched with the table's by name, and any field ids must be the table's.
	Records array.RecordReader
	// Files, in place of Records, are data files that have been written. They are never opened or deleted.
	// A batch with one that the branch already has is refused.
	Files []iceberg.DataFile

	// Writer is optional. With Sequence, it makes a repeat of the batch a no-op.
	Writer string
	// Sequence is 1, 2, 3 and so on for each Writer, with no gaps.
	Sequence int64
	// Position is optional and opaque, such as a Kafka offset. It is stored in the table's properties, where any reader sees it.
	Position string
}

// Checkpoint is the last batch that a writer has committed.
type Checkpoint struct {
	Sequence int64
	Position string
}

// Result is what became of a batch.
type Result struct {
	// Repeat means that the writer had committed this sequence before, and that nothing was added now.
	Repeat bool
	// Checkpoint is the batch's own or, after a repeat, the writer's last. If batches are not cut at the same
	// places every time, go on from here after a repeat.
	Checkpoint Checkpoint
	// SnapshotID is the snapshot that added the batch, perhaps with others. It is 0 after a repeat, and for
	// a batch that had neither rows nor a Writer.
	SnapshotID int64
	// Rows is how many were stored. With a key, those that delete are not.
	Rows int64
}

func (b Batch) check(keyed bool) error {
	mistake := ""
	switch {
	case b.Records != nil && len(b.Files) > 0:
		mistake = "a batch has Records or Files, and not both"
	case keyed && len(b.Files) > 0:
		mistake = "an appender with a key takes Records only, since it never opens a batch's Files"
	case b.Writer == "" && (b.Sequence != 0 || b.Position != ""):
		mistake = "a batch that has a Sequence or a Position needs a Writer"
	case b.Writer != "" && b.Sequence < 1:
		mistake = fmt.Sprintf("a writer's Sequence starts at 1, and this is %d", b.Sequence)
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", iceberg.ErrInvalidArgument, mistake)
}

func (b Batch) checkpoint() Checkpoint { return Checkpoint{b.Sequence, b.Position} }
