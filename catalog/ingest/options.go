package ingest

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/write/keys"
)

// Option configures NewAppender.
type Option func(*settings)

type settings struct {
	branch     string
	properties iceberg.Properties
	queueLimit int
	gapless    bool
	retention  *retention // nil unless snapshots are to be expired

	keyed        bool
	key          []string
	deleteColumn string
	deletes      bool
	evolves      bool

	log *slog.Logger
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

// WithKey makes rows replace those with the same key, in whatever partition. The last one of a key wins. columns are primitive
// ones, such as "id" or "customer.id"; with none, the key is the schema's identifier fields. A key that is null or NaN is refused.
//
// The older rows get position deletes, or deletion vectors on format version 3. On version 1 their files are written again.
func WithKey(columns ...string) Option {
	return func(s *settings) { s.keyed, s.key = true, slices.Clone(columns) }
}

// WithDeleteColumn names a boolean column of the batches that is not stored. Where it is true, the row's key is deleted, and the
// row needs no other value. A batch that lacks the column deletes nothing. It needs [WithKey].
func WithDeleteColumn(name string) Option {
	return func(s *settings) { s.deletes, s.deleteColumn = true, name }
}

// WithSchemaEvolution lets a batch add optional columns and widen types, at any depth. No column is ever dropped or renamed.
// The schema changes in a commit of its own, before the batch is written, and stays changed if the batch then fails.
func WithSchemaEvolution() Option {
	return func(s *settings) { s.evolves = true }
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

// WithoutGaps is for a table that no other engine writes to, as in a first load. By default, a stream that has been committing
// without a pause stops for an eighth of the time, and raises the table's commit.retry.num-retries from its default, so that
// other engines can get their commits in.
func WithoutGaps() Option {
	return func(s *settings) { s.gapless = true }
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
	case s.deletes && (s.deleteColumn == "" || !s.keyed):
		mistake = "WithDeleteColumn needs a name, and WithKey"
	case setsOperation:
		mistake = `a snapshot's "operation" cannot be set`
	default:
		return s, nil
	}
	return s, fmt.Errorf("%w: %s", iceberg.ErrInvalidArgument, mistake)
}

// checkKey refuses at the start what would fail every batch.
func (s settings) checkKey(schema *iceberg.Schema) error {
	if !s.keyed {
		return nil
	}
	if slices.ContainsFunc(schema.Fields(), func(f iceberg.NestedField) bool { return s.deletes && f.Name == s.deleteColumn }) {
		return fmt.Errorf("%w: the delete column %s is not stored, and so cannot be one of the table's", iceberg.ErrInvalidArgument,
			s.deleteColumn)
	}
	_, err := keys.KeyOf(schema, s.key)
	return err
}
