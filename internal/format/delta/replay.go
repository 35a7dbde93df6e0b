package delta

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// errCheckpoint marks a failure that another checkpoint, or the commits, may get round.
var errCheckpoint = errors.New("the checkpoint cannot be used")

// actions yields the segment's, newest first. Without withFiles, it leaves out the actions on files, and opens no sidecar.
func (s segment) actions(ctx context.Context, withFiles bool) iter.Seq2[action, error] {
	return func(yield func(action, error) bool) {
		for batch := range slices.Chunk(s.changes, fileio.Parallelism) {
			for _, commit := range s.readCommits(ctx, batch, withFiles) {
				if commit.err != nil {
					yield(action{}, commit.err)
					return
				}
				for _, a := range commit.actions {
					if !yield(a, nil) {
						return
					}
				}
			}
		}
		for a, err := range s.checkpointActions(ctx, withFiles) {
			if a.checkpointed = true; !yield(a, errs.Tag(errCheckpoint, err)) || err != nil {
				return
			}
		}
	}
}

type commit struct {
	actions []action
	err     error
}

// readCommits reads them all at once.
func (s segment) readCommits(ctx context.Context, locations []string, withFiles bool) []commit {
	var group sync.WaitGroup
	commits := make([]commit, len(locations))
	for i, location := range locations {
		group.Go(func() { commits[i].actions, commits[i].err = s.readJSON(ctx, location, withFiles) })
	}
	group.Wait()
	return commits
}

// checkpointActions must not be read beyond an error.
func (s segment) checkpointActions(ctx context.Context, withFiles bool) iter.Seq2[action, error] {
	return func(yield func(action, error) bool) {
		var (
			sidecars       []string
			about, demands bool
		)
		for n := range s.base.parts {
			for a, err := range s.checkpointFile(ctx, s.part(n+1), withFiles) {
				if a.Sidecar != nil { // however its path is spelt, it must be in this folder
					sidecars = append(sidecars, s.path("_sidecars", path.Base(unescape(a.Sidecar.Path))))
				}
				if about, demands = about || a.Metadata != nil, demands || a.Protocol != nil; !yield(a, err) {
					return
				}
			}
		}
		if s.base.parts > 0 && (!about || !demands) {
			yield(action{}, fmt.Errorf("%s is truncated or damaged: it lacks the table's protocol or its metadata", s.first()))
			return
		}
		for _, sidecar := range sidecars {
			for a, err := range s.readParquet(ctx, sidecar, withFiles) {
				if !yield(a, err) {
					return
				}
			}
		}
	}
}

func (s segment) checkpointFile(ctx context.Context, location string, withFiles bool) iter.Seq2[action, error] {
	if !strings.HasSuffix(location, ".json") {
		return s.readParquet(ctx, location, withFiles)
	}
	return func(yield func(action, error) bool) {
		actions, err := s.readJSON(ctx, location, withFiles)
		if err != nil {
			yield(action{}, err)
			return
		}
		slices.Values(actions)(func(a action) bool { return yield(a, nil) })
	}
}

// unescape reads a path of the log, which is a URI. Some early writers did not escape theirs.
func unescape(uri string) string {
	if text, err := url.PathUnescape(uri); err == nil {
		return text
	}
	return uri
}
