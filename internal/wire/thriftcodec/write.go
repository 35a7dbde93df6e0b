package thriftcodec

import (
	"bytes"
	"cmp"
	"context"
	"reflect"

	"github.com/apache/thrift/lib/go/thrift"
)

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
		return cmp.Or(err, p.WriteListEnd(ctx))
	case reflect.Map:
		err := p.WriteMapBegin(ctx, typeOf(v.Type().Key()), typeOf(v.Type().Elem()), v.Len())
		for entry := v.MapRange(); err == nil && entry.Next(); {
			err = cmp.Or(write(ctx, p, entry.Key()), write(ctx, p, entry.Value()))
		}
		return cmp.Or(err, p.WriteMapEnd(ctx))
	default:
		return writeStruct(ctx, p, v)
	}
}

func writeStruct(ctx context.Context, p thrift.TProtocol, v reflect.Value) error {
	l, err := layoutOf(v.Type()), p.WriteStructBegin(ctx, "")
	for i, id := range l.ids {
		if field := v.Field(i); err == nil && id >= 0 && !isAbsent(field) {
			err = cmp.Or(p.WriteFieldBegin(ctx, "", typeOf(field.Type()), id), write(ctx, p, field), p.WriteFieldEnd(ctx))
		}
	}
	if err == nil && l.rest >= 0 && v.Field(l.rest).Len() > 0 {
		kept := append(bytes.Clone(v.Field(l.rest).Bytes()), thrift.STOP)
		err = copyFields(ctx, binaryOn(bytes.NewBuffer(kept)), p, 0)
	}
	return cmp.Or(err, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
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
