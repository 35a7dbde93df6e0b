package federation

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
)

var reference = regexp.MustCompile(`^\$\{secret:([^{}]+)\}$`)

// sealed is a definition's secrets. Key services take only a few kilobytes, so the keeper encrypts only a key.
type sealed struct {
	Key []byte `json:"key"`
	// Values is a JSON object under AES-256-GCM, after its nonce.
	Values []byte `json:"values"`
}

// binding ties the secrets to their catalog and its other properties. Whoever can edit the store could otherwise have them sent to an
// address of their own.
func (c record) binding() []byte {
	text, _ := json.Marshal(c.Properties) // it is only text
	return append([]byte(c.ID), text...)
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal gives a record its properties, in the form that may be stored.
func (r *Registry) seal(ctx context.Context, c *record, properties map[string]string) error {
	c.Properties, c.Sealed = maps.Clone(properties), nil
	if r.openPool == nil {
		return nil
	}
	values := map[string]string{}
	for name, shown := range config.Hide(properties) {
		if value := properties[name]; shown != value && !reference.MatchString(value) {
			c.Properties[name], values[name] = shown, value
		}
	}
	if len(values) == 0 {
		return nil
	} else if r.keeper == nil {
		return config.Invalid("no secret is stored in plain text, and %s would be; "+
			"write ${secret:name} in its place and pass WithSecretResolver, or pass WithKeeper to have it encrypted",
			strings.Join(slices.Sorted(maps.Keys(values)), " and "))
	}
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	aead, err := newCipher(key)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(values) // it is only text
	c.Sealed = &sealed{Values: aead.Seal(nil, nil, text, c.binding())}
	if c.Sealed.Key, err = r.keeper.Encrypt(ctx, key); err != nil {
		return errs.Errorf(catalog.ErrUnavailable, "the keeper did not encrypt its secrets: %w", err)
	}
	return nil
}

// unseal returns a record's properties as they were given.
func (r *Registry) unseal(ctx context.Context, c record) (map[string]string, error) {
	properties := maps.Clone(c.Properties)
	if c.Sealed == nil {
		return properties, c.err
	} else if r.keeper == nil {
		return nil, config.Invalid("its secrets are encrypted; pass WithKeeper, with the key of the registry that stored them")
	}
	key, err := r.keeper.Decrypt(ctx, c.Sealed.Key)
	if err != nil {
		return nil, errs.Errorf(catalog.ErrUnavailable,
			"the keeper did not decrypt its secrets; check that it has the key of the registry that stored them: %w", err)
	}
	aead, err := newCipher(key)
	var text []byte
	if err == nil {
		text, err = aead.Open(nil, nil, c.Sealed.Values, c.binding())
	}
	if err != nil || json.Unmarshal(text, &properties) != nil {
		return nil,
			config.Invalid("its row in %s has been changed outside the registry, so its secrets are not used; "+
				"drop the catalog and create it again", storeTable)
	}
	return properties, nil
}

// resolve puts each reference's value in its place, and returns those values too.
func (r *Registry) resolve(ctx context.Context, properties map[string]string) (block map[string]string, values []string, _ error) {
	block = maps.Clone(properties)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		match := reference.FindStringSubmatch(properties[name])
		switch {
		case !strings.Contains(properties[name], "${secret:"):
			continue
		case match == nil:
			return nil, nil, config.Invalid(
				"%s has a reference that is malformed, or is only a part of its value; write the whole value as ${secret:name}", name)
		case r.resolver == nil:
			return nil, nil, config.Invalid("%s is a reference to a secret; pass WithSecretResolver", name)
		}
		value, err := r.resolver(ctx, match[1])
		value = strings.TrimSpace(value)
		if err != nil {
			return nil, nil, errs.Errorf(catalog.ErrUnavailable, "the secret %q, for %s, could not be had: %w", match[1], name,
				errs.Scrub(err, value))
		} else if value == "" { // a blank counts as absent, and the machine's own identity would be used in its place
			return nil, nil, config.Invalid("the secret %q, for %s, is empty", match[1], name)
		}
		block[name], values = value, append(values, value)
	}
	return block, values, nil
}
