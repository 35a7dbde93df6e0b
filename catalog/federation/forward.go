package federation

import (
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/catalog"
)

func (h *handle) Ping(ctx context.Context) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.Ping(ctx) })
}

func (h *handle) ListNamespaces(ctx context.Context, parent catalog.Identifier) ([]catalog.Identifier, error) {
	return get(ctx, h, func(c catalog.Catalog) ([]catalog.Identifier, error) { return c.ListNamespaces(ctx, parent) })
}

func (h *handle) CreateNamespace(ctx context.Context, ns catalog.Identifier, props iceberg.Properties) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.CreateNamespace(ctx, ns, props) })
}

func (h *handle) CheckNamespaceExists(ctx context.Context, ns catalog.Identifier) (bool, error) {
	return get(ctx, h, func(c catalog.Catalog) (bool, error) { return c.CheckNamespaceExists(ctx, ns) })
}

func (h *handle) LoadNamespaceProperties(ctx context.Context, ns catalog.Identifier) (iceberg.Properties, error) {
	return get(ctx, h, func(c catalog.Catalog) (iceberg.Properties, error) { return c.LoadNamespaceProperties(ctx, ns) })
}

func (h *handle) UpdateNamespaceProperties(ctx context.Context, ns catalog.Identifier, removals []string, updates iceberg.Properties) (ice.PropertiesUpdateSummary, error) {
	return get(ctx, h, func(c catalog.Catalog) (ice.PropertiesUpdateSummary, error) {
		return c.UpdateNamespaceProperties(ctx, ns, removals, updates)
	})
}

func (h *handle) DropNamespace(ctx context.Context, ns catalog.Identifier) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.DropNamespace(ctx, ns) })
}

func (h *handle) ListTables(ctx context.Context, ns catalog.Identifier) iter.Seq2[catalog.Identifier, error] {
	return each(ctx, h, func(c catalog.Catalog) iter.Seq2[catalog.Identifier, error] { return c.ListTables(ctx, ns) })
}

func (h *handle) CreateTable(ctx context.Context, id catalog.Identifier, s *iceberg.Schema, opts ...catalog.CreateTableOpt) (*table.Table, error) {
	return get(ctx, h, func(c catalog.Catalog) (*table.Table, error) { return c.CreateTable(ctx, id, s, opts...) })
}

func (h *handle) StageTable(ctx context.Context, id catalog.Identifier, s *iceberg.Schema, opts ...catalog.CreateTableOpt) (*table.Table, error) {
	return get(ctx, h, func(c catalog.Catalog) (*table.Table, error) { return c.StageTable(ctx, id, s, opts...) })
}

func (h *handle) RegisterTable(ctx context.Context, id catalog.Identifier, metadataLocation string, opts ...catalog.RegisterOption) (*table.Table, error) {
	return get(ctx, h, func(c catalog.Catalog) (*table.Table, error) {
		return c.RegisterTable(ctx, id, metadataLocation, opts...)
	})
}

func (h *handle) CheckTableExists(ctx context.Context, id catalog.Identifier) (bool, error) {
	return get(ctx, h, func(c catalog.Catalog) (bool, error) { return c.CheckTableExists(ctx, id) })
}

func (h *handle) LoadTable(ctx context.Context, id catalog.Identifier) (*table.Table, error) {
	return get(ctx, h, func(c catalog.Catalog) (*table.Table, error) { return c.LoadTable(ctx, id) })
}

func (h *handle) CommitTable(ctx context.Context, id catalog.Identifier, requirements []table.Requirement, updates []table.Update) (table.Metadata, string, error) {
	c, release, err := h.slot.borrow(ctx)
	if err != nil {
		return nil, "", err
	}
	defer release()
	return c.CommitTable(ctx, id, requirements, updates)
}

func (h *handle) CommitTransaction(ctx context.Context, commits []table.TableCommit) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.CommitTransaction(ctx, commits) })
}

