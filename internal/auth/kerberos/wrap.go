package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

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
	if len(token) <= headerSize || token[0] != 5 || token[1] != 4 || token[2]&sentByAcceptor == 0 || binary.BigEndian.Uint64(token[8:]) != c.received {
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
	if mustBeEncrypted || size < 0 || !c.cipher.VerifyChecksum(c.key.KeyValue, slices.Concat(body[:size], header), body[size:], keyusage.GSSAPI_ACCEPTOR_SEAL) {
		return nil, errTampered
	}
	return body[:size], nil
}
