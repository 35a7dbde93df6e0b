package catalog

import (
	"context"
	"iter"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/base/retry"
)

// Format is the kind of an entry.
type Format string

// The formats.
const (
	FormatIceberg Format = "iceberg"
	FormatHive    Format = "hive"
	FormatPaimon  Format = "paimon"
	FormatHudi    Format = "hudi"
	FormatDelta   Format = "delta"
	// FormatRelational is a database's own table.
	FormatRelational Format = "relational"
	// FormatView is Iceberg's view or another engine's. LoadView loads only the first.
	FormatView Format = "view"
)

func publicFormat(f backend.Format) Format { return Format(f.Public()) }

// Entry is a table of any format, or a view.
type Entry struct {
	Identifier Identifier
	Format     Format
}

func (c *client) ListEntries(ctx context.Context, ns Identifier) iter.Seq2[Entry, error] {
	return stream(ctx, c, operation{"ListEntries", "list entries of"}, ns, func(ctx context.Context, emit func(Entry) bool) error {
		return c.list(ctx, ns, backend.AnyFormat, emit)
	})
}

func (c *client) identifiers(ctx context.Context, op operation, ns Identifier, format backend.Format) iter.Seq2[Identifier, error] {
	return stream(ctx, c, op, ns, func(ctx context.Context, emit func(Identifier) bool) error {
		return c.list(ctx, ns, format, func(e Entry) bool { return emit(e.Identifier) })
	})
}

func (c *client) list(ctx context.Context, id Identifier, format backend.Format, emit func(Entry) bool) error {
	if err := c.requireFormat(ctx, format); err != nil {
		return err
	}
	ns, err := c.existingNamespace(ctx, id)
	if err != nil {
		return err
	}
	for entry, err := range c.names.Entries(ctx, ns, format) {
		if err != nil || !emit(Entry{child(id, entry.Name), publicFormat(entry.Format)}) {
			return err
		}
	}
	return nil
}

func (c *client) exists(ctx context.Context, op operation, id Identifier, format backend.Format) (exists bool, _ error) {
	err := c.read(ctx, op, id, func(ctx context.Context) error {
		key, err := c.existingKey(ctx, id, format)
		if err == nil {
			exists, err = c.backend.Exists(ctx, key, format)
		}
		return unlessHidden(err)
	})
	return exists, err
}

// rename calls load with the new key once the entry has it.
func (c *client) rename(ctx context.Context, name string, from, to Identifier, format backend.Format, load func(context.Context, backend.Key) error) error {
	return c.write(ctx, operation{name, "rename " + backend.Namespace(from).String() + " to"}, to, func(ctx context.Context) error {
		if err := c.require(ctx, FeatureRename); err != nil {
			return err
		}
		source, err := c.existingKey(ctx, from, format)
		if err != nil {
			return err
		}
		target, err := c.newKey(ctx, to)
		if err == nil {
			err = c.backend.Rename(ctx, source, target, format)
		}
		if err != nil {
			return err
		}
		tell(from, nil, nil)
		tell(to, nil, nil)
		ctx, cancel := retry.InFlight(ctx)
		defer cancel()
		if err := load(ctx, target); err != nil { // any other identity would say that nothing had changed
			return errs.Errorf(ErrCommitStateUnknown, "it was renamed, but could not be loaded afterwards: %s", err.Error())
		}
		return nil
	})
}

// changeEntry runs change on the key of an existing entry, if the backend has the feature.
func (c *client) changeEntry(ctx context.Context, op operation, id Identifier, format backend.Format, f Feature, change func(context.Context, backend.Key) error) error {
	return c.write(ctx, op, id, func(ctx context.Context) error {
		if err := c.require(ctx, f); err != nil {
			return err
		}
		key, err := c.existingKey(ctx, id, format)
		if err != nil {
			return err
		}
		err = change(ctx, key)
		tell(id, nil, err)
		return err
	})
}
