// Package keys applies upserts and deletes by key, as new data files and deletes by position.
//
// [Write] stores a stream of changes, and [Deletes] takes keys alone. Neither looks at the table's rows, so what they give
// is good for any later state of the table. [Resolve] applies it to one state:
//
//  1. Gather the keys that the batches touch, each with the number of its last change (set.go).
//  2. Plan the data files whose partitions and statistics allow one of them (filter.go).
//  3. Find the keys in those files, and in the batches' own that a later change may outdate: in a file's index if it is cached,
//     and else by reading its key columns (search.go, index.go).
//  4. Strike the rows that were found (resolve.go).
//
// These hold throughout:
//
//   - Two keys are the same just if they are spelled alike (spell.go). A hash only narrows the keys that are compared.
//   - An index has every row of its file, deleted or not, so no commit makes it stale.
//   - The files of one part of a batch hold a key at most once. So a row's key and part tell whether it is outdated, in
//     whatever order it was written.
//   - Memory goes with the keys of the batches and the bound of the cache, and not with the size of the table.
package keys
