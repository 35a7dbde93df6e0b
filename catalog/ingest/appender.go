// Package ingest appends to an Iceberg table from many goroutines and processes, and lands each batch exactly once.
//
// Callers write their data files side by side, and all the batches that are waiting go into one snapshot.
// A batch that names its [Batch.Writer] is safe to send again after any error, a crash included: the writer's
// sequence and position are committed with its rows, and [Appender.Last] says where to go on from.
package ingest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Appender appends to one branch of one table. It is safe for concurrent use, and quickest when it is shared.
type Appender struct {
	target    target
	queue     queue
	committer committer

	mu     sync.RWMutex
	closed bool
	work   sync.WaitGroup
}

// NewAppender checks that the table exists and can be written to. ctx bounds only that. Close the appender before its catalog.
func NewAppender(ctx context.Context, c catalog.Catalog, id catalog.Identifier, opts ...Option) (*Appender, error) {
	if c == nil {
		return nil, fmt.Errorf("%w: NewAppender needs a catalog", iceberg.ErrInvalidArgument)
	}
	a := &Appender{target: target{catalog: c, id: slices.Clone(id)}}
	var err error
	if a.target.settings, err = newSettings(opts); err != nil {
		return nil, a.target.wrap(err)
	}
	t, err := a.target.load(ctx)
	if err != nil {
		return nil, a.target.wrap(err)
	}
	if !c.Supports(catalog.FeatureWrite) {
		return nil, a.target.wrap(errs.Errorf(catalog.ErrReadOnly, "the catalog is read-only"))
	}
	if _, err := a.target.head(t.Metadata()); err != nil {
		return nil, a.target.wrap(err)
	}
	a.target.uuid = t.Metadata().TableUUID()
	a.queue = queue{slots: make(chan struct{}, a.target.queueLimit), door: make(chan struct{}, 1), unready: map[*pending]bool{}}
	a.committer = committer{target: &a.target, queue: &a.queue, work: &a.work, turn: make(chan struct{}, 1), base: t, fs: t.FS}
	return a, nil
}

// Append returns once b is committed, or has been found to be a repeat. It waits while the queue is full.
//
// After an error the batch is not in the table, and the files that were written for it have been removed,
// unless the error is [catalog.ErrCommitStateUnknown]. Then it may be, or may yet be: a batch with a Writer can
// be sent again, and one without must not. Append does not release b.Records.
func (a *Appender) Append(ctx context.Context, b Batch) (result Result, _ error) {
	err := a.call(func() error {
		if err := b.check(); err != nil {
			return err
		}
		p, err := a.queue.enter(ctx, b)
		if err != nil {
			return err
		}
		switch early, err := p.prepare(&a.target); {
		case err != nil:
			a.committer.finish(p, Result{}, err)
		case early != nil:
			a.committer.finish(p, *early, nil)
		case a.queue.add(p):
			a.work.Go(a.committer.drain)
		}
		if a.queue.awaitOrWithdraw(p) {
			a.committer.finish(p, Result{}, ctx.Err())
		}
		result, err = p.outcome()
		return err
	})
	return result, err
}

// Last returns how far a writer has got on the appender's branch, which is zero for a new one.
// If the outcome of one of this appender's commits is unknown, it first finds that out, or fails.
func (a *Appender) Last(ctx context.Context, writer string) (last Checkpoint, _ error) {
	err := a.call(func() error {
		return a.committer.settled(ctx, func() error {
			t, err := a.target.load(ctx)
			if err == nil {
				last, err = readMarker(t.Properties(), a.target.branch, writer)
			}
			return err
		})
	})
	return last, err
}

// Retire removes a writer's checkpoint from the table. Its next batch would be number 1, and a repeat of an
// old one would no longer be recognised, so retire only a writer that has stopped for good.
func (a *Appender) Retire(ctx context.Context, writer string) error {
	return a.call(func() error {
		return a.committer.settled(ctx, func() error {
			_, err := a.target.transact(ctx, func(tx *catalog.Tx, now *table.Table) error {
				key := markerKey(a.target.branch, writer)
				if _, found := now.Properties()[key]; found {
					return tx.RemoveProperties([]string{key})
				}
				return nil
			})
			a.committer.stale = true
			return err
		})
	})
}

// Close waits for every call that has begun, and refuses later ones with [catalog.ErrClosed]. It may be called more than once.
func (a *Appender) Close() error {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.work.Wait()
	return nil
}

func (a *Appender) call(run func() error) error {
	a.mu.RLock()
	if a.closed {
		a.mu.RUnlock()
		return a.target.wrap(errs.Errorf(catalog.ErrClosed, "the appender is closed"))
	}
	a.work.Add(1)
	a.mu.RUnlock()
	defer a.work.Done()
	return a.target.wrap(run())
}

// Option configures NewAppender.
type Option func(*settings)

type settings struct {
	branch     string
	properties iceberg.Properties
	queueLimit int
	retention  *retention // nil unless snapshots are to be expired
	log        *slog.Logger
}

type retention struct {
	age  time.Duration
	last int
}

// WithBranch appends to a branch other than main. One that does not exist starts from main.
// A writer has a checkpoint of its own on each branch.
func WithBranch(name string) Option {
	return func(s *settings) { s.branch = name }
}

// WithSnapshotProperties adds to the summary of each snapshot.
func WithSnapshotProperties(props iceberg.Properties) Option {
	return func(s *settings) { s.properties = maps.Clone(props) }
}

// WithQueueLimit bounds the batches that are being written or waiting for their commit. The default is 256.
func WithQueueLimit(batches int) Option {
	return func(s *settings) { s.queueLimit = batches }
}

// WithExpiry keeps the table's history from growing. From time to time it expires the snapshots, whoever made them, that
// are older than age and not among a branch's last, and deletes the files that only they reach. These limits replace
// the table's history.expire.* ones, but a branch's own come first. Tags and branches are kept until their max-ref-age-ms, if they have
// one. A scan that runs for longer than age may find its files gone.
//
// It also sets write.metadata.delete-after-commit.enabled, unless the table has a value for that.
func WithExpiry(age time.Duration, last int) Option {
	return func(s *settings) { s.retention = &retention{age, last} }
}

// WithLogger receives warnings of upkeep and clean-up that failed. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) { s.log = logger }
}

func newSettings(opts []Option) (settings, error) {
	s := settings{branch: table.MainBranch, queueLimit: 256}
	for _, opt := range opts {
		opt(&s)
	}
	s.log = cmp.Or(s.log, slog.New(slog.DiscardHandler))
	_, setsOperation := s.properties["operation"]
	mistake := ""
	switch {
	case s.branch == "" || !utf8.ValidString(s.branch):
		mistake = "WithBranch needs a name, in UTF-8"
	case s.queueLimit < 1:
		mistake = "WithQueueLimit needs room for at least one batch"
	case s.retention != nil && (s.retention.age < 0 || s.retention.last < 1):
		mistake = "WithExpiry needs an age that is not negative, and at least one snapshot to keep"
	case setsOperation:
		mistake = `a snapshot's "operation" cannot be set`
	default:
		return s, nil
	}
	return s, fmt.Errorf("%w: %s", iceberg.ErrInvalidArgument, mistake)
}
