package hdfs

import (
	"errors"

	"github.com/jcmturner/gokrb5/v8/types"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lakedial/lakedial/internal/auth/kerberos"
)

// From Hadoop's RpcHeader.proto.
const (
	headerKind, headerOperation, headerCall, headerClient = 1, 2, 3, 4
	saslState, saslToken                                  = 2, 3

	kindProtobuf, operationFinal, callSASL, stateWrap = 2, 0, -33, 5
)

func isSASL(packet []byte) bool {
	messages := split(packet)
	if messages == nil {
		return false
	}
	call, _ := protowire.ConsumeVarint(field(messages[0], headerCall))
	return protowire.DecodeZigZag(call) == callSASL
}

// seal protects a request. The client checks and decrypts replies, but would send its requests in the clear.
func seal(packet []byte, level protection, key types.EncryptionKey, sequence uint64) ([]byte, error) {
	messages := split(packet)
	if messages == nil {
		return nil, errors.New("a request of the HDFS client is not one packet")
	}
	token, err := kerberos.WrapWith(key, sequence, packet, level == privacy)
	if err != nil {
		return nil, err
	}
	header := appendVarint(nil, headerKind, kindProtobuf)
	header = appendVarint(header, headerOperation, operationFinal)
	header = appendVarint(header, headerCall, protowire.EncodeZigZag(callSASL))
	header = appendBytes(header, headerClient, bytesField(messages[0], headerClient))
	return join(header, appendBytes(appendVarint(nil, saslState, stateWrap), saslToken, token)), nil
}
