package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// logFile has a version, what kind of file it is, how many parts a checkpoint has if several, and the version at which a compaction ends.
var logFile = regexp.MustCompile(`^(\d{20})\.(json|crc|` +
	`checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[^.]+\.(?:json|parquet))|(\d{20})\.compacted\.json)$`)

// log is one listing of a table's log.
type log struct {
	store       *fileio.FileSystem
	table       string
	version     int64 // the highest that any file speaks of
	commits     map[int64]bool
	compactions []compaction
	checksums   map[int64]bool
	checkpoints []checkpoint    // newest first
	parts       map[string]bool // of the checkpoints that have several, by location
}

// checkpoint names the files that it must have, which need not all exist.
type checkpoint struct {
	version int64
	name    string // unless it has parts
	parts   int64
}

// compaction merges a run of commits.
type compaction struct {
	first, last int64
	location    string
}

// segment is a checkpoint and the commits since. Without a checkpoint, its base's version is -1.
type segment struct {
	*log
	base    checkpoint
	changes []string // newest first
}

func (l *log) path(names ...string) string {
	return fileio.Join(fileio.Join(l.table, logFolder), names...)
}

func (l *log) commit(version int64) string { return l.path(fmt.Sprintf("%020d.json", version)) }

// changesSince returns the files that have the commits after base, newest first, or else the newest version that none has.
// Commits outlive their compactions, which therefore only stand in for those that are lost.
func (l *log) changesSince(base int64) (locations []string, missing int64) {
	for next := l.version; next > base; next-- {
		if l.commits[next] {
			locations = append(locations, l.commit(next))
			continue
		}
		i := slices.IndexFunc(l.compactions, func(c compaction) bool { return c.first <= next && next <= c.last })
		if i < 0 {
			return nil, next
		}
		locations, next = append(locations, l.compactions[i].location), l.compactions[i].first
	}
	return locations, -1
}

func (s segment) part(n int64) string {
	return s.path(cmp.Or(s.base.name, fmt.Sprintf("%020d.checkpoint.%010d.%010d.parquet", s.base.version, n, s.base.parts)))
}

// first is the file that the segment starts with.
func (s segment) first() string {
	if s.base.version < 0 {
		return s.commit(0)
	}
	return s.part(1)
}

func (s segment) checkParts() error {
	for n := range s.base.parts {
		if part := s.part(n + 1); s.base.name == "" && !s.parts[part] {
			return errs.Errorf(fs.ErrNotExist, "%s is missing, and so are the commits that its checkpoint covers", part)
		}
	}
	return nil
}

// read answers from the snapshot's version. A listing is not atomic, and old files are cleaned away, so a file that seems
// to be missing is worth a second listing.
func read[T any](ctx context.Context, t snapshot, answer func(segment) (T, error)) (T, error) {
	result, err := fromAnySegment(ctx, t.log, answer)
	if !errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	again, err := list(ctx, t.source.Files, t.source.Location)
	if err != nil {
		return result, err
	}
	return fromAnySegment(ctx, again, answer)
}

// fromAnySegment falls back from a checkpoint that is incomplete or damaged to an older one, and at last to version 0.
// They all give the same answer. If none can, the newest says why.
func fromAnySegment[T any](ctx context.Context, l *log, answer func(segment) (T, error)) (none T, failure error) {
	for _, base := range append(l.checkpoints, checkpoint{version: -1}) {
		changes, missing := l.changesSince(base.version)
		if missing >= 0 {
			return none, cmp.Or(failure, errs.Errorf(fs.ErrNotExist,
				"the log has reached version %d, but %s is missing and no checkpoint covers it", l.version, l.commit(missing)))
		}
		s := segment{l, base, changes}
		if err := s.checkParts(); err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		result, err := answer(s)
		if !errors.Is(err, errCheckpoint) || ctx.Err() != nil || errors.Is(err, errs.ErrUnavailable) {
			return result, err
		}
		failure = cmp.Or(failure, err)
	}
	return none, failure
}

func list(ctx context.Context, store *fileio.FileSystem, location string) (*log, error) {
	l := &log{store: store, table: location, commits: map[int64]bool{}, checksums: map[int64]bool{}, parts: map[string]bool{}}
	var err error
	if l.version, err = l.hint(ctx); err != nil {
		return nil, err
	}
	checkpoints := map[checkpoint]bool{}
	for file, err := range store.List(ctx, l.path(), "0") {
		if err != nil {
			return nil, err
		}
		match := logFile.FindStringSubmatch(file.Name())
		if match == nil || file.Dir {
			continue
		}
		version, _ := strconv.ParseInt(match[1], 10, 64) // one that is too high leaves a gap, which is reported
		parts, _ := strconv.ParseInt(match[3], 10, 64)
		l.version = max(l.version, version)
		switch {
		case match[2] == "json":
			l.commits[version] = true
		case match[2] == "crc":
			l.checksums[version] = true
		case match[4] != "":
			last, _ := strconv.ParseInt(match[4], 10, 64)
			l.version, l.compactions = max(l.version, last), append(l.compactions, compaction{version, last, file.Path})
		case parts > 0:
			checkpoints[checkpoint{version: version, parts: parts}], l.parts[l.path(file.Name())] = true, true
		default:
			checkpoints[checkpoint{version: version, name: file.Name(), parts: 1}] = true
		}
	}
	if l.version < 0 {
		return nil, errs.Errorf(fs.ErrNotExist, "there is no Delta table at %s: %s holds no commit", location, l.path())
	}
	l.checkpoints = slices.SortedFunc(maps.Keys(checkpoints), func(a, b checkpoint) int {
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(a.parts, b.parts), cmp.Compare(a.name, b.name))
	})
	return l, nil
}

// hint returns a version that the table has reached, or -1. It shows a log whose end is lost, so it is read before the listing.
func (l *log) hint(ctx context.Context) (int64, error) {
	var hint struct {
		Version *int64 `json:"version"`
	}
	text, err := l.store.ReadFile(ctx, l.path("_last_checkpoint"))
	if err == nil && json.Unmarshal(text, &hint) == nil && hint.Version != nil {
		return *hint.Version, nil
	}
	return -1, errs.Unless(err, fs.ErrNotExist)
}

const logFolder = "_delta_log"

// Holds reports whether a folder is a table's.
func Holds(ctx context.Context, store *fileio.FileSystem, location string) (bool, error) {
	return store.IsDir(ctx, fileio.Join(location, logFolder))
}
