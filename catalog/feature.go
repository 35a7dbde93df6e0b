package catalog

import (
	"context"
	"errors"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// Feature is something that not every catalog can do.
type Feature string

// The features. Those from FeatureWrite on are off in a read-only catalog.
const (
	FeatureNestedNamespaces    Feature = "nested namespaces"
	FeatureNamespaceProperties Feature = "namespace properties"
	FeatureViews               Feature = "views"
	FeatureHiveTables          Feature = "Hive tables"
	FeatureWrite               Feature = "writing"
	FeatureRename              Feature = "renaming"
	FeatureRegister            Feature = "registering a table"
	FeatureDrop                Feature = "dropping a table without its files"
	FeaturePurge               Feature = "purging a table"
	FeatureStagedCreate        Feature = "staged creation"
	FeatureMultiTableCommit    Feature = "commits to several tables"
)

func (c *client) Supports(f Feature) bool {
	has := c.backend.Features()
	writable := c.readOnly == nil && !has.ReadOnly
	switch f {
	case FeatureNestedNamespaces:
		return has.NestedNamespaces
	case FeatureNamespaceProperties:
		return has.NamespaceProperties
	case FeatureViews:
		return has.Views
	case FeatureHiveTables:
		return c.hive != nil
	case FeatureWrite:
		return writable
	case FeatureRename:
		return writable && has.Rename
	case FeatureRegister:
		return writable && has.Register
	case FeatureDrop:
		return writable && has.Drop
	case FeaturePurge:
		return writable && has.Purge
	case FeatureStagedCreate:
		return writable && has.StagedCreate
	case FeatureMultiTableCommit:
		return writable && has.MultiTableCommit
	}
	return false
}

func (c *client) requireFormat(ctx context.Context, format backend.Format) error {
	if format == backend.IcebergView {
		return c.require(ctx, FeatureViews)
	}
	return nil
}

// require fails unless the backend, once it has been asked, has the feature.
func (c *client) require(ctx context.Context, f Feature) error {
	if err := c.backend.Connect(ctx); err != nil || c.Supports(f) {
		return err
	}
	advice := ""
	switch {
	case f != FeatureViews && f != FeatureHiveTables && c.backend.Features().ReadOnly:
		return errs.Errorf(errors.ErrUnsupported, "its server is %w", ErrReadOnly)
	case f == FeatureDrop && c.Supports(FeaturePurge):
		advice = "; PurgeTable drops it and deletes them"
	case f == FeatureViews && c.backend.Features().ViewsAdvice != "":
		advice = "; " + c.backend.Features().ViewsAdvice
	}
	return errs.Errorf(errors.ErrUnsupported, "this %s catalog does not support %s%s", c.summary.Backend, f, advice)
}
