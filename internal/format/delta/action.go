package delta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
)

// action is a line of a commit, or a row of a checkpoint.
type action struct {
	header
	Add     *dataFile `json:"add"`
	Remove  *dataFile `json:"remove"`
	Sidecar *dataFile `json:"sidecar"`

	source       string
	checkpointed bool
}

// header has the actions that are about the table as a whole.
type header struct {
	Metadata *metadata `json:"metaData"`
	Protocol *protocol `json:"protocol"`
}

type metadata struct {
	ID               string            `json:"id"`
	Description      string            `json:"description"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

type protocol struct {
	Reader         int      `json:"minReaderVersion"`
	Writer         int      `json:"minWriterVersion"`
	ReaderFeatures []string `json:"readerFeatures"`
	WriterFeatures []string `json:"writerFeatures"`
}

type dataFile struct {
	Path   string            `json:"path"`
	Values map[string]string `json:"partitionValues"` // null and the empty string mean the same
	Size   int64             `json:"size"`
	Rows   rowCount          `json:"stats"`
	Vector deletionVector    `json:"deletionVector"`
}

type deletionVector struct {
	Storage string `json:"storageType"`
	Path    string `json:"pathOrInlineDv"`
	Offset  int64  `json:"offset"`
}

// rowCount is all that is kept of a file's statistics, which are JSON inside a string.
type rowCount struct {
	n     int64
	known bool
}

// UnmarshalJSON does not fail, since statistics are optional.
func (r *rowCount) UnmarshalJSON(text []byte) error {
	statistics, _ := jsontext.AppendUnquote(nil, text)
	*r = countRows(statistics)
	return nil
}

func countRows(statistics []byte) rowCount {
	var s struct {
		Rows *int64 `json:"numRecords"`
	}
	if json.Unmarshal(statistics, &s, lenient) != nil || s.Rows == nil {
		return rowCount{}
	}
	return rowCount{*s.Rows, true}
}

// lenient allows what Java's readers do. A string that statistics cut short may end in half a character.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// readJSON returns the actions of a commit or a checkpoint, last first. It reads to the end, to know that the file is whole.
func (l *log) readJSON(ctx context.Context, location string, withFiles bool) (actions []action, _ error) {
	file, err := l.store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A commit is not packed, and may add millions of files, so the limit is on each action.
	bounded := &limit.Reader{From: file, Most: l.store.Limits().File}
	for in, n := jsontext.NewDecoder(bounded, lenient), 0; ; n++ {
		bounded.Renew()
		a := action{source: location}
		if withFiles {
			err = json.UnmarshalDecode(in, &a)
		} else {
			err = json.UnmarshalDecode(in, &a.header)
		}
		switch {
		case errors.Is(err, io.EOF) && n > 0:
			slices.Reverse(actions)
			return actions, nil
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s is truncated: it is empty", location)
		case err != nil:
			return nil, unreadable(location, err)
		case a != action{source: location}:
			actions = append(actions, a)
		}
	}
}

func unreadable(location string, err error) error {
	if errors.As(err, new(*fs.PathError)) || errors.Is(err, errs.ErrUnavailable) || errors.Is(err, limit.ErrExceeded) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("read %s: %w", location, err)
	}
	return fmt.Errorf("%s is truncated or damaged: %w", location, err)
}
