// Package split describes a share of a scan: which part of which file to read, and what to add to its rows or take from them.
// A format writes splits and the reader follows them. They travel as JSON, so they hold no credential.
package split

// Split is a byte range of one data file.
type Split struct {
	// Version names the table and the version that it was planned for. Any other refuses to read it.
	Version string `json:"version"`
	// Schema is the id of the one that it was planned under, to which a query's names refer.
	Schema int  `json:"schema"`
	File   File `json:"file"`
	// Plan is the id of the server's plan that it came from, if the credentials for its files came with that.
	Plan *string `json:"plan,omitempty"`
	// The split has the row groups, or the Avro blocks, that start in this range.
	Start  int64 `json:"start,omitempty"`
	Length int64 `json:"length"`
	// Constants has, by field id, the value of each column that is the same in all rows: the file's identity partition values.
	Constants map[int]Constant `json:"constants,omitempty"`
	Deletes   []Delete         `json:"deletes,omitempty"`
	// FirstRowID and Sequence are what the rows inherit for their lineage, if the file has them.
	FirstRowID *int64 `json:"first-row-id,omitempty"`
	Sequence   *int64 `json:"sequence,omitempty"`
}

// File is a data file or a delete file, as its manifest records it.
type File struct {
	Location string   `json:"location"`
	Encoding Encoding `json:"encoding"`
	// Size and Rows are -1 if they are not known.
	Size int64 `json:"size"`
	Rows int64 `json:"rows"`
}

// Encoding is how a file stores its rows.
type Encoding string

// The encodings.
const (
	Parquet Encoding = "parquet"
	Avro    Encoding = "avro"
	ORC     Encoding = "orc"
	Puffin  Encoding = "puffin"
)

// Constant is one value in Iceberg's binary form for single values, in the column's type or in one that widens to it.
type Constant struct {
	Null  bool   `json:"null,omitempty"`
	Value []byte `json:"value,omitempty"`
}

// Delete is a delete file that applies to a split's data file.
type Delete struct {
	Kind DeleteKind `json:"kind"`
	File File       `json:"file"`
	// Offset and Length place a deletion vector in its Puffin file.
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
	// FieldIDs are the columns that an equality delete compares.
	FieldIDs []int `json:"field-ids,omitempty"`
}

// DeleteKind is how a delete file names the rows that it removes.
type DeleteKind string

// The kinds.
const (
	Positions DeleteKind = "positions"
	Equality  DeleteKind = "equality"
	Vector    DeleteKind = "vector"
)
