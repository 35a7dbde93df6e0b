package mirror

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/names"
	"github.com/lakedial/lakedial/internal/base/retry"
)

var errOneCatalog = invalid("the source and the target are one catalog, so dropping the entry from one would lose it")

// checkApart is for an entry that the target has already: it may be the source's own, as when a REST server fronts the source.
// Only a change shows that, so it makes an empty namespace in one, looks for it in the other, and drops it.
func (m *migration) checkApart(ctx context.Context) error {
	probe := catalog.Identifier{"lakedial_probe_" + strings.ToLower(rand.Text()[:10])}
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	if err := m.target.CreateNamespace(ctx, probe, nil); err != nil {
		return m.compareAddresses(ctx, err)
	}
	_, err := m.source.LoadNamespaceProperties(ctx, probe)
	late, cancel := retry.CleanUp(ctx)
	defer cancel()
	if err := m.target.DropNamespace(late, probe); err != nil {
		m.log.WarnContext(ctx, "an empty namespace was left in the target", "error", err)
	}
	switch {
	case err == nil:
		return errOneCatalog
	case errors.Is(err, catalog.ErrPermissionDenied), errors.Is(err, names.ErrHidden):
		return m.compareAddresses(ctx, err)
	case errors.Is(err, catalog.ErrNoSuchNamespace):
		return nil
	}
	return err
}

// compareAddresses is all that is left when the probe cannot be made or seen.
func (m *migration) compareAddresses(ctx context.Context, obstacle error) error {
	if nameOf(m.source) == nameOf(m.target) {
		return invalid("the source and the target have one address, so dropping the entry from one could lose it, "+
			"and they could not be told apart: %v", obstacle)
	}
	m.log.WarnContext(ctx, "could not check beforehand that the source and the target are two catalogs", "error", obstacle)
	return nil
}
