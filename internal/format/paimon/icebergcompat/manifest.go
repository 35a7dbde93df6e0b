package icebergcompat

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

var (
	listName     = regexp.MustCompile(`(^|/)snap-[^/]*\.avro$`)
	manifestName = regexp.MustCompile(`-m\d+\.avro$`)
)

// mended presents an Avro file as mend leaves it.
func mended(f fileio.File, kind string, limits limit.Limits, mend func(*container) error) (fileio.File, error) {
	content, err := fileio.ReadAll(f, limits.File)
	if err == nil {
		err = avrofile.Check(content, limits)
	}
	if err != nil {
		return nil, err
	}
	c, err := readContainer(bytes.NewReader(content))
	if err == nil {
		err = mend(c)
	}
	if err == nil {
		content, err = c.encode()
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole %s: %w", kind, err)
	}
	return splice(f, 0, content), nil
}

// mendList takes back that added_snapshot_id may be null. It never is, and iceberg-go refuses the declaration.
func mendList(c *container) (err error) {
	c.schema, err = editField(c.schema, "added_snapshot_id", func([]byte) ([]byte, error) { return []byte(`"long"`), nil })
	c.shown = c.schema
	return err
}

// mendManifest supplies the header keys, without which iceberg-go refuses a manifest of deletion vectors, and spells file formats in upper case.
func mendManifest(c *container) (err error) {
	c.keys["content"] = []byte("data")
	if c.keys["format-version"] == nil {
		c.keys["format-version"] = []byte("2") // in a table of format 3 too, whose list may be of either
	}
	for _, entry := range c.records {
		file, _ := entry["data_file"].(record)
		if format, ok := file["file_format"].(string); ok {
			file["file_format"] = strings.ToUpper(format)
		}
		if content, _ := file["content"].(int32); content != int32(iceberg.EntryContentData) {
			c.keys["content"] = []byte("deletes")
		}
	}
	c.shown, err = editField(c.schema, "data_file", func(file []byte) ([]byte, error) { return editField(file, "partition", mendPartition) })
	return err
}

// mendPartition numbers the partition's fields as the spec does. Paimon's earlier releases give no field an id,
// and iceberg-go would take every partition value to be null. Nor does it know Avro's local timestamps, which are Paimon's form for instants,
// or take a name that is not ASCII. It goes by the ids alone.
func mendPartition(partition []byte) ([]byte, error) {
	return editFields(partition, func(i int, value object) error {
		value["field-id"] = []byte(strconv.Itoa(iceberg.PartitionDataIDStart + i))
		value["name"] = fmt.Appendf(nil, `"key%d"`, i)
		value["type"] = bytes.Replace(value["type"], []byte(`"local-timestamp-`), []byte(`"timestamp-`), 1)
		return nil
	})
}
