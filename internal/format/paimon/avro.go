package paimon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// records yields a few fields of an Avro file's records, up to the first error. Each field of the struct R has an avro tag that is only a name.
func records[R any](content []byte) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		var none R
		file, err := ocf.NewReader(bytes.NewReader(content), ocf.WithReaderSchemaFunc(func(r *ocf.Reader) (*avro.Schema, error) {
			root := r.Schema().Root()
			if err := narrow(root, reflect.TypeFor[R]()); err != nil {
				return nil, err
			}
			return root.Schema()
		}))
		if err != nil {
			yield(none, err)
			return
		}
		defer file.Close()
		for {
			record := none
			if err := file.Decode(&record); errors.Is(err, io.EOF) || !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// narrow keeps the writer's names for records, which differ between writers, and which a reader's schema must repeat.
func narrow(record *avro.SchemaNode, to reflect.Type) error {
	var kept []avro.SchemaField
	for wanted := range to.Fields() {
		name := wanted.Tag.Get("avro")
		i := slices.IndexFunc(record.Fields, func(f avro.SchemaField) bool { return f.Name == name })
		if i < 0 {
			return fmt.Errorf("its records have no field %s", name)
		}
		field := record.Fields[i]
		if wanted.Type.Kind() == reflect.Struct {
			if err := narrow(&field.Type, wanted.Type); err != nil {
				return err
			}
		}
		kept = append(kept, field)
	}
	record.Fields = kept
	return nil
}
