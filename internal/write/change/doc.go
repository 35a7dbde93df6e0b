// Package change works out what a change to an Iceberg table must add and remove, and writes the data and delete files for it.
// It commits nothing: a change of rows is a [manifest.Change], and one of the schema is a list of updates.
//
// A delete takes these steps:
//
//  1. Plan the filter. A file of whose every row the planner proves it true is dropped unread (delete.go).
//  2. Read the positions of the other files' live rows of which it is true.
//  3. Strike those positions: in delete files, or by writing each file's other rows again (strike.go).
//
// These hold throughout:
//
//   - Rows are chosen by the reader that scans use, so a delete removes just the rows that a scan with its filter gives.
//   - A file is read with every delete that applies to it, whatever the filter, so no deleted row is written again.
//   - A delete file is removed only if what takes its place has all of its positions that are in force.
//   - On version 3, a row that is written again keeps its id and its sequence number.
//   - A change holds only for the snapshot that it was worked out on. After a rival's commit, work it out again.
//   - Every file is written through [Table.FS], and the caller removes those of a change that fails or is not committed.
package change
