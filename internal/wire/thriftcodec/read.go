package thriftcodec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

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
	return cmp.Or(err, p.ReadListEnd(ctx))
}

func readMap(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	keyKind, valueKind, size, err := p.ReadMapBegin(ctx)
	if err == nil && size > 0 && (keyKind != typeOf(v.Type().Key()) || valueKind != typeOf(v.Type().Elem())) {
		return errElements
	}
	v.Set(reflect.MakeMap(v.Type()))
	for i := 0; i < size && err == nil; i++ {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err = read(ctx, p, key); err == nil {
			err = read(ctx, p, value)
		}
		v.SetMapIndex(key, value)
	}
	return cmp.Or(err, p.ReadMapEnd(ctx))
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
		if err = cmp.Or(err, p.ReadFieldEnd(ctx)); err != nil {
			return err
		}
	}
	if l.rest >= 0 {
		v.Field(l.rest).SetBytes(rest.Bytes())
	}
	return p.ReadStructEnd(ctx)
}
