// Package thriftcodec reads and writes Go structs through a Thrift protocol, by their `thrift:"id"` tags.
//
// A []byte field that is tagged `thrift:"rest"` keeps the fields that the struct does not declare, and writes
// them again. Generated code would drop them, and a metastore commit sends a whole record back.
// An empty string and a nil pointer, slice or map are left out.
package thriftcodec

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"
)

type layout struct {
	ids  []int16 // of each field; -1 for one without an id
	rest int     // the index of the field for the rest, or -1
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{ids: make([]int16, t.NumField()), rest: -1}
	for i := range l.ids {
		tag := t.Field(i).Tag.Get("thrift")
		id, err := strconv.ParseInt(tag, 10, 16)
		if l.ids[i] = int16(id); err != nil {
			l.ids[i] = -1
		}
		if tag == "rest" {
			l.rest = i
		}
	}
	layouts.Store(t, l)
	return l
}

func typeOf(t reflect.Type) thrift.TType {
	switch t.Kind() {
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.Bool:
		return thrift.BOOL
	case reflect.Int16:
		return thrift.I16
	case reflect.Int32:
		return thrift.I32
	case reflect.Int64:
		return thrift.I64
	case reflect.String:
		return thrift.STRING
	case reflect.Slice:
		return thrift.LIST
	case reflect.Map:
		return thrift.MAP
	case reflect.Struct:
		return thrift.STRUCT
	default:
		panic(fmt.Sprintf("thriftcodec: %v has no Thrift type", t))
	}
}

// Write writes a struct.
func Write[T any](ctx context.Context, p thrift.TProtocol, value T) error {
	return write(ctx, p, reflect.ValueOf(value))
}

// Read reads a struct. Memory grows with what arrives, and not with the sizes that it claims.
func Read[T any](ctx context.Context, p thrift.TProtocol, into *T) error {
	return read(ctx, p, reflect.ValueOf(into).Elem())
}
