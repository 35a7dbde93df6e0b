package ingest

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// A checkpoint is a table property, so that it outlives its snapshot. docs/ingest.md has the format.

func markerKey(branch, writer string) string {
	return "lakedial.ingest." + url.QueryEscape(branch) + "/" + url.QueryEscape(writer)
}

func (c Checkpoint) marker() string {
	return strconv.FormatInt(c.Sequence, 10) + ":" + url.QueryEscape(c.Position)
}

// readMarker does not take a damaged checkpoint for none, which would let every batch land again.
func readMarker(props iceberg.Properties, branch, writer string) (Checkpoint, error) {
	key := markerKey(branch, writer)
	value, found := props[key]
	if !found {
		return Checkpoint{}, nil
	}
	number, escaped, _ := strings.Cut(value, ":")
	sequence, err := strconv.ParseInt(number, 10, 64)
	position, escapeErr := url.QueryUnescape(escaped)
	if err != nil || escapeErr != nil || sequence < 1 {
		return Checkpoint{}, fmt.Errorf(
			"%w: the table's property %s is not a checkpoint; restore it from an older metadata file, or retire the writer",
			table.ErrInvalidMetadata, key)
	}
	return Checkpoint{sequence, position}, nil
}
