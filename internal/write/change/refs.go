package change

import "github.com/apache/iceberg-go/table"

// Ref returns a branch or a tag, or nil if there is none of that name.
func Ref(meta table.Metadata, name string) *table.SnapshotRef {
	for found, ref := range meta.Refs() {
		if found == name {
			return &ref
		}
	}
	return nil
}

// Head returns the snapshot that a change to a branch follows, or nil before the first. A branch that does not exist starts from main.
func Head(meta table.Metadata, branch string) *table.Snapshot {
	if head := meta.SnapshotByName(branch); head != nil {
		return head
	}
	return meta.CurrentSnapshot()
}

// CheckBranch refuses the name of a tag.
func CheckBranch(meta table.Metadata, name string) error {
	if ref := Ref(meta, name); ref != nil && ref.SnapshotRefType != table.BranchRef {
		return invalid("%q is a tag, and only a branch can be changed", name)
	}
	return nil
}
