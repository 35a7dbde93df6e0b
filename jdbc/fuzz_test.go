package jdbc

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// The password goes where the URL has PASSWORD, once escaped and once as it is.
func FuzzDatabaseURL(f *testing.F) {
	const inAuthority, inQuery = "postgresql+psycopg2://u:PASSWORD@h:7/db", "jdbc:mysql://h/db?user=u&password=PASSWORD&useSSL=true&" +
		"connectTimeout=1500"
	for _, uri := range []string{inAuthority, inQuery, "JDBC:PostgreSQL://[::1]:1,h2/my%20db?ssl&currentSchema=a",
		"jdbc:mariadb://h/db?sslMode=trust", "jdbc:sqlite:file:/d/a%20b.db?mode=rw", "sqlite:///:memory:"} {
		f.Add(uri, "p@ss/w?rd&=%+ ")
	}
	f.Fuzz(func(t *testing.T, uri, password string) {
		if _, err := parse(uri); err != nil {
			require.ErrorIs(t, err, errs.ErrInvalidConfig)
		}
		const marker = "hunter2"
		password = marker + password + marker
		for _, uri := range []string{inAuthority, inQuery} {
			if _, err := parse(strings.Replace(uri, "PASSWORD", password, 1)); err != nil {
				require.NotContains(t, err.Error(), marker)
			}
		}
		escaped := strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
		require.Equal(t, password, parsed[*postgres](t, strings.Replace(inAuthority, "PASSWORD", escaped, 1)).Password)
		require.Equal(t, password, parsed[*mySQL](t, strings.Replace(inQuery, "PASSWORD", escaped, 1)).Password)
	})
}
