package kerberos

import (
	"bytes"
	"context"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Context is the client's side of one GSSAPI security context (RFC 4121). It serves one connection.
type Context struct {
	// Token opens the exchange.
	Token []byte

	authenticator  types.Authenticator
	key            types.EncryptionKey
	cipher         etype.EType
	keyFlag        byte
	sent, received uint64
}

// mechanism is Kerberos's object identifier, in DER.
var mechanism = []byte{0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 0x01, 0x02, 0x02}

// NewContext logs in afresh, so that no ticket can have lapsed, and starts a context with a service on a host.
// serviceKey names the property that holds service, for messages.
func (id Identity) NewContext(ctx context.Context, service, host, serviceKey string) (*Context, error) {
	name, realm, _ := strings.Cut(expandHost(service, host), "@")
	return askKDC(ctx, func() (*Context, error) {
		client, err := id.login()
		if err != nil {
			return nil, err
		}
		defer client.Destroy()
		if realm != "" { // gokrb5 finds a service's realm by its last component
			client.Config.DomainRealm[name[strings.LastIndex(name, "/")+1:]] = realm
		}
		ticket, key, err := client.GetServiceTicket(name)
		if err != nil {
			return nil, explain(err, fmt.Sprintf("the KDC gave no ticket for the service %s; check %s", name, serviceKey))
		}
		c := &Context{}
		if c.authenticator, err = types.NewAuthenticator(client.Credentials.Domain(), client.Credentials.CName()); err != nil {
			return nil, err
		}
		return c, c.start(ticket, key)
	}, func(*Context) {})
}

func (c *Context) start(ticket messages.Ticket, key types.EncryptionKey) error {
	if err := c.use(key); err != nil {
		return err
	}
	checksum := make([]byte, 24) // the length of the channel bindings, none, and the flags
	binary.LittleEndian.PutUint32(checksum, 16)
	binary.LittleEndian.PutUint32(checksum[20:],
		gssapi.ContextFlagMutual|gssapi.ContextFlagSequence|gssapi.ContextFlagConf|gssapi.ContextFlagInteg)
	c.authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	c.authenticator.SeqNumber &= 1<<30 - 1     // some peers read it as signed
	c.sent = uint64(c.authenticator.SeqNumber) //nolint:gosec // 30 bits

	request, err := messages.NewAPReq(ticket, key, c.authenticator)
	if err != nil {
		return err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	encoded, err := request.Marshal()
	if err != nil {
		return err
	}
	c.Token, err = asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, IsCompound: true,
		Bytes: slices.Concat(mechanism, []byte{1, 0}, encoded)})
	return err
}

// aes is in the order in which they are asked for.
var aes = []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}

func (c *Context) use(key types.EncryptionKey) (err error) {
	if !slices.Contains(aes, key.KeyType) {
		return errs.Errorf(errors.ErrUnsupported,
			"the session key is of encryption type %d; only AES is supported, so give the principals AES keys", key.KeyType)
	}
	c.key = key
	c.cipher, err = crypto.GetEtype(key.KeyType)
	return err
}

var errImpostor = errs.Errorf(errs.ErrUnauthenticated, "the server did not prove that it holds the service's key")

// Finish checks the server's answer to Token, which proves who the server is.
func (c *Context) Finish(answer []byte) error {
	var (
		outer asn1.RawValue
		reply messages.APRep
		part  messages.EncAPRepPart
	)
	_, err := asn1.Unmarshal(answer, &outer)
	encoded, isReply := bytes.CutPrefix(outer.Bytes, slices.Concat(mechanism, []byte{2, 0}))
	if err != nil || !isReply || reply.Unmarshal(encoded) != nil || len(reply.EncPart.Cipher) < c.overhead() {
		return errImpostor
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, c.key, keyusage.AP_REP_ENCPART)
	if err != nil || part.Unmarshal(plain) != nil || part.CTime.Unix() != c.authenticator.CTime.Unix() ||
		part.Cusec != c.authenticator.Cusec {
		return errImpostor
	}
	c.received = uint64(uint32(part.SequenceNumber)) //nolint:gosec // 32 bits, which some peers write as signed
	if len(part.Subkey.KeyValue) == 0 {
		return nil
	}
	c.keyFlag = acceptorSubkey
	return c.use(part.Subkey)
}

// A wrap token's header is its id, flags, a filler, the extra count, the rotation count and the sequence number.
const (
	headerSize = 16

	sentByAcceptor = 1
	sealed         = 2
	acceptorSubkey = 4
)

// MaxOverhead is the most that Wrap adds to a message.
const MaxOverhead = 2*headerSize + 16 + 24

func (c *Context) checksumSize() int { return c.cipher.GetHMACBitLength() / 8 }

// overhead is what encryption adds. gokrb5 panics on less.
func (c *Context) overhead() int { return c.cipher.GetConfounderByteSize() + c.checksumSize() }

// Wrap protects the next message, with a checksum or else by encrypting it.
func (c *Context) Wrap(message []byte, encrypt bool) ([]byte, error) {
	header := binary.BigEndian.AppendUint64([]byte{5, 4, c.keyFlag, 0xff, 0, 0, 0, 0}, c.sent)
	c.sent++
	if encrypt {
		header[2] |= sealed
		_, body, err := c.cipher.EncryptMessage(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return slices.Concat(header, body), err
	}
	sum, err := c.cipher.GetChecksumHash(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
	header[5] = byte(len(sum)) //nolint:gosec // at most 24
	return slices.Concat(header, message, sum), err
}

// WrapWith is Wrap for a context that another library has set up on a ticket's own key.
func WrapWith(key types.EncryptionKey, sequence uint64, message []byte, encrypt bool) ([]byte, error) {
	cipher, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return nil, err
	}
	return (&Context{key: key, cipher: cipher, sent: sequence}).Wrap(message, encrypt)
}

var errTampered = errors.New("a message failed its Kerberos check: it was altered, repeated or reordered on the way")

// Unwrap checks the server's next message. If mustBeEncrypted is set, one that only has a checksum is refused.
func (c *Context) Unwrap(token []byte, mustBeEncrypted bool) ([]byte, error) {
	if len(token) <= headerSize || token[0] != 5 || token[1] != 4 || token[2]&sentByAcceptor == 0 ||
		binary.BigEndian.Uint64(token[8:]) != c.received {
		return nil, errTampered
	}
	c.received++
	header, body := bytes.Clone(token[:headerSize]), token[headerSize:]
	extra, rotation := int(binary.BigEndian.Uint16(header[4:])), int(binary.BigEndian.Uint16(header[6:]))%len(body)
	if rotation > 0 {
		body = slices.Concat(body[rotation:], body[:rotation])
	}
	clear(header[6:8])

	if header[2]&sealed != 0 {
		if len(body) < c.overhead()+extra+headerSize {
			return nil, errTampered
		}
		plain, err := c.cipher.DecryptMessage(c.key.KeyValue, body, keyusage.GSSAPI_ACCEPTOR_SEAL)
		if err != nil || !bytes.HasSuffix(plain, header) {
			return nil, errTampered
		}
		return plain[:len(plain)-headerSize-extra], nil
	}
	clear(header[4:6])
	size := len(body) - c.checksumSize()
	if mustBeEncrypted || size < 0 ||
		!c.cipher.VerifyChecksum(c.key.KeyValue, slices.Concat(body[:size], header), body[size:], keyusage.GSSAPI_ACCEPTOR_SEAL) {
		return nil, errTampered
	}
	return body[:size], nil
}
