package paimon

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/partition"
)

// Partition is the files that share the values of a table's partition keys.
type Partition struct {
	Rows, Files, Bytes int64
	values             []value
}

// value is one of a partition's. Paimon names its folder with the text that Java gives the value, which
// is not always one that can be read back or worked out.
type value struct {
	text, folder string
	null         bool
	folderKnown  bool
}

// WithSpec gives a partition its values, from the text that each has in a folder's name.
func (p Partition) WithSpec(spec map[string]string, s *Schema) Partition {
	for _, key := range s.PartitionKeys {
		text, given := spec[key]
		v := value{text: text, folder: text, folderKnown: true}
		switch kind, _ := s.field(key).Type.iceberg(0, 1); kind.(type) {
		case iceberg.DateType:
			if day, err := strconv.ParseInt(text, 10, 32); err == nil {
				v.text = iceberg.Date(day).ToTime().Format(time.DateOnly)
			}
		case iceberg.TimestampType:
			if at, err := time.Parse(toTheMinute, text); err == nil {
				v.text = at.Format(timestampText)
			}
		}
		if !given || text == s.nullName() {
			v = value{null: true, folderKnown: true}
		}
		p.values = append(p.values, v)
	}
	return p
}

const (
	timestampText = "2006-01-02T15:04:05.999999999"
	toTheMinute   = "2006-01-02T15:04"
)

func (s *Schema) nullName() string {
	return cmp.Or(s.Options["partition.default-name"], "__DEFAULT_PARTITION__")
}

func (s *Schema) hasLegacyNames() bool {
	return !strings.EqualFold(s.Options["partition.legacy-name"], "false")
}

func (p Partition) describe(table string, s *Schema) lake.Partition {
	d := lake.Partition{Rows: p.Rows, Files: p.Files, Bytes: p.Bytes}
	escape := func(text string) string { return strings.ReplaceAll(partition.Escape(text), "}", "%7D") }
	segments, located := make([]string, len(p.values)), s.Options["data-file.external-paths"] == ""
	for i, v := range p.values {
		if strings.TrimSpace(v.folder) == "" {
			v.folder = s.nullName()
		}
		key := s.PartitionKeys[i]
		d.Values = append(d.Values, lake.PartitionValue{Key: key, Value: v.text, Null: v.null})
		segments[i], located = escape(key)+"="+escape(v.folder), located && v.folderKnown
	}
	if d.Name = strings.Join(segments, "/"); located {
		if data := s.Options["data-file.path-directory"]; data != "" {
			table = fileio.Join(table, data)
		}
		d.Location = fileio.Join(table, d.Name)
	}
	return d
}
