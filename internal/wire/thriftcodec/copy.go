package thriftcodec

import (
	"context"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakedial/lakedial/internal/base/limit"
)

// copyFields copies a struct's fields, up to their end and without it.
func copyFields(ctx context.Context, in, out thrift.TProtocol, depth int) error {
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return err
		}
		if err := finish(ctx, copyField(ctx, in, out, kind, id, depth), in.ReadFieldEnd); err != nil {
			return err
		}
	}
}

func copyField(ctx context.Context, in, out thrift.TProtocol, kind thrift.TType, id int16, depth int) error {
	if err := out.WriteFieldBegin(ctx, "", kind, id); err != nil {
		return err
	}
	return finish(ctx, copyValue(ctx, in, out, kind, depth), out.WriteFieldEnd)
}

func copyScalar[T any](ctx context.Context, read func(context.Context) (T, error), write func(context.Context, T) error) error {
	value, err := read(ctx)
	if err != nil {
		return err
	}
	return write(ctx, value)
}

func copyValue(ctx context.Context, in, out thrift.TProtocol, kind thrift.TType, depth int) error {
	depth++
	if err := limit.Thrift.Check(depth); err != nil {
		return err
	}
	each := func(size int, err error, kinds ...thrift.TType) error {
		for i := 0; i < size*len(kinds) && err == nil; i++ {
			err = copyValue(ctx, in, out, kinds[i%len(kinds)], depth)
		}
		return err
	}
	switch kind {
	case thrift.BOOL:
		return copyScalar(ctx, in.ReadBool, out.WriteBool)
	case thrift.BYTE:
		return copyScalar(ctx, in.ReadByte, out.WriteByte)
	case thrift.I16:
		return copyScalar(ctx, in.ReadI16, out.WriteI16)
	case thrift.I32:
		return copyScalar(ctx, in.ReadI32, out.WriteI32)
	case thrift.I64:
		return copyScalar(ctx, in.ReadI64, out.WriteI64)
	case thrift.DOUBLE:
		return copyScalar(ctx, in.ReadDouble, out.WriteDouble)
	case thrift.STRING:
		return copyScalar(ctx, in.ReadString, out.WriteString)
	case thrift.UUID:
		return copyScalar(ctx, in.ReadUUID, out.WriteUUID)
	case thrift.STRUCT:
		if _, err := in.ReadStructBegin(ctx); err != nil {
			return err
		}
		if err := out.WriteStructBegin(ctx, ""); err != nil {
			return err
		}
		return finish(ctx, copyFields(ctx, in, out, depth), out.WriteFieldStop, out.WriteStructEnd, in.ReadStructEnd)
	case thrift.LIST, thrift.SET: // which are encoded alike
		element, size, err := in.ReadListBegin(ctx)
		if err != nil {
			return err
		}
		return each(size, out.WriteListBegin(ctx, element, size), element)
	case thrift.MAP:
		key, value, size, err := in.ReadMapBegin(ctx)
		if err != nil {
			return err
		}
		return each(size, out.WriteMapBegin(ctx, key, value, size), key, value)
	default:
		return fmt.Errorf("there is no Thrift type %d", kind)
	}
}
