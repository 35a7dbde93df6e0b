// Migrate registers the Iceberg tables and views of one catalog in another, and verifies each. It copies and deletes
// no file. Each of the two files holds a CREATE CATALOG statement.
//
//	go run ./examples/migrate -dry-run old.sql new.sql
//	go run ./examples/migrate -drop-source old.sql new.sql
//
// Stop the source's writers first. It prints each entry as it is done and then a table, and fails if any entry has
// failed or was committed to meanwhile. It can be run again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/catalog/mirror"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "migrate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	opts := []mirror.Option{mirror.WithLogger(slog.New(slog.NewTextHandler(out, nil)))}
	flags := flag.NewFlagSet("migrate", flag.ContinueOnError)
	flags.SetOutput(out)
	option := func(name, help string, of func(string) mirror.Option) {
		flags.Func(name, help, func(value string) error { opts = append(opts, of(value)); return nil })
	}
	option("namespace", "take only this `namespace`; may be repeated", func(ns string) mirror.Option {
		return mirror.WithNamespace(levels(ns))
	})
	option("tables", "take only the entries whose dotted name matches this `regexp`", mirror.WithTables)
	option("as", "rename a namespace in the target: `from=to`", func(pair string) mirror.Option {
		from, to, _ := strings.Cut(pair, "=")
		return mirror.WithNamespaceAs(levels(from), levels(to))
	})
	dryRun := flags.Bool("dry-run", false, "only report what would be done")
	drop := flags.Bool("drop-source", false, "drop each verified entry from the source; no file is deleted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 2 {
		return errors.New("usage: migrate [flags] source.sql target.sql, with the flags first; -h lists them")
	}
	if *dryRun {
		opts = append(opts, mirror.WithDryRun())
	}
	if *drop {
		opts = append(opts, mirror.WithDropSource())
	}

	source, err := open(ctx, flags.Arg(0), !*drop)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := open(ctx, flags.Arg(1), false) // a new JDBC catalog cannot be opened read-only
	if err != nil {
		return err
	}
	defer target.Close()
	report, err := mirror.Migrate(ctx, source, target, opts...)
	if len(report.Tables) > 0 {
		return errors.Join(err, show(report, out))
	}
	if err == nil { // which is also how a run ends after all have moved
		fmt.Fprintln(out,
			"Found nothing to migrate. If you expected something, check the source's address, and that -tables matches namespace.table.")
	}
	return err
}

func levels(dotted string) catalog.Identifier { return strings.Split(dotted, ".") }

func open(ctx context.Context, file string, readOnly bool) (catalog.Catalog, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	s, err := catalog.ParseStatement(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if readOnly {
		s.Properties["read_only"] = "true"
	}
	return catalog.OpenContext(ctx, s.Properties, catalog.WithName(s.Name), catalog.WithLogger(slog.Default()))
}

// show prints the report, and fails if work is left.
func show(report mirror.Report, out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = strings.Join(strings.Fields(cell), " ") // an error may have several lines
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("ENTRY", "FORMAT", "NAMESPACE", "OUTCOME", "SNAPSHOTS", "ERROR")
	left := 0
	for _, t := range report.Tables {
		row(strings.Join(t.Identifier, "."), string(t.Format), strings.Join(t.Namespace, "."), string(t.Outcome), strconv.Itoa(t.Snapshots),
			t.Message)
		if t.Outcome == mirror.OutcomeFailed || t.Outcome == mirror.OutcomeChanged {
			left++
		}
	}
	if err := w.Flush(); err != nil || left == 0 {
		return err
	}
	return fmt.Errorf("%d of %d entries did not migrate", left, len(report.Tables))
}
