// Package manifest writes the manifests and the manifest list of every kind of snapshot, and removes the files of expired ones.
//
// A snapshot is built in these steps:
//
//  1. Check that the table's version can hold the change, and write manifests of its added files (change.go).
//  2. Read the parent's list, with the checks of a plan.
//  3. Rewrite the manifests that hold a removed file: first those of data files, and then those of delete files, which
//     also lose the deletes that no data file is left for (remove.go).
//  4. Merge one tier of small manifests of each spec and content (merge.go).
//  5. Give out sequence numbers and row ids, and write the list (list.go) and the summary (summary.go).
//
// These hold throughout:
//
//   - A file that is carried over keeps its sequence numbers, its snapshot id and its row ids.
//   - A snapshot loses only the files that its change names, and deletes that cannot apply to any of its rows.
//   - No snapshot is built on a damaged list, and no damaged manifest is rewritten.
//   - A total in a summary is true, or is left out.
//   - No file is written twice, so a draft that is built again disturbs no snapshot that it built before.
//
// [Review] holds a snapshot that iceberg-go wrote to the same rules.
//
// The Avro is encoded here (entry.go, schema.go). iceberg-go's writer takes an empty bound for a missing one, and cannot
// write a partition field whose name is not an identifier.
package manifest
