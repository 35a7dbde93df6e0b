package rest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakedial/lakedial/internal/auth/awsauth"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

type sigV4Config struct {
	name string
	own  settings.S3Config // the identity that the iceberg.rest keys describe
}

// storageSigners are the services that Doris signs for with the storage's identity.
var storageSigners = []string{"glue", "s3tables", "osstables"}

func configureSigV4(b *config.Properties) (*sigV4Config, error) {
	c := &sigV4Config{name: signingNameKey.Get(b), own: settings.S3Config{
		Prefix: "s3", Region: signingRegionKey.Get(b), Provider: providerKey.Get(b),
		AccessKey: accessKeyKey.Get(b), SecretKey: secretKeyKey.Get(b), SessionToken: sessionTokenKey.Get(b),
	}}
	switch enabled := sigV4Key.Get(b) || securityKey.Get(b) == "sigv4"; {
	case !enabled && slices.Contains(storageSigners, c.name):
		return nil, config.Invalid("%s=%s needs %s=true", signingNameKey.Given(b), c.name, sigV4Key.Name)
	case !enabled:
		return nil, nil
	case (c.own.AccessKey == "") != (c.own.SecretKey == ""):
		return nil, config.Invalid("%s and %s must be set together", accessKeyKey.Name, secretKeyKey.Name)
	}
	return c, nil
}

type sigV4 struct {
	name, region string
	identity     aws.CredentialsProvider
	signer       *v4.Signer
}

// newSigV4 returns nil if requests are not to be signed.
func newSigV4(c *sigV4Config, storage fileio.Config, client *http.Client) *sigV4 {
	if c == nil {
		return nil
	}
	identity := c.own
	store, chosen := storage.Identity()
	if chosen && (slices.Contains(storageSigners, c.name) || !c.own.HasIdentity()) {
		identity = store
	}
	provider := awsauth.Provider(identity, client, nil)
	if provider == nil {
		return nil
	}
	return &sigV4{c.name, cmp.Or(c.own.Region, awsauth.Region(store)), provider, v4.NewSigner()}
}

// sign comes last. It signs few headers, since a proxy may rewrite the others. It returns the secrets that it used.
func (s *sigV4) sign(r *http.Request, body []byte) (secrets []string, _ error) {
	keys, err := s.identity.Retrieve(r.Context())
	if err != nil {
		return nil, err
	}
	all, sum := r.Header, sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	r.Header = http.Header{"X-Amz-Content-Sha256": {hash}}
	if bearer := all.Get("Authorization"); bearer != "" {
		r.Header.Set("Original-Authorization", bearer)
	}
	for name, values := range all {
		if strings.HasPrefix(name, "X-Amz") { // AWS refuses these unsigned
			r.Header[name] = values
		}
	}
	length := r.ContentLength
	r.ContentLength = 0
	err = s.signer.SignHTTP(r.Context(), keys, r, hash, s.name, s.region, time.Now())
	maps.Copy(all, r.Header)
	r.Header, r.ContentLength = all, length
	return []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken}, err
}
