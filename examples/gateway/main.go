// Gateway serves many catalogs at one Iceberg REST endpoint on loopback, until it is interrupted.
//
//	go run ./examples/gateway examples/gateway/catalogs.sql examples/gateway/grants.yaml
//	go run ./examples/gateway -hash < secret.txt     # prints a secret-hash for the file of grants
//
// In a statement, '${secret:NAME}' is that environment variable. LAKEDIAL_SIGNING_KEY holds 32 or more random bytes
// that sign the tokens; without it, tokens end with the process. Each decision is printed as a line of JSON.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/catalog/federation"
	"github.com/lakedial/lakedial/rest/server"
)

func main() {
	port := flag.Int("port", 8181, "the port on 127.0.0.1; 0 for any that is free")
	hash := flag.Bool("hash", false, "print the hash of the client secret that is on the standard input")
	flag.Parse()

	var err error
	switch {
	case *hash && flag.NArg() == 0:
		err = printHash(os.Stdin, os.Stdout)
	case !*hash && flag.NArg() == 2:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, *port, flag.Arg(0), flag.Arg(1), os.Stdout)
		stop()
	default:
		err = errors.New("usage: gateway [-port N] catalogs.sql grants.yaml, or gateway -hash < secret.txt")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gateway:", err)
		os.Exit(1)
	}
}

func printHash(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return err
	}
	secret := strings.TrimSpace(string(text))
	if strings.ContainsAny(secret, "\r\n") {
		return errors.New("the input has several lines; give one secret")
	}
	hash, err := server.HashSecret(secret)
	if err == nil {
		fmt.Fprintln(out, hash)
	}
	return err
}

func run(ctx context.Context, port int, statementsFile, grantsFile string, out io.Writer) error {
	statements, err := os.ReadFile(statementsFile)
	if err != nil {
		return err
	}
	grants, err := readGrants(grantsFile)
	if err != nil {
		return err
	}
	key, set := os.LookupEnv("LAKEDIAL_SIGNING_KEY")
	key = strings.TrimSpace(key)
	if !set { // a line end from a file would make one replica refuse another's tokens
		key = rand.Text() + rand.Text()
	} else if len(key) < 32 {
		return errors.New("LAKEDIAL_SIGNING_KEY needs at least 32 bytes")
	}
	opts, err := grants.options(ctx, server.Signing{Keys: [][]byte{[]byte(key)}})
	if err != nil {
		return fmt.Errorf("%s: %w", grantsFile, err)
	}

	registry, err := federation.New(ctx, federation.WithSecretResolver(fromEnvironment), federation.WithLogger(slog.Default()))
	if err != nil {
		return err
	}
	defer registry.Close()
	if err := registry.Exec(ctx, string(statements)); err != nil {
		return fmt.Errorf("%s: %w", statementsFile, err)
	}
	if err := grants.checkNames(ctx, registry); err != nil {
		return fmt.Errorf("%s: %w", grantsFile, err)
	}

	audit := slog.New(slog.NewJSONHandler(out, nil))
	handler, err := server.New(registry, append(opts, server.WithLogger(slog.Default()),
		server.WithAudit(func(ctx context.Context, d server.Decision) { audit.InfoContext(ctx, "audit", "decision", d) }))...)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; choose another with -port", err)
	}
	fmt.Fprintf(out, "Serving at http://%s\n", listener.Addr())
	return serve(ctx, listener, handler)
}

func fromEnvironment(_ context.Context, name string) (string, error) {
	if value, set := os.LookupEnv(name); set {
		return value, nil
	}
	return "", errors.New("no environment variable has that name")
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
