// Package plan finds the data files of a scan, from manifests that it keeps in a compact form.
//
// A plan takes these steps:
//
//  1. Bind the filter, and project it onto each partition spec (filter.go).
//  2. Read the snapshot's manifest list, and drop the manifests whose partition summaries rule the filter out (list.go).
//  3. Read the manifests that are left, several at a time (manifest.go).
//  4. Keep the files whose partition and column statistics allow a match, and make a task of each (prune.go).
//
// These hold throughout:
//
//   - It takes on only what it fully understands. It declines the rest, such as a snapshot with delete files, and
//     iceberg-go then plans the scan or says what is wrong.
//   - What is cached never changes, and depends on no filter. So all scans of a table share it.
//   - A cached file is given only to the table that it was read for, and only if that may reach its location.
package plan
