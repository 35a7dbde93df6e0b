// Package plan finds the files that a scan of an Iceberg snapshot must read, and the delete files that apply to each.
//
// A plan takes these steps:
//
//  1. Read the snapshot's manifest list, and hold it to the totals in the snapshot's summary (list.go).
//  2. Project the filter onto each partition spec, and drop the manifests whose partition summaries rule it out (prune.go).
//  3. Read the delete manifests that are left, and index their files by what they can apply to (deletes.go).
//  4. Read the data manifests that are left, several at a time, each held to the counts that the list has for it (manifest.go).
//  5. Keep the data files whose partition and column statistics allow a match (prune.go).
//  6. Give each its delete files, and hand it over as a task, in the order of the list (planner.go).
//  7. For a reader, cut each task at its file's split offsets, and describe each part as a split (split.go).
//
// A server plans a large table in parts (parts.go). A [Guard] applies the checks of steps 1 and 4 to what iceberg-go reads (guard.go).
//
// These hold throughout:
//
//   - Pruning changes no result. What a statistic proves is for package predicate to say, and one that is missing proves nothing.
//   - A delete file is withheld from a data file only if it cannot remove a row of that file, or, if the request
//     allows it, none of which the filter is true.
//   - A list or a manifest is used whole or not at all. One that is damaged is an error that names it, and is not cached.
//   - What is cached never changes, and depends on no filter and no schema. So all scans of a table share it.
//   - The splits of a file cover each of its bytes once.
//   - No goroutine outlives the call, or the loop, that started it.
package plan
