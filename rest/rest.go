// Package rest links the driver for Iceberg REST catalogs into the program: Polaris, Snowflake, Lakekeeper,
// Gravitino, Unity, Nessie, Glue, S3 Tables and others.
//
//	import _ "github.com/lakedial/lakedial/rest"
//
// Import storage/s3 as well if the tables are on S3, even where the server vends the credentials.
package rest

import (
	"golang.org/x/oauth2"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/core"
)

func init() { backend.Register(backend.Iceberg("rest"), configure) }

// WithTokenSource sends the caller's own bearer tokens, such as Google's, in place of any in the properties.
// The source is asked again shortly before a token expires, and when the server refuses one.
func WithTokenSource(source oauth2.TokenSource) catalog.Option {
	return func(o *core.Settings) {
		o.Token = func() (credential.Lease[string], error) {
			token, err := source.Token()
			if err != nil {
				return credential.Lease[string]{}, err
			}
			return credential.Lease[string]{Value: token.AccessToken, Expires: token.Expiry}, nil
		}
	}
}
