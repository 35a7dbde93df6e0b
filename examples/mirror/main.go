// Mirror keeps other catalogs pointing at the tables of one, until it is interrupted. Each file holds a
// CREATE CATALOG statement, and the first is the source, which is opened read-only.
//
//	go run ./examples/mirror source.sql glue.sql polaris.sql
//	go run ./examples/mirror -once -namespace sales -as sales=lake source.sql glue.sql
//
// It prints each change, and a status table whenever a state has changed. With -once it makes one pass, and fails
// unless every table is synced or skipped.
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
	"strings"
	"syscall"
	"time"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/catalog/mirror"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "mirror:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	opts := []mirror.Option{mirror.WithLogger(slog.New(slog.NewTextHandler(out, nil)))}
	flags := flag.NewFlagSet("mirror", flag.ContinueOnError)
	flags.SetOutput(out)
	option := func(name, help string, of func(string) mirror.Option) {
		flags.Func(name, help, func(value string) error { opts = append(opts, of(value)); return nil })
	}
	option("namespace", "take only this `namespace`; may be repeated", func(ns string) mirror.Option {
		return mirror.WithNamespace(levels(ns))
	})
	option("tables", "take only the tables whose dotted name matches this `regexp`", mirror.WithTables)
	option("as", "rename a namespace in the targets: `from=to`", func(pair string) mirror.Option {
		from, to, _ := strings.Cut(pair, "=")
		return mirror.WithNamespaceAs(levels(from), levels(to))
	})
	option("name", "the `name` in the mirror's marks", mirror.WithName)
	option("notify", "send Polaris's notifications to the `catalog` of this name", mirror.WithNotifications)
	once := flags.Bool("once", false, "make one pass")
	every := flags.Duration("every", 10*time.Second, "the pause between passes")
	remove := flags.Bool("remove", false, "remove the entries of tables that have left the source; no file is deleted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() < 2 {
		return errors.New("usage: mirror [flags] source.sql target.sql...; -h lists the flags")
	}
	opts = append(opts, mirror.WithInterval(*every))
	if *remove {
		opts = append(opts, mirror.WithRemoval())
	}
	statements, err := readStatements(flags.Args())
	if err != nil {
		return err
	}

	statements[0].Properties["read_only"] = "true"
	source, err := open(ctx, statements[0])
	if err != nil {
		return err
	}
	defer source.Close()
	targets := map[string]catalog.Catalog{}
	for _, s := range statements[1:] {
		if targets[s.Name] != nil {
			return fmt.Errorf("two targets are named %q; change the name in one statement", s.Name)
		}
		s.Properties["test_connection"] = "false" // one that is down must not keep the others waiting
		target, err := open(ctx, s)
		if err != nil {
			return err
		}
		defer target.Close()
		targets[s.Name] = target
	}
	m, err := mirror.New(source, targets, opts...)
	if err != nil {
		return err
	}
	if *once {
		return syncOnce(ctx, m, out)
	}
	return follow(ctx, m, min(*every, time.Second), out)
}

func levels(dotted string) catalog.Identifier { return strings.Split(dotted, ".") }

// readStatements reads every file before any catalog is opened.
func readStatements(files []string) (all []catalog.Statement, _ error) {
	for _, file := range files {
		if strings.HasPrefix(file, "-") {
			return nil, fmt.Errorf("put %s before the files", file)
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		s, err := catalog.ParseStatement(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, s)
	}
	return all, nil
}

func open(ctx context.Context, s catalog.Statement) (catalog.Catalog, error) {
	return catalog.OpenContext(ctx, s.Properties, catalog.WithName(s.Name), catalog.WithLogger(slog.Default()))
}

func syncOnce(ctx context.Context, m *mirror.Mirror, out io.Writer) error {
	status, err := m.Sync(ctx)
	fmt.Fprint(out, format(status))
	if err == nil && !inStep(status) {
		return errors.New("not every table is in step")
	}
	if err == nil && len(status.Targets[0].Tables) == 0 {
		fmt.Fprintln(out,
			"Found nothing to mirror. If you expected something, check the source's address, and that -tables matches namespace.table.")
	}
	return err
}

func follow(ctx context.Context, m *mirror.Mirror, every time.Duration, out io.Writer) error {
	ended := make(chan error, 1)
	go func() { ended <- m.Run(ctx) }()
	for shown, tick := states(m.Status()), time.Tick(every); ; {
		select {
		case <-tick:
			if status := m.Status(); states(status) != shown {
				shown = states(status)
				fmt.Fprint(out, format(status))
			}
		case err := <-ended:
			fmt.Fprint(out, format(m.Status()))
			if errors.Is(err, ctx.Err()) {
				return nil
			}
			return err
		}
	}
}
