// Package checkpoint says how far each writer of a branch has got, by what the branch holds.
//
// A checkpoint is a table property, so that it outlives its snapshot. But no engine that rolls a branch back knows of it,
// so two more things are stored with it (format.go):
//
//   - The anchor is the last snapshot that an appender made on the branch. The properties are true of that snapshot.
//   - A snapshot's summary has a step for each checkpoint that it moved: from where, and to where.
//
// # Reading
//
//  1. If the branch is at the anchor, the properties are the answer. That is all that a running stream pays.
//  2. Otherwise follow the parents of the head and of the anchor until they meet. Undo the steps from the anchor down to there,
//     and redo those from there up to the head (replay.go).
//  3. Where a snapshot on the way has been expired, look for it in the table's earlier metadata files (history.go).
//  4. If those are gone too, a file that the anchor added shows that the branch still holds the anchor (witness.go).
//     Or a step that is left on the branch gives its writer's checkpoint.
//  5. With none of these, the checkpoint is unknown, and says so.
//
// The next commit stores what was found and moves the anchor, so the search is made once.
//
// # Invariants
//
//   - Every snapshot of an appender moves the anchor, and stores every correction, in the same commit.
//   - Retiring is no step, and is never undone: a writer that has no property has no checkpoint, wherever the branch is.
//   - A property that an older release wrote, with no step, is untracked. It is taken at its word unless the table shows
//     a snapshot that may have written it and has left the branch (untracked.go). The next commit adopts it with a step.
package checkpoint
