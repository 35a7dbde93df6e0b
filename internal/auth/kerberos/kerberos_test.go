package kerberos

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/base/errs"
)

func TestConfigurationIsReadAsMITReadsIt(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	write("d/a.conf", "[libdefaults]\n default_realm = A.TEST\n permitted_enctypes = DEFAULT\n[realms]\n A.TEST = {\n kdc = a.test\n }\n")
	write("d/a.conf.old", "[realms]\n OLD.TEST = {\n kdc = old.test\n }\n")
	other := write("b", "[realms]\r\n B.TEST = {\r\n kdc = b.test:750\r\n }\r\n[domain_realm]\r\n .b.test = B.TEST\r\n")
	id := Identity{Krb5Conf: write("krb5.conf",
		"includedir "+dir+"/d/\n[logging]\n default = STDERR\n[libdefaults]\n default_realm = LATER.TEST\n"+
			"include "+other+"\n dns_canonicalize_hostname = fallback\n udp_preference_limit = 1\n[realms]\n# none\n")}
	conf, err := id.loadConf()
	require.NoError(t, err)
	require.Equal(t, "A.TEST", conf.LibDefaults.DefaultRealm)
	require.Equal(t, 1, conf.LibDefaults.UDPPreferenceLimit)
	require.Equal(t, "B.TEST", conf.ResolveRealm("hms.b.test"))
	require.Len(t, conf.Realms, 2)
	require.Equal(t, []string{"a.test:88", "b.test:750"}, slices.Concat(conf.Realms[0].KDC, conf.Realms[1].KDC))

	for text, want := range map[string]string{"include " + id.Krb5Conf: "include each other", "include " + dir + "/absent": "absent"} {
		write("krb5.conf", text)
		_, err := id.loadConf()
		require.ErrorIs(t, err, errs.ErrInvalidConfig)
		require.ErrorContains(t, err, want)
	}
}

func newContext(t testing.TB) *Context {
	c := &Context{}
	require.NoError(t, c.use(types.EncryptionKey{KeyType: aes[0], KeyValue: bytes.Repeat([]byte{7}, 32)}))
	return c
}

// serversToken is a message that a server would send, after so many others.
func serversToken(t testing.TB, sequence uint64, message []byte, encrypt bool) []byte {
	c, header := newContext(t), binary.BigEndian.AppendUint64([]byte{5, 4, sentByAcceptor, 0xff, 0, 0, 0, 0}, sequence)
	if encrypt {
		header[2] |= sealed
		_, body, err := c.cipher.EncryptMessage(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_ACCEPTOR_SEAL)
		require.NoError(t, err)
		return slices.Concat(header, body)
	}
	sum, err := c.cipher.GetChecksumHash(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_ACCEPTOR_SEAL)
	require.NoError(t, err)
	return slices.Concat(header, message, sum)
}

func TestOnlyTheServersNextMessageIsAccepted(t *testing.T) {
	message := []byte("a reply")
	requireRefused := func(c *Context, token []byte, encrypted bool) {
		t.Helper()
		_, err := c.Unwrap(token, encrypted)
		require.ErrorIs(t, err, errTampered)
	}
	for _, encrypt := range []bool{false, true} {
		c, token := newContext(t), serversToken(t, 0, message, encrypt)
		got, err := c.Unwrap(token, encrypt)
		require.NoError(t, err)
		require.Equal(t, message, got)
		requireRefused(c, token, encrypt) // a second time

		for i := range token {
			requireRefused(newContext(t), token[:i], encrypt)
			if altered := bytes.Clone(token); i >= 8 {
				altered[i] ^= 1
				requireRefused(newContext(t), altered, encrypt)
			}
		}
		ours, err := newContext(t).Wrap(message, encrypt)
		require.NoError(t, err)
		requireRefused(newContext(t), ours, encrypt)
	}
	requireRefused(newContext(t), serversToken(t, 0, message, false), true)
	require.ErrorIs(t, newContext(t).Finish(message), errs.ErrUnauthenticated)
}
