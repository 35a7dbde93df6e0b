package hdfs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
)

// From Hadoop's ProtobufRpcEngine.proto and ClientNamenodeProtocol.proto.
const (
	requestMethod                                    = 1
	renameSource, renameDestination, renameOverwrite = 1, 2, 3
)

// renameNew renames unless the name is taken, which the namenode decides under its lock. The client can only
// ask it to overwrite, so the link changes that one field of the request on its way out.
func (s *session) renameNew(ctx context.Context, from, to string) error {
	s.link.renameSent.Store(false)
	s.link.exclusive.Store(true)
	defer s.link.exclusive.Store(false)
	err := s.run(ctx, func() error { return s.client.Rename(from, to) })
	// Any other refusal could come from a router that had passed the request on.
	if !s.link.renameSent.Load() || errors.Is(err, fs.ErrExist) || errors.Is(err, errs.ErrPermissionDenied) || errors.Is(err, errSafeMode) {
		return errs.Tag(fileio.ErrNotWritten, err)
	}
	return err
}

// forbidOverwrite passes only the requests that it knows, so that a version of the client which renames in
// another way fails instead of overwriting a commit.
func forbidOverwrite(packet []byte) (_ []byte, renames bool, _ error) {
	if messages := split(packet); len(messages) == 3 {
		switch string(bytesField(messages[1], requestMethod)) {
		case "getFileInfo", "renewLease":
			return packet, false, nil
		case "rename2":
			request := appendBytes(nil, renameSource, bytesField(messages[2], renameSource))
			request = appendBytes(request, renameDestination, bytesField(messages[2], renameDestination))
			return join(messages[0], messages[1], appendVarint(request, renameOverwrite, 0)), true, nil
		}
	}
	return nil, false, errors.New("this version of github.com/colinmarc/hdfs/v2 cannot be kept from overwriting a file; build with v2.9.0")
}
