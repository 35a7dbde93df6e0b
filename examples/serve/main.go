// Serve runs an Iceberg REST catalog on loopback, until it is interrupted.
//
//	go run ./examples/serve                 # on SQLite, in a temporary folder
//	go run ./examples/serve -dir lake       # in a folder that is kept
//	go run ./examples/serve catalog.sql     # on the catalog of a CREATE CATALOG statement
//
// Any local program may use it, unless LAKEDIAL_TOKEN holds a bearer token to ask for.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/rest/server"
)

func main() {
	port := flag.Int("port", 8181, "the port on 127.0.0.1; 0 for any that is free")
	dir := flag.String("dir", "", "the folder for the SQLite catalog and its tables")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *port, *dir, flag.Args(), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "serve:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, port int, dir string, args []string, out io.Writer) (err error) {
	if len(args) == 0 && dir == "" {
		if dir, err = os.MkdirTemp("", "lakedial-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		fmt.Fprintln(out, "The tables are deleted when this stops. Pass -dir to keep them.")
	}
	statement, err := choose(dir, args)
	if err != nil {
		return err
	}
	c, err := catalog.OpenContext(ctx, statement.Properties, catalog.WithName(statement.Name), catalog.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	defer c.Close()

	authentication := server.AllowAnonymous()
	if token, set := os.LookupEnv("LAKEDIAL_TOKEN"); set {
		authentication = server.WithTokens(token)
	}
	handler, err := server.New(server.Single(c), authentication, server.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; choose another with -port", err)
	}
	fmt.Fprintf(out,
		"Serving. Connect with:\nCREATE CATALOG lake PROPERTIES ('type' = 'iceberg', 'iceberg.catalog.type' = 'rest', "+
			"'uri' = 'http://%s');\n", listener.Addr())
	return serve(ctx, listener, handler)
}

func choose(dir string, args []string) (catalog.Statement, error) {
	switch {
	case len(args) == 0:
		return catalog.Statement{Properties: map[string]string{
			"iceberg.catalog.type": "jdbc", "uri": "jdbc:sqlite:" + filepath.Join(dir, "catalog.db"),
			"warehouse": filepath.Join(dir, "warehouse"),
		}}, os.MkdirAll(dir, 0o777)
	case len(args) > 1 || dir != "":
		return catalog.Statement{}, errors.New("usage: serve [-port N] [-dir folder | file with a CREATE CATALOG statement]")
	}
	text, err := os.ReadFile(args[0])
	if err != nil {
		return catalog.Statement{}, err
	}
	statement, err := catalog.ParseStatement(string(text))
	if err != nil {
		return statement, fmt.Errorf("%s: %w", args[0], err)
	}
	return statement, nil
}

// serve lets the requests that are under way finish before it returns.
func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	s := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return s.Shutdown(ctx)
}
