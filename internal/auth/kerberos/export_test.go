package kerberos

import (
	"encoding/asn1"
	"slices"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/stretchr/testify/require"
)

// ServersToken is for the tests outside the package.
var ServersToken = serversToken

// Started returns a context that waits for ServersProof.
func Started(t testing.TB) *Context {
	c := newContext(t)
	c.authenticator.CTime = time.Unix(1_800_000_000, 0).UTC()
	return c
}

// ServersProof is the answer to a context's Token.
func ServersProof(t testing.TB) []byte {
	tagged := func(tag int, prefix []byte, value any) []byte {
		encoded, err := asn1.Marshal(value)
		require.NoError(t, err)
		encoded, err = asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, Tag: tag, IsCompound: true,
			Bytes: slices.Concat(prefix, encoded)})
		require.NoError(t, err)
		return encoded
	}
	c := Started(t)
	part, err := crypto.GetEncryptedData(tagged(asnAppTag.EncAPRepPart, nil, messages.EncAPRepPart{CTime: c.authenticator.CTime}), c.key,
		keyusage.AP_REP_ENCPART, 0)
	require.NoError(t, err)
	reply := tagged(asnAppTag.APREP, nil, messages.APRep{PVNO: 5, MsgType: msgtype.KRB_AP_REP, EncPart: part})
	return tagged(0, slices.Concat(mechanism, []byte{2, 0}), asn1.RawValue{FullBytes: reply})
}
