package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/lakedial/lakedial/internal/wire/icebergrest"
)

// signer returns the function that has the server sign a request to S3, or nil if it does not offer that.
func (r remote) signer(config *icebergrest.SigningConfig) func(*http.Request, string) error {
	if config == nil && !strings.EqualFold(r.settings[remoteSigningKey.Name], "true") && r.settings["s3.signer"] == "" {
		return nil
	}
	s := r.session.Load()
	base, endpoint := cmp.Or(r.settings["signer.uri"], r.settings["s3.signer.uri"]), cmp.Or(r.settings["signer.endpoint"], r.settings["s3.signer.endpoint"])
	address := resolve(cmp.Or(base, s.uri), cmp.Or(endpoint, "v1/aws/s3/sign"))
	if base == "" && endpoint == "" && (config != nil || s.routes[icebergrest.Sign]) {
		address, _ = s.url(icebergrest.Sign, target{Key: r.key}) // the table was loaded by this name
	}
	config = cmp.Or(config, &icebergrest.SigningConfig{})
	header, secrets := http.Header{}, []string{}
	for name, values := range config.Headers {
		header[http.CanonicalHeaderKey(name)], secrets = values, append(secrets, values...)
	}

	return func(toS3 *http.Request, region string) error {
		body, err := json.Marshal(icebergrest.SignMessage{Region: region, Method: toS3.Method, URI: toS3.URL.String(), Headers: toS3.Header, Properties: config.Properties})
		if err != nil {
			return err
		}
		ask := &request{method: http.MethodPost, url: address, header: header, body: body, secrets: secrets, noBearer: header.Get("Authorization") != ""}
		if !ask.noBearer {
			ask.bearer = r.bearer
		}
		var signed icebergrest.SignMessage
		if _, err := r.read(toS3.Context(), ask, &signed); err != nil {
			return err
		}
		return applySignature(toS3, signed)
	}
}

func applySignature(toS3 *http.Request, signed icebergrest.SignMessage) error {
	to, err := url.Parse(signed.URI)
	if err != nil || to.Host == "" {
		return errors.New("the signer's reply has no usable uri")
	}
	toS3.URL, toS3.Host = to, ""
	for name, values := range signed.Headers {
		if name = http.CanonicalHeaderKey(name); name != "Host" && name != "Content-Length" {
			toS3.Header[name] = values
		}
	}
	return nil
}
