package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakedial/lakedial/catalog/lake"
)

// checksum is what the writer of a version took the table to be. Nothing else shows a commit that was cut between two lines.
type checksum struct {
	Metadata *metadata `json:"metadata"`
	Protocol *protocol `json:"protocol"`
	Files    *int64    `json:"numFiles"`

	location string
}

// checksum is empty if the latest version has none that can be read: it is optional, and is not written atomically.
func (l *log) checksum(ctx context.Context) (checksum, error) {
	if !l.checksums[l.version] {
		return checksum{}, nil
	}
	sum := checksum{location: l.path(fmt.Sprintf("%020d.crc", l.version))}
	text, err := l.store.ReadFile(ctx, sum.location)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return checksum{}, err
	}
	if json.Unmarshal(text, &sum, lenient) != nil {
		sum = checksum{}
	}
	return sum, nil
}

func (c checksum) checkHeader(h header) error {
	if c.Metadata != nil && !sameJSON(c.Metadata.Schema, h.Metadata.Schema) {
		return fmt.Errorf("the log is truncated or damaged: %s has another schema", c.location)
	}
	lacks := func(feature string) bool { return !slices.Contains(h.Protocol.ReaderFeatures, feature) }
	if c.Protocol != nil && (c.Protocol.Reader != h.Protocol.Reader || slices.ContainsFunc(c.Protocol.ReaderFeatures, lacks)) {
		return fmt.Errorf("the log is truncated or damaged: %s has another protocol", c.location)
	}
	return nil
}

func (c checksum) checkFiles(partitions []lake.Partition) error {
	var found int64
	for _, p := range partitions {
		found += p.Files
	}
	if c.Files != nil && *c.Files != found {
		return fmt.Errorf("the log is truncated or damaged: it gives %d files, and %s says %d", found, c.location, *c.Files)
	}
	return nil
}

// sameJSON takes what is not JSON to be no evidence of a difference.
func sameJSON(a, b string) bool {
	left, right := jsontext.Value(a), jsontext.Value(b)
	return left.Canonicalize() != nil || right.Canonicalize() != nil || bytes.Equal(left, right)
}
