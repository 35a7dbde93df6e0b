package hudi

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Partitions returns, by name, the partitions that have a committed file and may hold a row that matches filter, which may be nil.
func (t *table) Partitions(ctx context.Context, filter iceberg.BooleanExpression) ([]lake.Partition, error) {
	d, err := t.Describe(ctx)
	if err != nil {
		return nil, err
	}
	keys := t.partitionKeys()
	matches, err := matcher(d.Schema, keys, filter)
	// Early versions do not record their partition fields, so only the key generator tells that there are none.
	generator := strings.ToLower(t.keyGenerator())
	if err != nil || strings.Contains(generator, "nonpartition") || strings.HasPrefix(generator, "non_partition") {
		return nil, err
	}
	folders, err := t.folders(ctx)
	if err != nil {
		return nil, err
	}
	var partitions []lake.Partition
	for _, f := range folders {
		p := lake.Partition{Name: f.path, Location: fileio.Join(t.location, f.path), Values: t.partitionValues(f.path, keys),
			Rows: -1, Files: f.files, Bytes: f.bytes}
		if p.Values != nil {
			p.Name = partition.Name(p.Values)
		}
		// Before version 5, null was written as "default", which is also a value.
		isDefault := func(v lake.PartitionValue) bool { return v.Value == "default" }
		unsure := p.Values == nil || t.version < 5 && slices.ContainsFunc(p.Values, isDefault)
		if unsure || matches(p.Values) {
			partitions = append(partitions, p)
		}
	}
	return partition.Select(d, partitions, nil)
}

// matcher does not rule out a partition by a derived value, since the filter is about the column's.
func matcher(schema *iceberg.Schema, keys []partitionKey, filter iceberg.BooleanExpression) (func([]lake.PartitionValue) bool, error) {
	if filter == nil {
		return func([]lake.PartitionValue) bool { return true }, nil
	}
	var (
		fields []iceberg.NestedField
		places []int
	)
	for i, key := range keys {
		if column, ok := schema.FindFieldByNameCaseInsensitive(key.name); ok && !key.derived {
			fields, places = append(fields, iceberg.NestedField{ID: i + 1, Name: key.name, Type: column.Type}), append(places, i)
		}
	}
	plain := iceberg.NewSchema(0, fields...)
	filter, err := partition.Project(schema, plain, filter)
	if err != nil {
		return nil, err
	}
	matches, err := partition.Matcher(plain, filter)
	return func(all []lake.PartitionValue) bool {
		values := make([]lake.PartitionValue, len(places))
		for i, place := range places {
			values[i] = all[place]
		}
		return matches(values)
	}, err
}

// partitionValues returns nil if a folder's path cannot be shared out among the keys.
func (t *table) partitionValues(path string, keys []partitionKey) (values []lake.PartitionValue) {
	for i, text := range split(path, keys) {
		if t.is("hoodie.datasource.write.partitionpath.urlencode", "true") {
			text = partition.Unescape(text)
		}
		if text == partition.Null {
			text = ""
		}
		values = append(values, lake.PartitionValue{Key: keys[i].name, Value: text, Null: text == ""})
	}
	return values
}

// split allows for values that hold a "/", which Hudi leaves as it is unless told to escape it.
func split(path string, keys []partitionKey) []string {
	if texts := splitHiveStyle(path, keys); texts != nil {
		return texts
	}
	texts := strings.Split(path, "/")
	extra, long := len(texts)-len(keys), 0
	if extra == 0 {
		return texts
	}
	if len(keys) != 1 { // only a formatted time can be taken to be the long one
		derived := func(key partitionKey) bool { return key.derived }
		long = slices.IndexFunc(keys, derived)
		if extra < 0 || long < 0 || slices.ContainsFunc(keys[long+1:], derived) {
			return nil
		}
	}
	return slices.Replace(texts, long, long+extra+1, strings.Join(texts[long:long+extra+1], "/"))
}

func splitHiveStyle(path string, keys []partitionKey) (texts []string) {
	rest := "/" + path
	for _, key := range keys {
		before, after, ok := strings.Cut(rest, "/"+key.name+"=")
		if !ok {
			return nil
		}
		texts, rest = append(texts, before), after
	}
	if len(texts) == 0 || texts[0] != "" {
		return nil
	}
	return append(texts[1:], rest)
}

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
		countFiles := func(ctx context.Context, i int, _ folder) error { return t.countFiles(ctx, &level[i], replaced) }
		if err := fileio.InParallel(ctx, level, countFiles); err != nil {
			return nil, err
		}
		var next []folder
		for _, f := range level {
			next = append(next, f.children...)
			if f.files > 0 && f.path != "" {
				found = append(found, f)
			}
		}
		level = next
	}
	return found, nil
}

// replaced returns the file groups that were overwritten, clustered or dropped. Hudi archives such a commit only once they are deleted.
func (t *table) replaced(ctx context.Context) (map[fileGroup]bool, error) {
	instants := slices.DeleteFunc(slices.Clone(t.completed), func(i instant) bool { return i.action != "replacecommit" })
	lists := make([]map[string][]string, len(instants))
	err := fileio.InParallel(ctx, instants, func(ctx context.Context, i int, replacement instant) error {
		c, err := t.readCommit(ctx, replacement)
		lists[i] = c.Replaced
		if c.adoptsFiles() {
			return errs.Errorf(errors.ErrUnsupported, "%s adds another format's files, which only Hudi's metadata table lists; "+
				"set hudi.use_hive_sync_partition=true to take the partitions from the metastore", replacement.location)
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

// countFiles fills in a folder. It counts no file unless Hudi has marked the folder as a partition.
func (t *table) countFiles(ctx context.Context, f *folder, replaced map[fileGroup]bool) error {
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
	if !marked {
		return nil
	}
	for _, group := range groups {
		for _, file := range t.latestSlice(group) {
			f.files, f.bytes = f.files+1, f.bytes+file.bytes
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
