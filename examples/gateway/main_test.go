package main

import (
	"context"
	_ "embed"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
	"github.com/lakedial/lakedial/rest/server"
)

var (
	//go:embed catalogs.sql
	sampleCatalogs string
	//go:embed grants.yaml
	sampleGrants string

	orders = catalog.Identifier{"sales", "orders"}
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

func save(t *testing.T, statements, grants string) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("catalogs.sql", []byte(statements), 0o600))
	require.NoError(t, os.WriteFile("grants.yaml", []byte(grants), 0o600))
}

// start runs the program until the test ends. It returns the way to log in to a catalog, and what is printed.
func start(t *testing.T, statements, grants string) (func(credential, name string) map[string]string, *testkit.Log) {
	save(t, statements, grants)
	ctx, cancel := context.WithCancel(t.Context())
	printed, ended := &testkit.Log{}, make(chan error, 1)
	go func() { ended <- run(ctx, 0, "catalogs.sql", "grants.yaml", printed) }()
	t.Cleanup(func() { cancel(); require.NoError(t, <-ended) })
	require.Eventually(t, func() bool { return printed.String() != "" || len(ended) > 0 }, time.Minute, 5*time.Millisecond)
	uri := regexp.MustCompile(`http://\S+`).FindString(printed.String())
	require.NotEmpty(t, uri)
	return func(credential, name string) map[string]string {
		return map[string]string{"type": "rest", "uri": uri, "credential": credential, "warehouse": name}
	}, printed
}

func asUTF16(text string) string {
	text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return text
}

func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n") }

func TestSampleFilesGiveTheSameHoweverTheyWereSaved(t *testing.T) {
	for name, resave := range map[string]func(string) string{
		"as they are": strings.Clone, "BOM, CRLF and blank lines": fromWindows, "UTF-16": asUTF16,
		"other case": strings.NewReplacer("CREATE CATALOG", "create Catalog", "PROPERTIES", "properties", "[admin]", "[ADMIN]", "[read]",
			"[Read]").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			as, printed := start(t, resave(sampleCatalogs), resave(sampleGrants))
			for _, name := range []string{"lake", "archive"} {
				c := testkit.Open(t, as("admin:admin-secret", name))
				testkit.NewTable(t, c, orders)
				testkit.NewTable(t, c, catalog.Identifier{"sales", "margins"})
				require.NoError(t, testkit.Append(ctx, c, orders, 1))
			}
			c := testkit.Open(t, as("reports:reports-secret", "lake"))
			require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, c.ListTables(ctx, orders[:1])))
			require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, c, orders)))
			require.ErrorIs(t, c.DropTable(ctx, orders), catalog.ErrPermissionDenied)
			require.Contains(t, printed.String(),
				`"caller":{"name":"reports"},"action":"drop","resource":{"catalog":"lake","namespace":["sales"],"table":"orders"},`+
					`"allowed":false`)
			require.NotContains(t, printed.String(), "-secret")
		})
	}
}

func TestRemoteCatalogWithASecretFromTheEnvironment(t *testing.T) {
	backend := testkit.SQLite(t)
	remote := testkit.Listen(t, testkit.Gateway(t, server.Single(testkit.Open(t, backend)),
		testkit.Grants{"gateway": {testkit.Grant("*", server.PrivilegeAdmin)}}))
	t.Setenv("FAR_CREDENTIAL", "gateway:"+testkit.Secret("gateway"))
	issuer := testkit.Listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testkit.Reply(w, http.StatusOK, map[string]string{"issuer": "http://" + r.Host, "jwks_uri": "http://" + r.Host + "/keys"})
	}))["uri"]
	as, _ := start(t, sampleCatalogs+`CREATE CATALOG far PROPERTIES ('type' = 'rest', 'uri' = '`+remote["uri"]+
		`', 'warehouse' = 'far', 'credential' = '${secret:FAR_CREDENTIAL}')`,
		sampleGrants+`
locations: {far: [`+backend["warehouse"]+`]}
oidc: {issuer: "`+issuer+`", audience: lake, roles-claim: groups}
sts:
  lifetime: 30m
  properties: {s3.role_arn: "arn:aws:iam::000000000000:role/lake", s3.endpoint: "`+issuer+
			`", s3.region: us-east-1, s3.access_key: a, s3.secret_key: b}
`)
	c := testkit.Open(t, as("admin:admin-secret", "far"))
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1))
	require.Equal(t, []int64{1}, testkit.Rows(t, testkit.Load(t, testkit.Open(t, backend), orders)))
}

