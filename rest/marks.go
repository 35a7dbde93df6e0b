package rest

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/mirroring"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// The protocol has no place for a mirror's mark on a table but its metadata, which is the source's. So the mark is a
// property of the namespace. It is written before its entry, and removed after it.

// storedMark returns "" if there is none.
func (c *client) storedMark(ctx context.Context, key backend.Key) (string, error) {
	props, err := c.LoadNamespace(ctx, key.Namespace)
	if err != nil {
		return "", errs.Unless(err, ice.ErrNoSuchNamespace)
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
	return text, errs.Unless(errs.Unless(err, errs.ErrPermissionDenied), errors.ErrUnsupported)
}

// markToEnforce asks nothing of our own server, which refuses a change to a marked entry by itself.
func (c *client) markToEnforce(ctx context.Context, key backend.Key) (string, error) {
	if s, err := c.connect(ctx); err != nil || s.isOurs() {
		return "", err
	}
	return c.visibleMark(ctx, key)
}

func (c *client) setMark(ctx context.Context, key backend.Key, text string) error {
	if err := c.marking.Acquire(ctx, 1); err != nil { // some servers write all of a namespace's properties back, with no condition
		return err
	}
	defer c.marking.Release(1)
	update := icebergrest.NamespaceUpdate{Updates: iceberg.Properties{mirroring.Key(key.Name): text}}
	if text == "" {
		update = icebergrest.NamespaceUpdate{Removals: []string{mirroring.Key(key.Name)}}
	}
	return c.post(ctx, icebergrest.UpdateNamespace, inNamespace(key.Namespace).with(update))
}

// checkUnmarked refuses a change to a mirror's entry.
func (c *client) checkUnmarked(ctx context.Context, key backend.Key) error {
	text, err := c.markToEnforce(ctx, key)
	if text == "" {
		return err
	}
	entry, err := c.Entry(ctx, key, text)
	if err != nil {
		return err
	}
	return entry.Mark.Refusal()
}

// clearStaleMark is for anyone but a mirror who registers a table. The mark of a dropped entry could cover the new one.
func (c *client) clearStaleMark(ctx context.Context, key backend.Key, overwrite bool) error {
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

// missingMetadataFile returns the metadata file that the server says it cannot find, or "".
func missingMetadataFile(err error) string {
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
	case missingMetadataFile(err) != "":
		entry.Pointer = backend.Pointer{Format: backend.IcebergTable, Location: missingMetadataFile(err), Stamp: dangling}
	case errors.Is(err, ice.ErrNoSuchTable):
		entry.Label = known
		return entry, nil
	default:
		return entry, err
	}
	var err error
	entry.Label = known
	if mirroring.Parse(known).Covering(entry.UUID, entry.Location) == nil {
		entry.Label, err = c.visibleMark(ctx, key)
	}
	entry.Mark = mirroring.Parse(entry.Label).Covering(entry.UUID, entry.Location)
	return entry, err
}

// dangling is the Stamp of a pointer that was read from an error, in a spelling that may not be the entry's own.
const dangling = "dangling"

// checkOwn refuses a commit to a table that only its real writer may change, which a server would allow.
// It makes a request only for a table that has not been seen, or not been checked for a mirror's mark lately.
func (c *client) checkOwn(ctx context.Context, commit backend.Commit) error {
	if metadata.Creates(commit.Requirements) {
		return nil
	}
	if commit.From != nil {
		return c.checkTable(ctx, commit.Key, commit.From, commit.MetadataLocation)
	}
	if last := c.tables.get(commit.Key); last != nil && metadata.CheckOwn(last.Metadata) == nil {
		return c.checkTable(ctx, commit.Key, last.Metadata, last.Location)
	}
	return c.checkCurrent(ctx, commit.Key)
}

func (c *client) checkCurrent(ctx context.Context, key backend.Key) error {
	now, err := c.LoadTable(ctx, key)
	switch {
	case errors.Is(err, table.ErrInvalidMetadata): // the server may still be able to mend or remove it
		return c.checkUnmarked(ctx, key)
	case missingMetadataFile(err) != "": // a mirror's source may have deleted the file, and the advice to restore it would mislead
		text, _ := c.visibleMark(ctx, key)
		return cmp.Or(mirroring.Parse(text).Covering(uuid.Nil, missingMetadataFile(err)).Refusal(), err)
	case err != nil:
		return err
	}
	return c.checkTable(ctx, key, now.Metadata, now.Location)
}

// unmarkedFor is how long a table is taken to be no mirror's. To become one, it must be dropped and come back.
const unmarkedFor = time.Minute

// markCheck says when a table was found to have no mark.
type markCheck struct {
	table uuid.UUID
	at    time.Time
}

func (c *client) checkTable(ctx context.Context, key backend.Key, meta table.Metadata, location string) error {
	if err := metadata.CheckOwn(meta); err != nil {
		return err
	}
	last, checked := c.tables.unmarked.GetIfPresent(key.String())
	if checked && last.table == meta.TableUUID() && time.Since(last.at) < unmarkedFor {
		return nil
	}
	text, err := c.markToEnforce(ctx, key)
	if err != nil {
		return err
	}
	if err := mirroring.Parse(text).Covering(meta.TableUUID(), location).Refusal(); err != nil {
		return err
	}
	c.tables.unmarked.Set(key.String(), &markCheck{meta.TableUUID(), time.Now()})
	return nil
}
