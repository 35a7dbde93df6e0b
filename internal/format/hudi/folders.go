package hudi

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Each has the id of its file group, and then the time of a write. A log's is that of its base file in the first layout.
var (
	baseFileName = regexp.MustCompile(`^([^._][^_]*)_[\d-]+_(\d+)\.[a-z]+$`)
	logFileName  = regexp.MustCompile(`^\.([^_]+)_(\d+)\.log\.\d+(_[\d-]+)?$`)
)

type folder struct {
	path         string // from the table's
	files, bytes int64
	children     []folder
}

// fileGroup is the versions of one file.
type fileGroup struct{ folder, id string }

// folders returns those of the partitions that hold part of the table now.
func (t *table) folders(ctx context.Context) (found []folder, _ error) {
	replaced, err := t.replaced(ctx)
	if err != nil {
		return nil, err
	}
	for level := []folder{{}}; len(level) > 0; {
		if err := each(ctx, level, func(ctx context.Context, i int) error { return t.survey(ctx, &level[i], replaced) }); err != nil {
			return nil, err
		}
		var next []folder
		for _, f := range level {
			if next = append(next, f.children...); f.files > 0 && f.path != "" {
				found = append(found, f)
			}
		}
		level = next
	}
	return found, nil
}

func each[T any](ctx context.Context, items []T, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fileio.Parallelism)
	for i := range items {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// replaced returns the file groups that were overwritten, clustered or dropped. Hudi archives such a commit only once they are deleted.
func (t *table) replaced(ctx context.Context) (map[fileGroup]bool, error) {
	instants := slices.DeleteFunc(slices.Clone(t.completed), func(i instant) bool { return i.action != "replacecommit" })
	lists := make([]map[string][]string, len(instants))
	err := each(ctx, instants, func(ctx context.Context, i int) error {
		c, err := t.readCommit(ctx, instants[i])
		if lists[i] = c.Replaced; c.adoptsFiles() {
			return errs.Errorf(errors.ErrUnsupported, "%s adds another format's files, which only Hudi's metadata table lists; "+
				"set hudi.use_hive_sync_partition=true to take the partitions from the metastore", instants[i].location)
		}
		return err
	})
	replaced := map[fileGroup]bool{}
	for _, list := range lists {
		for folder, ids := range list {
			for _, id := range ids {
				replaced[fileGroup{folder, id}] = true
			}
		}
	}
	return replaced, err
}

// adoptsFiles holds for the commits of Apache XTable, whose folders and files have none of Hudi's marks.
func (c commit) adoptsFiles() bool {
	for _, stats := range c.Written {
		if slices.ContainsFunc(stats, func(s writeStat) bool { return strings.HasSuffix(s.Path, "_hudiext") }) {
			return true
		}
	}
	return false
}

type dataFile struct {
	requested string
	log       bool
	bytes     int64
}

// survey fills in a folder. It counts no file unless Hudi has marked the folder as a partition.
func (t *table) survey(ctx context.Context, f *folder, replaced map[fileGroup]bool) error {
	groups, marked := map[string][]dataFile{}, false
	for file, err := range t.store.List(ctx, fileio.Join(t.location, f.path), "") {
		if err != nil {
			return err
		}
		switch name := file.Name(); {
		case file.Dir && name == metaFolder && f.path != "": // another table
			f.children = nil
			return nil
		case file.Dir && name != metaFolder:
			f.children = append(f.children, folder{path: path.Join(f.path, name)})
		case strings.HasPrefix(name, ".hoodie_partition_metadata"):
			marked = true
		default:
			for _, pattern := range []*regexp.Regexp{baseFileName, logFileName} {
				if match := pattern.FindStringSubmatch(name); match != nil && !replaced[fileGroup{f.path, match[1]}] {
					groups[match[1]] = append(groups[match[1]], dataFile{match[2], pattern == logFileName, file.Length})
				}
			}
		}
	}
	for _, group := range groups {
		for _, file := range t.latestSlice(group) {
			if marked {
				f.files, f.bytes = f.files+1, f.bytes+file.bytes
			}
		}
	}
	return nil
}

// latestSlice is a group's newest committed base file, and the logs that are not yet merged into it.
func (t *table) latestSlice(group []dataFile) (slice []dataFile) {
	var base dataFile
	for _, f := range group {
		if _, done := t.completion(f.requested); done && !f.log && f.requested > base.requested {
			base, slice = f, []dataFile{f}
		}
	}
	for _, f := range group {
		if completed, done := t.completion(f.requested); f.log && (done || t.compactions[f.requested]) && completed >= base.requested {
			slice = append(slice, f)
		}
	}
	return slice
}
