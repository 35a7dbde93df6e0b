package icebergcompat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/limit"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/wire/avrofile"
)

var (
	listName     = regexp.MustCompile(`(^|/)snap-[^/]*\.avro$`)
	manifestName = regexp.MustCompile(`-m\d+\.avro$`)
)

// repaired presents an Avro file as repair leaves it.
func repaired(f fileio.File, kind string, limits limit.Limits, repair func(*container) error) (fileio.File, error) {
	content, err := fileio.ReadAll(f, limits.File)
	if err != nil {
		return nil, err
	}
	if err := avrofile.Check(content, limits); err != nil {
		return nil, err
	}
	if content, err = editContainer(content, repair); err != nil {
		return nil, fmt.Errorf("it is not a whole %s: %w", kind, err)
	}
	return splice(f, 0, content), nil
}

func editContainer(content []byte, edit func(*container) error) ([]byte, error) {
	c, err := readContainer(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if err := edit(c); err != nil {
		return nil, err
	}
	return c.encode()
}

// repairList takes back that added_snapshot_id may be null. It never is, and iceberg-go refuses the declaration.
func repairList(c *container) (err error) {
	c.schema, err = editField(c.schema, "added_snapshot_id", func([]byte) ([]byte, error) { return []byte(`"long"`), nil })
	c.shown = c.schema
	return err
}

// repairManifest supplies the header keys, without which iceberg-go refuses a manifest of deletion vectors, and spells file
// formats in upper case.
func repairManifest(c *container) (err error) {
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
	c.shown, err = editField(c.schema, "data_file", func(file []byte) ([]byte, error) {
		return editField(file, "partition", repairPartition)
	})
	return err
}

// repairPartition numbers the partition's fields as the spec does. Paimon's earlier releases give no field an id,
// and iceberg-go would take every partition value to be null. Nor does it know Avro's local timestamps, which are
// Paimon's form for instants, or take a name that is not ASCII. It goes by the ids alone.
func repairPartition(partition []byte) ([]byte, error) {
	return editFields(partition, func(i int, value object) error {
		value["field-id"] = []byte(strconv.Itoa(iceberg.PartitionDataIDStart + i))
		value["name"] = fmt.Appendf(nil, `"key%d"`, i)
		value["type"] = bytes.Replace(value["type"], []byte(`"local-timestamp-`), []byte(`"timestamp-`), 1)
		return nil
	})
}

// record has whatever fields the writer's release gives it.
type record = map[string]any

// container is an Avro file, taken apart.
type container struct {
	schema  []byte
	shown   []byte            // is what the header says: the schema, or one with the same encoding
	keys    map[string][]byte // those that are not Avro's own
	records []record
}

// anyNames allows what Java's Avro does, which is any letter.
var anyNames = avro.WithLaxNames(nil)

// plain leaves out the logical types, so that each value is written again just as it was read.
func plain(text []byte) (*avro.Schema, error) {
	schema, err := avro.Parse(string(text), anyNames)
	if err != nil {
		return nil, err
	}
	return avro.Parse(string(schema.Canonical()), anyNames)
}

func readContainer(from io.Reader) (*container, error) {
	file, err := ocf.NewReader(from, ocf.WithSchemaOpts(anyNames),
		ocf.WithReaderSchemaFunc(func(r *ocf.Reader) (*avro.Schema, error) { return plain(r.Metadata()["avro.schema"]) }))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c := &container{schema: file.Metadata()["avro.schema"], keys: maps.Clone(file.Metadata())}
	maps.DeleteFunc(c.keys, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	for {
		var r record
		if err := file.Decode(&r); err != nil {
			return c, errs.Unless(err, io.EOF)
		}
		c.records = append(c.records, r)
	}
}

func (c *container) encode() ([]byte, error) {
	schema, err := plain(c.schema)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	file, err := ocf.NewWriter(&content, schema, ocf.WithSchema(string(c.shown)), ocf.WithMetadata(c.keys))
	if err != nil {
		return nil, err
	}
	for _, r := range c.records {
		if err := file.Encode(r); err != nil {
			return nil, err
		}
	}
	err = file.Close()
	return content.Bytes(), err
}

type object = map[string]json.RawMessage

// editField passes the type of one field of a record's schema to edit.
func editField(schema []byte, name string, edit func(kind []byte) ([]byte, error)) ([]byte, error) {
	return editFields(schema, func(_ int, field object) (err error) {
		if string(field["name"]) == `"`+name+`"` {
			field["type"], err = edit(field["type"])
			delete(field, "default")
		}
		return err
	})
}

// editFields passes each field of an Avro record's schema to edit.
func editFields(schema []byte, edit func(position int, field object) error) (_ []byte, err error) {
	var (
		record object
		fields []object
	)
	if err := json.Unmarshal(schema, &record); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(record["fields"], &fields); err != nil {
		return nil, err
	}
	for i, field := range fields {
		if err := edit(i, field); err != nil {
			return nil, err
		}
	}
	if record["fields"], err = json.Marshal(fields); err != nil {
		return nil, err
	}
	return json.Marshal(record)
}
