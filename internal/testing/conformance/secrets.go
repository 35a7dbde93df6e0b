package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// Exercise opens a catalog, works on sales.orders, and prints each result and each error to w. It returns the errors that are not bound to
// happen.
func Exercise(ctx context.Context, w *testkit.Watch, block map[string]string, opts ...catalog.Option) error {
	var errs []error
	see := func(value any, err error) bool {
		w.Print(value, err)
		if !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, catalog.ErrNamespaceAlreadyExists) &&
			!errors.Is(err, catalog.ErrTableAlreadyExists) {
			errs = append(errs, err)
		}
		return err == nil
	}
	opts = append(opts, w.Options()...)
	see(catalog.Validate(block, opts...))
	c, err := catalog.OpenContext(ctx, block, opts...)
	if !see(c, err) {
		if c, err = catalog.OpenContext(ctx, testkit.With(block, "test_connection", "false"), opts...); !see(c, err) {
			return errors.Join(errs...)
		}
	}
	see(c.Properties(), c.CreateNamespace(ctx, sales, nil))
	see(c.CreateTable(ctx, orders, testkit.Schema()))
	see(testkit.Collect(c.ListEntries(ctx, sales)))
	see(c.DescribeTable(ctx, orders))
	if t, err := c.LoadTable(ctx, orders); see(t, err) {
		see(t.FS(ctx))
		w.Print(t.MetricsReporter(), t.Scan(), catalog.Scan(t), t.NewTransaction())
		see(catalog.Transact(ctx, c, orders, func(ctx context.Context, tx *catalog.Tx) error {
			return tx.Append(ctx, testkit.Reader(1), nil)
		}))
		see(nil, second(catalog.Scan(t).PlanFiles(ctx)))
		see(catalog.OpenTable(ctx, c, t.Identifier()))
		if appender, err := ingest.NewAppender(ctx, c, orders, ingest.WithLogger(w.Logger())); see(appender, err) {
			see(appender.Append(ctx, ingest.Batch{Records: testkit.Reader(2)}))
			see(nil, appender.Close())
		}
	}
	w.Print(second(c.LoadTable(ctx, refunds)), second(c.RegisterTable(ctx, refunds, block["warehouse"]+"/none.metadata.json")))
	see(c, c.Close())
	return errors.Join(errs...)
}

// RequireAbsent fails for each line of what w has seen that holds a secret.
func RequireAbsent(t testing.TB, w *testkit.Watch, secrets ...string) {
	t.Helper()
	for line := range strings.Lines(w.Text()) {
		for _, secret := range secrets {
			if at := strings.Index(line, secret); at >= 0 {
				t.Errorf("a secret shows: %.200s ... %.300s", line, line[max(at-150, 0):])
				return
			}
		}
	}
}

// secretsShowNowhere uses the server's own secrets, and then wrong ones.
func secretsShowNowhere(s *session) {
	const wrong = "markermarkermark" // which is also base64
	w, secrets, refused := testkit.NewWatch(s), []string{wrong}, testkit.With(s.block)
	for key, shown := range config.Hide(s.block) {
		if shown != s.block[key] && key != "azure.account_name" { // which is in every location
			secrets, refused[key] = append(secrets, s.block[key]), wrong
		}
	}
	require.NoError(s, Exercise(s.ctx, w, s.block))
	require.EqualValues(s, 3, w.Count("lakedial.commits", "lakedial.outcome", "applied"))
	if len(secrets) > 1 {
		ctx, cancel := context.WithTimeout(s.ctx, 3*time.Second)
		defer cancel()
		_ = Exercise(ctx, w, refused) // an emulator takes any key
	}
	RequireAbsent(s, w, secrets...)
}
