package manifest

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

func summary(parent *table.Snapshot, additions []Addition, given iceberg.Properties) *table.Summary {
	added, partitions := map[string]int64{}, map[string]bool{}
	for _, a := range additions {
		for _, f := range a.Files {
			added["data-files"]++
			added["records"] += f.Count()
			added["files-size"] += f.FileSizeBytes()
			partitions[fmt.Sprint(f.SpecID(), f.Partition())] = true
		}
	}
	props := iceberg.Properties{}
	maps.Copy(props, iceberg.EnvironmentContext())
	maps.Copy(props, given)
	props["changed-partition-count"] = strconv.Itoa(len(partitions))
	for _, name := range []string{"data-files", "records", "files-size", "delete-files", "position-deletes", "equality-deletes"} {
		delete(props, "added-"+name)
		if delete(props, "total-"+name); added[name] > 0 {
			props["added-"+name] = strconv.FormatInt(added[name], 10)
		}
		if before := total(parent, name); before >= 0 { // engines answer count(*) from these, so a guess is worse than none
			props["total-"+name] = strconv.FormatInt(before+added[name], 10)
		}
	}
	return &table.Summary{Operation: table.OpAppend, Properties: props}
}

// total is negative if it is not known.
func total(s *table.Snapshot, name string) int64 {
	switch {
	case s == nil:
		return 0
	case s.Summary == nil:
		return -1
	}
	return s.Summary.Properties.GetInt64("total-"+name, -1)
}
