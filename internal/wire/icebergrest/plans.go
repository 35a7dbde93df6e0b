package icebergrest

import "encoding/json"

// PlanRequest is the request of PlanScan. With no snapshot, it is for the current one.
type PlanRequest struct {
	SnapshotID        *int64          `json:"snapshot-id,omitempty"`
	Select            []string        `json:"select,omitempty"`
	Filter            json.RawMessage `json:"filter,omitempty"`
	CaseSensitive     *bool           `json:"case-sensitive,omitempty"`
	UseSnapshotSchema bool            `json:"use-snapshot-schema"`
	StatsFields       []string        `json:"stats-fields,omitempty"`
	// These two ask for the changes between two snapshots.
	StartSnapshotID *int64 `json:"start-snapshot-id,omitempty"`
	EndSnapshotID   *int64 `json:"end-snapshot-id,omitempty"`
}

// TasksRequest is the request of FetchTasks.
type TasksRequest struct {
	PlanTask string `json:"plan-task"`
}

// The statuses of a plan that has not failed or been cancelled.
const (
	PlanSubmitted = "submitted"
	PlanCompleted = "completed"
)

// Plan is the reply of PlanScan and FetchPlan.
type Plan struct {
	Status string   `json:"status"`
	ID     string   `json:"plan-id,omitempty"`
	Error  *Problem `json:"error,omitempty"`
	Tasks
	Credentials
}

// Tasks is the reply of FetchTasks, and part of a Plan. A [TaskCodec] writes and reads it.
type Tasks struct {
	Deletes []ContentFile `json:"delete-files,omitempty"`
	Scans   []ScanTask    `json:"file-scan-tasks"`
	More    []string      `json:"plan-tasks,omitempty"`
}

// ScanTask is one data file. Deletes are indexes into those of the same Tasks.
type ScanTask struct {
	File     ContentFile     `json:"data-file"`
	Deletes  []int           `json:"delete-file-references,omitempty"`
	Residual json.RawMessage `json:"residual-filter,omitempty"`
}

// ContentFile is a data file or a delete file. It has no bounds, which the protocol gives as typed values and Java reads as bytes.
type ContentFile struct {
	Content      string            `json:"content"`
	Path         string            `json:"file-path"`
	Format       string            `json:"file-format"`
	SpecID       int               `json:"spec-id"`
	Partition    []json.RawMessage `json:"partition"`
	Size         int64             `json:"file-size-in-bytes"`
	Rows         int64             `json:"record-count"`
	KeyMetadata  string            `json:"key-metadata,omitempty"`
	SplitOffsets []int64           `json:"split-offsets,omitempty"`
	SortOrderID  *int              `json:"sort-order-id,omitempty"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	EqualityIDs  []int             `json:"equality-ids,omitempty"`
	Offset       *int64            `json:"content-offset,omitempty"`
	Length       *int64            `json:"content-size-in-bytes,omitempty"`
	// Referenced is not in the protocol, but Java takes no deletion vector without it.
	Referenced *string `json:"referenced-data-file,omitempty"`

	ColumnSizes *Counts `json:"column-sizes,omitempty"`
	ValueCounts *Counts `json:"value-counts,omitempty"`
	NullCounts  *Counts `json:"null-value-counts,omitempty"`
	NaNCounts   *Counts `json:"nan-value-counts,omitempty"`
}

// Counts has a number for each of some field ids.
type Counts struct {
	Keys   []int   `json:"keys"`
	Values []int64 `json:"values"`
}
