package icebergrest

import "encoding/json"

// PlanRequest is the request of PlanScan.
type PlanRequest struct {
	SnapshotID        int64           `json:"snapshot-id"`
	Select            []string        `json:"select,omitempty"`
	Filter            json.RawMessage `json:"filter,omitempty"`
	MinRows           *int64          `json:"min-rows-requested,omitempty"`
	CaseSensitive     *bool           `json:"case-sensitive,omitempty"`
	UseSnapshotSchema *bool           `json:"use-snapshot-schema,omitempty"`
}

// TasksRequest is the request of FetchTasks.
type TasksRequest struct {
	PlanTask string `json:"plan-task"`
}

// Plan is the reply of PlanScan and FetchPlan.
type Plan struct {
	Status string   `json:"status"`
	ID     string   `json:"plan-id"`
	Error  *Problem `json:"error"`
	Tasks
	Credentials
}

// Tasks is the reply of FetchTasks, and part of a Plan.
type Tasks struct {
	Deletes []ContentFile `json:"delete-files"`
	Scans   []ScanTask    `json:"file-scan-tasks"`
	More    []string      `json:"plan-tasks"`
}

// ScanTask is one data file. Deletes are indexes into those of the same Tasks.
type ScanTask struct {
	File     ContentFile     `json:"data-file"`
	Deletes  []int           `json:"delete-file-references"`
	Residual json.RawMessage `json:"residual-filter"`
}

// ContentFile is a data file or a delete file, without the statistics of its columns, which we do not ask for.
type ContentFile struct {
	Content      string            `json:"content"`
	Path         string            `json:"file-path"`
	Format       string            `json:"file-format"`
	SpecID       int               `json:"spec-id"`
	Partition    []json.RawMessage `json:"partition"`
	Size         int64             `json:"file-size-in-bytes"`
	Rows         int64             `json:"record-count"`
	KeyMetadata  string            `json:"key-metadata"`
	SplitOffsets []int64           `json:"split-offsets"`
	SortOrderID  *int              `json:"sort-order-id"`
	FirstRowID   *int64            `json:"first-row-id"`
	EqualityIDs  []int             `json:"equality-ids"`
	Offset       *int64            `json:"content-offset"`
	Length       *int64            `json:"content-size-in-bytes"`
}
