package rest

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// The protocol has no place for a mirror's mark on a table but its metadata, which is the source's. So the mark is a
// property of the namespace. It is written before its entry, and removed after it.

// storedMark returns "" if there is none.
func (c *client) storedMark(ctx context.Context, key backend.Key) (string, error) {
	props, err := c.LoadNamespace(ctx, key.Namespace)
	if err != nil {
		return "", unless(err, ice.ErrNoSuchNamespace)
	}
	if text := props[mirroring.Key(key.Name)]; text != "" || c.Features().NestedNamespaces {
		return text, nil
	}
	for property, text := range props { // such a server may take the name in any case
		if strings.HasPrefix(property, mirroring.Prefix) {
			if source := mirroring.Parse(text).Source; len(source) > 0 && strings.EqualFold(source[len(source)-1], key.Name) {
				return text, nil
			}
		}
	}
	return "", nil
}

// visibleMark is storedMark for an ordinary writer, which may have no right to read the namespace.
func (c *client) visibleMark(ctx context.Context, key backend.Key) (string, error) {
	if !c.Features().NamespaceProperties {
		return "", nil
	}
	text, err := c.storedMark(ctx, key)
	return text, unless(unless(err, errs.ErrPermissionDenied), errors.ErrUnsupported)
}

// markToHeed asks nothing of our own server, which refuses a change to a marked entry by itself.
func (c *client) markToHeed(ctx context.Context, key backend.Key) (string, error) {
	if s, err := c.connect(ctx); err != nil || s.isOurs() {
		return "", err
	}
	return c.visibleMark(ctx, key)
}

func (c *client) setMark(ctx context.Context, key backend.Key, text string) error {
	select {
	case c.marking <- struct{}{}: // some servers write all of a namespace's properties back, with no condition
		defer func() { <-c.marking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	update := icebergrest.NamespaceUpdate{Updates: iceberg.Properties{mirroring.Key(key.Name): text}}
	if text == "" {
		update = icebergrest.NamespaceUpdate{Removals: []string{mirroring.Key(key.Name)}}
	}
	return post(ctx, c, icebergrest.UpdateNamespace, inNamespace(key.Namespace), update)
}

// checkUnmarked refuses a change to a mirror's entry.
func (c *client) checkUnmarked(ctx context.Context, key backend.Key) error {
	text, err := c.markToHeed(ctx, key)
	if text == "" {
		return err
	}
	entry, err := c.Entry(ctx, key, text)
	if err != nil {
		return err
	}
	return entry.Mark.Refusal()
}

// makeWay is for anyone but a mirror who registers a table. The mark of a dropped entry could cover the new one.
func (c *client) makeWay(ctx context.Context, key backend.Key, overwrite bool) error {
	text, err := c.visibleMark(ctx, key)
	if text == "" {
		return err
	}
	switch entry, err := c.Entry(ctx, key, text); {
	case err != nil, entry.Exists() && !overwrite:
		return err
	case entry.Mark != nil:
		return entry.Mark.Refusal()
	}
	return c.setMark(ctx, key, "")
}

var lostFile = regexp.MustCompile(`(?:\w+:/|/)[^\s"']*\.metadata\.json`)

// danglesAt returns the metadata file that the server says it cannot find, or "".
func danglesAt(err error) string {
	if e, ok := errors.AsType[*Error](err); ok && (e.Type == "NotFoundException" || e.Type == "InvalidMetadataException") {
		return lostFile.FindString(e.Message)
	}
	return ""
}

// Entry implements mirroring.Target. An entry whose file the source has deleted cannot be loaded, and must be moved on.
func (c *client) Entry(ctx context.Context, key backend.Key, known string) (entry mirroring.Entry, _ error) {
	switch t, err := c.LoadTable(ctx, key); {
	case err == nil:
		entry.UUID, entry.Pointer = t.Metadata.TableUUID(), backend.Pointer{Format: backend.IcebergTable, Location: t.Location}
	case danglesAt(err) != "":
		entry.Pointer = backend.Pointer{Format: backend.IcebergTable, Location: danglesAt(err), Stamp: dangling}
	case errors.Is(err, ice.ErrNoSuchTable):
		entry.Label = known
		return entry, nil
	default:
		return entry, err
	}
	var err error
	if entry.Label = known; mirroring.Parse(known).Covering(entry.UUID, entry.Location) == nil {
		entry.Label, err = c.visibleMark(ctx, key)
	}
	entry.Mark = mirroring.Parse(entry.Label).Covering(entry.UUID, entry.Location)
	return entry, err
}

// dangling is the Stamp of a pointer that was read from an error, in a spelling that may not be the entry's own.
const dangling = "dangling"
