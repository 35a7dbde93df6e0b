package manifest

import (
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// measure is something that a summary counts.
type measure int

const (
	dataFiles measure = iota
	records
	deleteFiles
	filesSize
	positionDeletes
	equalityDeletes
	// The rest have no total.
	positionDeleteFiles
	equalityDeleteFiles
	vectors
	measures
)

var measureNames = [measures]string{"data-files", "records", "delete-files", "files-size", "position-deletes", "equality-deletes",
	"position-delete-files", "equality-delete-files", "dvs"}

func (m measure) addedKey() string { return "added-" + measureNames[m] }
func (m measure) totalKey() string { return "total-" + measureNames[m] }

func (m measure) removedKey() string {
	if m == dataFiles || m == records {
		return "deleted-" + measureNames[m]
	}
	return "removed-" + measureNames[m]
}

type tally [measures]int64

func (t *tally) add(f iceberg.DataFile) {
	size, files, rows := f.FileSizeBytes(), dataFiles, records
	switch {
	case isVector(f):
		size, files, rows = orZero(f.ContentSizeInBytes()), vectors, positionDeletes
	case f.ContentType() == iceberg.EntryContentPosDeletes:
		files, rows = positionDeleteFiles, positionDeletes
	case f.ContentType() == iceberg.EntryContentEqDeletes:
		files, rows = equalityDeleteFiles, equalityDeletes
	}
	t[filesSize] += size
	t[files]++
	t[rows] += f.Count()
	if files != dataFiles {
		t[deleteFiles]++
	}
}

// changes counts the files that a snapshot adds and removes.
type changes struct {
	added, removed tally
	partitions     map[partitionKey]bool
}

type partitionKey struct {
	spec   int32
	values string
}

func (c *changes) add(e entry, partition tuple) {
	switch e.status {
	case iceberg.EntryStatusADDED:
		c.added.add(e.File)
	case iceberg.EntryStatusDELETED:
		c.removed.add(e.File)
	default:
		return
	}
	c.touch(partitionKey{e.File.SpecID(), partition.key()})
}

func (c *changes) touch(key partitionKey) {
	if c.partitions == nil {
		c.partitions = map[partitionKey]bool{}
	}
	c.partitions[key] = true
}

func (c *changes) merge(other changes) {
	for m := range measures {
		c.added[m] += other.added[m]
		c.removed[m] += other.removed[m]
	}
	for key := range other.partitions {
		c.touch(key)
	}
}

func summary(op table.Operation, given iceberg.Properties, c changes, parent *table.Snapshot, manifests []listed) *table.Summary {
	props := iceberg.Properties{}
	maps.Copy(props, iceberg.EnvironmentContext())
	maps.Copy(props, given)
	delete(props, "operation")
	set := func(key string, n, least int64) {
		delete(props, key)
		if n >= least {
			props[key] = strconv.FormatInt(n, 10)
		}
	}
	set("changed-partition-count", int64(len(c.partitions)), 0)
	for m, total := range totals(c, parent, manifests) {
		set(measure(m).addedKey(), c.added[m], 1)
		set(measure(m).removedKey(), c.removed[m], 1)
		set(measure(m).totalKey(), total, 0)
	}
	return &table.Summary{Operation: op, Properties: props}
}

// totals has a negative number for what is not known. Engines answer count(*) from these, so a guess is worse than none.
//
// The list has the files and the rows. The others can only be carried on from the parent's summary,
// which is believed if it is right about the files.
func totals(c changes, parent *table.Snapshot, manifests []listed) tally {
	var known tally
	for _, m := range manifests {
		if m.Deletes {
			known[deleteFiles] += m.live().Files
			continue
		}
		known[dataFiles] += m.live().Files
		known[records] += m.live().Rows
	}
	carried := func(m measure) int64 {
		if parent == nil || parent.Summary == nil {
			return -1
		}
		before := parent.Summary.Properties.GetInt64(m.totalKey(), -1)
		if before < 0 {
			return -1
		}
		return before + c.added[m] - c.removed[m]
	}
	// carry takes the counts of the files that a measure is a sum over.
	carry := func(m measure, over ...measure) int64 {
		allNew, agrees := true, true
		for _, files := range over {
			allNew = allNew && known[files] == c.added[files]
			agrees = agrees && max(carried(files), 0) == known[files]
		}
		switch {
		case allNew:
			return c.added[m]
		case agrees:
			return carried(m)
		}
		return -1
	}
	known[filesSize] = carry(filesSize, dataFiles, deleteFiles)
	known[positionDeletes], known[equalityDeletes] = carry(positionDeletes, deleteFiles), carry(equalityDeletes, deleteFiles)
	known[positionDeleteFiles], known[equalityDeleteFiles], known[vectors] = -1, -1, -1
	return known
}
