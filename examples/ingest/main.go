// Ingest loads a file of newline-delimited JSON into a table that exists. If it is stopped or killed, run it again:
// it goes on from its last commit, and every line lands once.
//
//	go run ./examples/ingest catalog.sql sales.orders orders.ndjson     # catalog.sql has a CREATE CATALOG statement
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
	"path/filepath"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/catalog/ingest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "ingest:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("ingest", flag.ContinueOnError)
	size := flags.Int("batch", 10_000, "rows in each commit")
	writer := flags.String("writer", "",
		"the name under which the table keeps the progress (default: the file's real path, so a file that is moved is loaded again)")
	if err := flags.Parse(args); err != nil || flags.NArg() != 3 || *size < 1 {
		return errors.New(
			"usage: ingest [-batch rows] [-writer name] <file with a CREATE CATALOG statement> <namespace.table> <file of JSON lines>")
	}
	path, err := filepath.Abs(flags.Arg(2))
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return err
	}
	if *writer == "" {
		*writer = path
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	c, err := open(ctx, flags.Arg(0))
	if err != nil {
		return err
	}
	defer c.Close()
	id := strings.Split(flags.Arg(1), ".")
	t, err := c.LoadTable(ctx, id)
	if err != nil {
		return err
	}
	source, err := newSource(file, t.Schema())
	if err != nil {
		return err
	}
	appender, err := ingest.NewAppender(ctx, c, id, ingest.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	defer appender.Close()
	return load(ctx, appender, source, *writer, *size, out)
}

func open(ctx context.Context, name string) (catalog.Catalog, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	statement, err := catalog.ParseStatement(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return catalog.OpenContext(ctx, statement.Properties, catalog.WithName(statement.Name), catalog.WithLogger(slog.Default()))
}

func load(ctx context.Context, appender *ingest.Appender, source *source, writer string, size int, out io.Writer) error {
	last, err := appender.Last(ctx, writer)
	if err != nil {
		return err
	}
	if last.Sequence > 0 {
		if err := source.skipTo(last.Position); err != nil {
			return err
		}
		fmt.Fprintf(out, "going on after line %d\n", source.line)
	}
	var total int64
	for sequence := last.Sequence + 1; ; sequence++ {
		records, err := source.next(size)
		if errors.Is(err, io.EOF) {
			fmt.Fprintf(out, "done: %d rows added\n", total)
			return nil
		} else if err != nil {
			return err
		}
		result, err := appender.Append(ctx, ingest.Batch{Records: records, Writer: writer, Sequence: sequence, Position: source.position()})
		records.Release()
		switch {
		case err != nil:
			return err
		case result.Repeat: // its batch need not end at the same line as ours
			return errors.New("another run is loading this file; when it has ended, run again to load what is left")
		}
		total += result.Rows
		fmt.Fprintf(out, "batch %d: %d rows, up to line %d\n", sequence, result.Rows, source.line)
	}
}
