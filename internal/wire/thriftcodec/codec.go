// Package thriftcodec reads and writes Go structs through a Thrift protocol, by their `thrift:"id"` tags.
//
// A []byte field that is tagged `thrift:"rest"` keeps the fields that the struct does not declare, and writes
// them again. Generated code would drop them, and a metastore commit sends a whole record back.
// An empty string and a nil pointer, slice or map are left out.
package thriftcodec

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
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
		l.ids[i] = -1
		if id, err := strconv.ParseInt(tag, 10, 16); err == nil {
			l.ids[i] = int16(id)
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

// finish runs the calls that end a value, unless it has failed with err.
func finish(ctx context.Context, err error, ends ...func(context.Context) error) error {
	for i := 0; i < len(ends) && err == nil; i++ {
		err = ends[i](ctx)
	}
	return err
}

var errElements = errors.New("a list or a map holds another type than it should")

func read(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return read(ctx, p, v.Elem())
	case reflect.Bool:
		value, err := p.ReadBool(ctx)
		v.SetBool(value)
		return err
	case reflect.Int16:
		value, err := p.ReadI16(ctx)
		v.SetInt(int64(value))
		return err
	case reflect.Int32:
		value, err := p.ReadI32(ctx)
		v.SetInt(int64(value))
		return err
	case reflect.Int64:
		value, err := p.ReadI64(ctx)
		v.SetInt(value)
		return err
	case reflect.String:
		value, err := p.ReadString(ctx)
		v.SetString(value)
		return err
	case reflect.Slice:
		return readList(ctx, p, v)
	case reflect.Map:
		return readMap(ctx, p, v)
	default:
		return readStruct(ctx, p, v)
	}
}

func readList(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	kind, size, err := p.ReadListBegin(ctx)
	if err == nil && size > 0 && kind != typeOf(v.Type().Elem()) {
		return errElements
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for i := 0; i < size && err == nil; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		err = read(ctx, p, v.Index(i))
	}
	return finish(ctx, err, p.ReadListEnd)
}

func readMap(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	keyKind, valueKind, size, err := p.ReadMapBegin(ctx)
	if err == nil && size > 0 && (keyKind != typeOf(v.Type().Key()) || valueKind != typeOf(v.Type().Elem())) {
		return errElements
	}
	v.Set(reflect.MakeMap(v.Type()))
	for i := 0; i < size && err == nil; i++ {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := read(ctx, p, key); err != nil {
			return err
		}
		err = read(ctx, p, value)
		v.SetMapIndex(key, value)
	}
	return finish(ctx, err, p.ReadMapEnd)
}

func readStruct(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	var rest bytes.Buffer
	l := layoutOf(v.Type())
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if kind == thrift.STOP {
			break
		}
		if i := slices.Index(l.ids, id); id >= 0 && i >= 0 && typeOf(v.Field(i).Type()) == kind {
			err = read(ctx, p, v.Field(i))
		} else {
			err = copyField(ctx, p, binaryOn(&rest), kind, id, 0)
		}
		if err = finish(ctx, err, p.ReadFieldEnd); err != nil {
			return err
		}
	}
	if l.rest >= 0 {
		v.Field(l.rest).SetBytes(rest.Bytes())
	}
	return p.ReadStructEnd(ctx)
}

func write(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer:
		return write(ctx, p, v.Elem())
	case reflect.Bool:
		return p.WriteBool(ctx, v.Bool())
	case reflect.Int16:
		return p.WriteI16(ctx, int16(v.Int())) //nolint:gosec // its kind
	case reflect.Int32:
		return p.WriteI32(ctx, int32(v.Int())) //nolint:gosec // its kind
	case reflect.Int64:
		return p.WriteI64(ctx, v.Int())
	case reflect.String:
		return p.WriteString(ctx, v.String())
	case reflect.Slice:
		err := p.WriteListBegin(ctx, typeOf(v.Type().Elem()), v.Len())
		for i := 0; i < v.Len() && err == nil; i++ {
			err = write(ctx, p, v.Index(i))
		}
		return finish(ctx, err, p.WriteListEnd)
	case reflect.Map:
		err := p.WriteMapBegin(ctx, typeOf(v.Type().Key()), typeOf(v.Type().Elem()), v.Len())
		for entry := v.MapRange(); err == nil && entry.Next(); {
			if err := write(ctx, p, entry.Key()); err != nil {
				return err
			}
			err = write(ctx, p, entry.Value())
		}
		return finish(ctx, err, p.WriteMapEnd)
	default:
		return writeStruct(ctx, p, v)
	}
}

func writeStruct(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	if err := p.WriteStructBegin(ctx, ""); err != nil {
		return err
	}
	l := layoutOf(v.Type())
	for i, id := range l.ids {
		field := v.Field(i)
		if id < 0 || isAbsent(field) {
			continue
		}
		if err := p.WriteFieldBegin(ctx, "", typeOf(field.Type()), id); err != nil {
			return err
		}
		if err := finish(ctx, write(ctx, p, field), p.WriteFieldEnd); err != nil {
			return err
		}
	}
	var err error
	if l.rest >= 0 && v.Field(l.rest).Len() > 0 {
		kept := append(bytes.Clone(v.Field(l.rest).Bytes()), thrift.STOP)
		err = copyFields(ctx, binaryOn(bytes.NewBuffer(kept)), p, 0)
	}
	return finish(ctx, err, p.WriteFieldStop, p.WriteStructEnd)
}

func isAbsent(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String, reflect.Pointer, reflect.Slice, reflect.Map:
		return v.IsZero()
	default:
		return false
	}
}

func binaryOn(buffer *bytes.Buffer) thrift.TProtocol {
	return thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: buffer}, nil)
}
