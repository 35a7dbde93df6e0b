package rest

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/mirrored"
	"github.com/lakedial/lakedial/internal/restapi"
)

// The protocol has no place for a mirror's mark on a table but its metadata, which is the source's. So the mark is a
// property of the namespace. It is written before its entry, and removed after it.

// storedMark returns "" if there is none.
func (c *client) storedMark(ctx context.Context, key driver.Key) (string, error) {
	props, err := c.LoadNamespace(ctx, key.Namespace)
	if err != nil {
		return "", unless(err, ice.ErrNoSuchNamespace)
	}
	if text := props[mirrored.Key(key.Name)]; text != "" || c.Features().NestedNamespaces {
		return text, nil
	}
	for property, text := range props { // such a server may take the name in any case
		if strings.HasPrefix(property, mirrored.Prefix) {
			if source := mirrored.Parse(text).Source; len(source) > 0 && strings.EqualFold(source[len(source)-1], key.Name) {
				return text, nil
			}
		}
	}
	return "", nil
}

// visibleMark is storedMark for an ordinary writer, which may have no right to read the namespace.
func (c *client) visibleMark(ctx context.Context, key driver.Key) (string, error) {
	if !c.Features().NamespaceProperties {
		return "", nil
	}
	text, err := c.storedMark(ctx, key)
	return text, unless(unless(err, fault.ErrPermissionDenied), errors.ErrUnsupported)
}

// markToHeed asks nothing of our own server, which refuses a change to a marked entry by itself.
func (c *client) markToHeed(ctx context.Context, key driver.Key) (string, error) {
	if s, err := c.connect(ctx); err != nil || s.isOn(restapi.PinsKey) {
		return "", err
	}
	return c.visibleMark(ctx, key)
}

func (c *client) setMark(ctx context.Context, key driver.Key, text string) error {
	select {
	case c.marking <- struct{}{}: // some servers write all of a namespace's properties back, with no condition
		defer func() { <-c.marking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	update := restapi.NamespaceUpdate{Updates: iceberg.Properties{mirrored.Key(key.Name): text}}
	if text == "" {
		update = restapi.NamespaceUpdate{Removals: []string{mirrored.Key(key.Name)}}
	}
	return post(ctx, c, restapi.UpdateNamespace, inNamespace(key.Namespace), update)
}

// checkUnmarked refuses a change to a mirror's entry.
func (c *client) checkUnmarked(ctx context.Context, key driver.Key) error {
	text, err := c.markToHeed(ctx, key)
	if text == "" {
		return err
	}
	entry, err := c.Look(ctx, key, text)
	if err != nil {
		return err
	}
	return entry.Mark.Refusal()
}

// makeWay is for anyone but a mirror who registers a table. The mark of a dropped entry could cover the new one.
func (c *client) makeWay(ctx context.Context, key driver.Key, overwrite bool) error {
	text, err := c.visibleMark(ctx, key)
	if text == "" {
		return err
	}
	switch entry, err := c.Look(ctx, key, text); {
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

// Look implements mirrored.Holder. An entry whose file the source has deleted cannot be loaded, and must be moved on.
func (c *client) Look(ctx context.Context, key driver.Key, known string) (entry mirrored.Entry, _ error) {
	switch t, err := c.LoadTable(ctx, key); {
	case err == nil:
		entry.UUID, entry.Pointer = t.Metadata.TableUUID(), driver.Pointer{Format: driver.IcebergTable, Location: t.Location}
	case danglesAt(err) != "":
		entry.Pointer = driver.Pointer{Format: driver.IcebergTable, Location: danglesAt(err), Stamp: dangling}
	case errors.Is(err, ice.ErrNoSuchTable):
		entry.Mirrored = known
		return entry, nil
	default:
		return entry, err
	}
	var err error
	if entry.Mirrored = known; mirrored.Parse(known).Covering(entry.UUID, entry.Location) == nil {
		entry.Mirrored, err = c.visibleMark(ctx, key)
	}
	entry.Mark = mirrored.Parse(entry.Mirrored).Covering(entry.UUID, entry.Location)
	return entry, err
}

// dangling is the Stamp of a pointer that was read from an error, in a spelling that may not be the entry's own.
const dangling = "dangling"
