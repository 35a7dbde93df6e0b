package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/manifest"
)

// pending is a batch between the call of Append and its outcome.
type pending struct {
	Batch
	ctx   context.Context
	after []*pending    // its writer's earlier batches that were still being written when it came
	ready chan struct{} // closed once it is waiting for a commit, or will not be

	manifest.Addition
	fs      table.FSysF
	written writelog.Log

	done   chan struct{}
	result Result
	err    error
}

// queue holds the batches that wait for a commit, and bounds all that are pending.
type queue struct {
	slots chan struct{}
	// door lets in one call at a time, in the order that they came.
	door chan struct{}

	mu       sync.Mutex
	unready  map[*pending]bool
	waiting  []*pending
	draining bool
}

// enter waits for room. The caller must see to it that leave is called.
func (q *queue) enter(ctx context.Context, b Batch) (*pending, error) {
	select {
	case q.door <- struct{}{}:
		defer func() { <-q.door }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case q.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p := &pending{Batch: b, ctx: ctx, ready: make(chan struct{}), done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	for other := range q.unready {
		if other.Writer == b.Writer && other.Sequence < b.Sequence {
			p.after = append(p.after, other)
		}
	}
	q.unready[p] = true
	return p, nil
}

// add keeps a batch whose files were quick to write from overtaking its writer's earlier ones.
// It reports whether the caller is to start draining the queue.
func (q *queue) add(p *pending) (start bool) {
	for _, earlier := range p.after {
		select {
		case <-earlier.ready:
		case <-p.ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.markReady(p)
	q.waiting = append(q.waiting, p)
	start, q.draining = !q.draining, true
	return start
}

func (q *queue) markReady(p *pending) {
	p.after = nil
	if q.unready[p] {
		delete(q.unready, p)
		close(p.ready)
	}
}

// take returns held and all that is waiting. If there is nothing and the caller has finished, the draining ends.
func (q *queue) take(held []*pending, finished bool) []*pending {
	q.mu.Lock()
	defer q.mu.Unlock()
	held, q.waiting = append(held, q.waiting...), nil
	q.draining = len(held) > 0 || !finished
	return held
}

// awaitOrWithdraw waits until p has its outcome or its context ends. It reports whether it took p out of the queue.
func (q *queue) awaitOrWithdraw(p *pending) bool {
	select {
	case <-p.done:
		return false
	case <-p.ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *pending) bool { return other == p })
	return len(q.waiting) < before
}

func (q *queue) leave(p *pending) {
	q.mu.Lock()
	q.markReady(p)
	q.mu.Unlock()
	<-q.slots
}

// patience is how long a caller whose context has ended still waits to learn how its commit went.
const patience = 3 * time.Second

func (p *pending) outcome() (Result, error) {
	late, cancel := retry.Grace(p.ctx, patience)
	defer cancel()
	select {
	case <-p.done:
		return p.result, p.err
	case <-late.Done():
		return Result{}, errs.Unknown(errors.Join(p.ctx.Err(), errors.New("the batch's commit was still under way")))
	}
}

// ErrGap is the error for a batch that does not come next after its writer's last. Nothing was committed.
var ErrGap = errors.New("gap in a writer's sequence")

// Batch is rows that land together. One with a Writer may have none, to move only its position.
type Batch struct {
	// Records are rows to write. Their columns are matched with the table's by name, and any field ids must be the table's.
	Records array.RecordReader
	// Files, in place of Records, are data files that have been written. They are never opened or deleted, and
	// are not compared with those that the table has.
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
	// Rows is how many were added.
	Rows int64
}

func (b Batch) check() error {
	mistake := ""
	switch {
	case b.Records != nil && len(b.Files) > 0:
		mistake = "a batch has Records or Files, and not both"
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

// A checkpoint is a table property, so that it outlives its snapshot. docs/ingest.md has the format.

func markerKey(branch, writer string) string {
	return "lakedial.ingest." + url.QueryEscape(branch) + "/" + url.QueryEscape(writer)
}

func (c Checkpoint) marker() string {
	return strconv.FormatInt(c.Sequence, 10) + ":" + url.QueryEscape(c.Position)
}

// readMarker does not take a damaged checkpoint for none, which would let every batch land again.
func readMarker(props iceberg.Properties, branch, writer string) (Checkpoint, error) {
	key := markerKey(branch, writer)
	value, found := props[key]
	if !found {
		return Checkpoint{}, nil
	}
	number, escaped, _ := strings.Cut(value, ":")
	sequence, err := strconv.ParseInt(number, 10, 64)
	position, escapeErr := url.QueryUnescape(escaped)
	if err != nil || escapeErr != nil || sequence < 1 {
		return Checkpoint{}, fmt.Errorf(
			"%w: the table's property %s is not a checkpoint; restore it from an older metadata file, or retire the writer",
			table.ErrInvalidMetadata, key)
	}
	return Checkpoint{sequence, position}, nil
}
