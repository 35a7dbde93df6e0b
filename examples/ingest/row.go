package main

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// appendRow refuses whatever would lose part of the line. Arrow's own JSON reader drops unknown fields, and rounds.
func appendRow(b *array.RecordBuilder, line string) error {
	var fields map[string]jsontext.Value
	if line[0] != '{' {
		return errors.New("it is not a JSON object")
	} else if err := json.Unmarshal([]byte(line), &fields); err != nil {
		return err
	}
	for i, column := range b.Schema().Fields() {
		if err := appendValue(b.Field(i), column, fields[column.Name]); err != nil {
			return fmt.Errorf("%s: %w", column.Name, err)
		}
		delete(fields, column.Name)
	}
	for name := range fields {
		return fmt.Errorf("the table has no column %q", name)
	}
	return nil
}

func appendValue(b array.Builder, column arrow.Field, value jsontext.Value) (err error) {
	text, misfit := string(value), func() error { return fmt.Errorf("%s is not a value of the type %s", value, column.Type) }
	defer func() {
		if recover() != nil { // as Arrow's builders do for some, such as "Inf" in a decimal
			err = misfit()
		}
	}()
	switch {
	case value == nil || value.Kind() == 'n':
		if !column.Nullable {
			return errors.New("the column needs a value")
		}
		b.AppendNull()
		return nil
	case arrow.IsNested(column.Type.ID()) || value.Kind() == '{' || value.Kind() == '[':
		return errors.New("this example loads no lists, maps or structs")
	case value.Kind() == '"':
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
	}
	if _, temporal := column.Type.(arrow.TemporalWithUnit); temporal && strings.Trim(text, "+-0123456789") == "" {
		return fmt.Errorf("%s could count seconds or any smaller unit; write the time as in ISO 8601", value)
	}
	if builder, ok := b.(*array.StringBuilder); ok { // which would otherwise take "(null)" for a null
		builder.Append(text)
		return nil
	}
	if decimal, ok := column.Type.(arrow.DecimalType); ok {
		if exact, ok := new(big.Rat).SetString(text); ok {
			if digits, finite := exact.FloatPrec(); !finite || digits > int(decimal.GetScale()) {
				return fmt.Errorf("%s has more than %d decimal places", value, decimal.GetScale())
			}
		}
	}
	if text == array.NullValueStr || b.AppendValueFromString(text) != nil {
		return misfit()
	}
	return nil
}
