package catalog

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/lakedial/lakedial/internal/fileio/writelog"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// removeUnused deletes the files of the attempts that did not apply. It runs only at the end, because
// the function may write its files once and add them again in each rerun.
func removeUnused(ctx context.Context, attempts []*attempt) error {
	if len(attempts) == 0 {
		return nil
	}
	last := attempts[len(attempts)-1]
	var unused []string
	for _, a := range attempts {
		if a.outcome == notApplied {
			unused = append(unused, a.written.Files()...)
		}
	}
	if len(unused) == 0 || last.outcome == undecided {
		return nil
	}
	if last.outcome == applied {
		live, err := last.reach(ctx)
		if err != nil {
			return err
		}
		unused = slices.DeleteFunc(unused, func(name string) bool { return live[name] })
	}
	return writelog.Remove(ctx, last.base.FS, unused)
}

// reach returns the files that the attempt's change refers to, other than through older manifests.
func (a *attempt) reach(ctx context.Context) (map[string]bool, error) {
	live := map[string]bool{}
	for _, name := range metadata.StatisticsFiles(a.change.Updates) {
		live[name] = true
	}
	own := a.written.Files()
	var snapshots []table.Snapshot
	for _, s := range metadata.AddedSnapshots(a.change.Updates) {
		snapshots = append(snapshots, *s)
	}
	reached, err := metadata.Reach(ctx, a.base.FS, snapshots, func(m iceberg.ManifestFile) bool { return slices.Contains(own, m.FilePath()) })
	if err == nil {
		err = reached.Gap // a file that could not be read may have named any of ours
	}
	for _, name := range reached.Data {
		live[name] = true
	}
	return live, err
}
