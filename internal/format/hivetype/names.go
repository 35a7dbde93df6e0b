package hivetype

import (
	"errors"

	"github.com/apache/iceberg-go"
)

// CheckNames refuses a field with no name, at any depth. iceberg-go would write such a schema, and not read it back.
func CheckNames(fields ...iceberg.NestedField) error {
	for _, f := range fields {
		if f.Name == "" {
			return errors.New("a field has no name")
		}
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			if err := CheckNames(nested.Fields()...); err != nil {
				return err
			}
		}
	}
	return nil
}
