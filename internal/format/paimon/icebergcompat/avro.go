package icebergcompat

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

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
		if err := file.Decode(&r); errors.Is(err, io.EOF) {
			return c, nil
		} else if err != nil {
			return nil, err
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
	for i := 0; i < len(c.records) && err == nil; i++ {
		err = file.Encode(c.records[i])
	}
	if err == nil {
		err = file.Close()
	}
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