func (h *handle) RenameTable(ctx context.Context, from, to catalog.Identifier) (*table.Table, error) {
	return get(ctx, h, func(c catalog.Catalog) (*table.Table, error) { return c.RenameTable(ctx, from, to) })
}

func (h *handle) DropTable(ctx context.Context, id catalog.Identifier) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.DropTable(ctx, id) })
}

func (h *handle) PurgeTable(ctx context.Context, id catalog.Identifier) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.PurgeTable(ctx, id) })
}

func (h *handle) ListViews(ctx context.Context, ns catalog.Identifier) iter.Seq2[catalog.Identifier, error] {
	return each(ctx, h, func(c catalog.Catalog) iter.Seq2[catalog.Identifier, error] { return c.ListViews(ctx, ns) })
}

func (h *handle) CreateView(ctx context.Context, id catalog.Identifier, version *view.Version, s *iceberg.Schema, opts ...catalog.CreateViewOpt) (*view.View, error) {
	return get(ctx, h, func(c catalog.Catalog) (*view.View, error) { return c.CreateView(ctx, id, version, s, opts...) })
}

func (h *handle) CheckViewExists(ctx context.Context, id catalog.Identifier) (bool, error) {
	return get(ctx, h, func(c catalog.Catalog) (bool, error) { return c.CheckViewExists(ctx, id) })
}

func (h *handle) LoadView(ctx context.Context, id catalog.Identifier) (*view.View, error) {
	return get(ctx, h, func(c catalog.Catalog) (*view.View, error) { return c.LoadView(ctx, id) })
}

func (h *handle) UpdateView(ctx context.Context, id catalog.Identifier, requirements []view.Requirement, updates []view.Update) (*view.View, error) {
	return get(ctx, h, func(c catalog.Catalog) (*view.View, error) { return c.UpdateView(ctx, id, requirements, updates) })
}

func (h *handle) RenameView(ctx context.Context, from, to catalog.Identifier) (*view.View, error) {
	return get(ctx, h, func(c catalog.Catalog) (*view.View, error) { return c.RenameView(ctx, from, to) })
}

func (h *handle) DropView(ctx context.Context, id catalog.Identifier) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.DropView(ctx, id) })
}

func (h *handle) ListEntries(ctx context.Context, ns catalog.Identifier) iter.Seq2[catalog.Entry, error] {
	return each(ctx, h, func(c catalog.Catalog) iter.Seq2[catalog.Entry, error] { return c.ListEntries(ctx, ns) })
}

func (h *handle) DescribeTable(ctx context.Context, id catalog.Identifier) (*catalog.TableInfo, error) {
	return get(ctx, h, func(c catalog.Catalog) (*catalog.TableInfo, error) { return c.DescribeTable(ctx, id) })
}

func (h *handle) ListPartitions(ctx context.Context, id catalog.Identifier, opts ...catalog.PartitionOption) iter.Seq2[catalog.Partition, error] {
	return each(ctx, h, func(c catalog.Catalog) iter.Seq2[catalog.Partition, error] { return c.ListPartitions(ctx, id, opts...) })
}

func (h *handle) ListFiles(ctx context.Context, id catalog.Identifier, partition string) iter.Seq2[catalog.File, error] {
	return each(ctx, h, func(c catalog.Catalog) iter.Seq2[catalog.File, error] { return c.ListFiles(ctx, id, partition) })
}

func (h *handle) CreateExternalTable(ctx context.Context, id catalog.Identifier, t catalog.ExternalTable) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.CreateExternalTable(ctx, id, t) })
}

func (h *handle) DropExternalTable(ctx context.Context, id catalog.Identifier) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.DropExternalTable(ctx, id) })
}

func (h *handle) AddPartitions(ctx context.Context, id catalog.Identifier, partitions ...catalog.Partition) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.AddPartitions(ctx, id, partitions...) })
}

func (h *handle) DropPartition(ctx context.Context, id catalog.Identifier, name string) error {
	return do(ctx, h, func(c catalog.Catalog) error { return c.DropPartition(ctx, id, name) })
}
