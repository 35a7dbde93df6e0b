package core

import (
	"context"
	"errors"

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

// Supports does not wait.
func (in *Instance) Supports(f Feature) bool {
	has := in.reads.Features()
	writable := !in.readOnly && !has.ReadOnly
	switch f {
	case FeatureNestedNamespaces:
		return has.NestedNamespaces
	case FeatureNamespaceProperties:
		return has.NamespaceProperties
	case FeatureViews:
		return has.Views
	case FeatureHiveTables:
		return in.hive != nil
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

// require fails unless the backend, once it has been asked, has the feature.
func (in *Instance) require(ctx context.Context, f Feature) error {
	if err := in.reads.Connect(ctx); err != nil || in.Supports(f) {
		return err
	}
	advice := ""
	switch {
	case f != FeatureViews && f != FeatureHiveTables && in.reads.Features().ReadOnly:
		return errs.Errorf(errors.ErrUnsupported, "its server is %w", errs.ErrReadOnly)
	case f == FeatureDrop && in.Supports(FeaturePurge):
		advice = "; PurgeTable drops it and deletes them"
	case f == FeatureViews && in.reads.Features().ViewsAdvice != "":
		advice = "; " + in.reads.Features().ViewsAdvice
	}
	return errs.Errorf(errors.ErrUnsupported, "this %s catalog does not support %s%s", in.kind.Backend, f, advice)
}
