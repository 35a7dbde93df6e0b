package ingest

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// Option configures NewAppender.
type Option func(*settings)

type settings struct {
	branch     string
	properties iceberg.Properties
	queueLimit int
	gapless    bool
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
	case setsOperation:
		mistake = `a snapshot's "operation" cannot be set`
	default:
		return s, nil
	}
	return s, fmt.Errorf("%w: %s", iceberg.ErrInvalidArgument, mistake)
}
