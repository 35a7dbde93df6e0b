package published

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/internal/files"
)

var (
	manifestName = regexp.MustCompile(`-m\d+\.avro$`)

	headerSchema = avro.MustParse(`{"type":"record","name":"header","fields":[
		{"name":"magic","type":{"type":"fixed","name":"magic","size":4}},{"name":"keys","type":{"type":"map","values":"bytes"}}]}`)
)

type header struct {
	Magic [4]byte           `avro:"magic"`
	Keys  map[string][]byte `avro:"keys"`
}

// withHeaderKeys gives a manifest the keys that Paimon leaves out. Without them, iceberg-go refuses one that lists deletion vectors.
func withHeaderKeys(f files.File, meta table.Metadata) (files.File, error) {
	content, err := io.ReadAll(f)
	if err != nil {
		return nil, err
	}
	var h header
	blocks, err := headerSchema.Decode(content, &h)
	if err == nil && h.Keys["format-version"] == nil {
		if err = h.complete(content, meta); err == nil {
			content, err = headerSchema.Encode(&h)
			content = append(content, blocks...)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole manifest: %w", err)
	}
	return splice(f, 0, content), nil
}

func (h header) complete(content []byte, meta table.Metadata) error {
	entries, err := ocf.NewReader(bytes.NewReader(content))
	if err != nil {
		return err
	}
	defer entries.Close()
	var first struct {
		File struct {
			Content iceberg.ManifestEntryContent `avro:"content"`
		} `avro:"data_file"`
	}
	if err := entries.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	// It says 2 in a table of format 3 too, whose list may be of either.
	h.Keys["format-version"], h.Keys["content"] = []byte(strconv.Itoa(min(meta.Version(), 2))), []byte("data")
	if first.File.Content != iceberg.EntryContentData {
		h.Keys["content"] = []byte("deletes")
	}
	h.Keys["avro.schema"], err = withPartitionIDs(h.Keys["avro.schema"])
	return err
}

// withPartitionIDs numbers the partition's fields as the spec does. Paimon's earlier releases give no field an id,
// and iceberg-go would take every partition value to be null.
func withPartitionIDs(schema []byte) ([]byte, error) {
	return editFields(schema, func(_ int, entry object) (err error) {
		if string(entry["name"]) != `"data_file"` {
			return nil
		}
		entry["type"], err = editFields(entry["type"], func(_ int, file object) (err error) {
			if string(file["name"]) != `"partition"` {
				return nil
			}
			file["type"], err = editFields(file["type"], func(i int, value object) error {
				value["field-id"] = []byte(strconv.Itoa(iceberg.PartitionDataIDStart + i))
				return nil
			})
			return err
		})
		return err
	})
}

type object = map[string]json.RawMessage

// editFields passes each field of an Avro record's schema to edit.
func editFields(schema []byte, edit func(position int, field object) error) (_ []byte, err error) {
	var (
		record object
		fields []object
	)
	if err = json.Unmarshal(schema, &record); err == nil {
		err = json.Unmarshal(record["fields"], &fields)
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		err = edit(i, fields[i])
	}
	if err == nil {
		record["fields"], err = json.Marshal(fields)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(record)
}