func TestMistakesInTheFilesAreNamed(t *testing.T) {
	ended, cancel := context.WithTimeout(t.Context(), time.Minute) // in case one is served after all
	defer cancel()
	for _, tc := range [][3]string{
		{"table: orders", "tabel: orders", "grants.yaml: yaml: unmarshal errors:\n  line 19: field tabel not found"},
		{"table: orders", "Table: orders", "line 19: field Table not found"},
		{"table: orders", "table:", "line 19: a value is missing"},
		{"table: orders", `table: ""`, "line 19: a value is missing"},
		{"[sales]\n        table: orders", "[null]", "line 18: a value is missing"},
		{"[sales]\n        table: orders", "[]", "line 18: a value is missing"},
		{"principals:", "principals:\n  - {name: ann, issuer: 'https://login.invalid/'}", `"ann" could never log in`},
		{"principals:", "principals:\n  - {name: ann, roles: [owner]}", "give it a secret-hash"},
		{"table: orders", `table: "*"`, `only a catalog can be "*"`},
		{"[sales]", `["*"]`, `only a catalog can be "*"`},
		{"[sales]", "sales", "line 18: cannot unmarshal !!str `sales` into []string"},
		{`"*"`, "*", `quote a name such as "*"`},
		{"[read]", "[select]", `"select" is not a privilege`},
		{"[owner]", "[Owner]", `the role "Owner" is not defined`},
		{"catalog: lake", "catalog: Lake", `no statement creates a catalog named "Lake"`},
		{"secret-hash: ", "secret-hash: hunter2 # ", "never give the secret itself"},
		{"\nroles:", "\nroles: [{name: owner}]\n---\nroles:", "several documents"},
		{sampleGrants, "\r\n", "no roles"},
		{"CREATE CATALOG archive", "CREATE archive", "catalogs.sql: parse statements: line 9"},
		{"'gateway-archive'", "'${secret:NOT_SET_ANYWHERE}'", "no environment variable has that name"},
	} {
		save(t, strings.Replace(sampleCatalogs, tc[0], tc[1], 1), strings.Replace(sampleGrants, tc[0], tc[1], 1))
		err := run(ended, 0, "catalogs.sql", "grants.yaml", io.Discard)
		require.ErrorContains(t, err, tc[2])
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestShortSigningKeyIsNamed(t *testing.T) {
	save(t, sampleCatalogs, sampleGrants)
	ended, cancel := context.WithTimeout(t.Context(), 10*time.Second) // in case it is served after all
	defer cancel()
	for _, key := range []string{"", "hunter2", strings.Repeat("k", 31) + "\r\n"} {
		t.Setenv("LAKEDIAL_SIGNING_KEY", key)
		require.EqualError(t, run(ended, 0, "catalogs.sql", "grants.yaml", io.Discard), "LAKEDIAL_SIGNING_KEY needs at least 32 bytes")
	}
}

func TestHashIsOfTheSecretHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{"sesame", fromWindows("sesame\n"), asUTF16("sesame\r\n")} {
		var hash strings.Builder
		require.NoError(t, printHash(strings.NewReader(text), &hash))
		require.NoError(t, bcrypt.CompareHashAndPassword([]byte(strings.TrimSpace(hash.String())), []byte("sesame")))
	}
	require.ErrorContains(t, printHash(strings.NewReader("a\nb"), io.Discard), "several lines")
	require.ErrorContains(t, printHash(strings.NewReader("\n"), io.Discard), "from 1 to 72 bytes")
}
