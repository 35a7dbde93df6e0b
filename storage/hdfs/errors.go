package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/apache/iceberg-go"
	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/lakedial/lakedial/internal/auth/hadoopconf"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/fileio/settings"
)

var (
	errSafeMode = errs.Errorf(errs.ErrUnavailable, "safe mode")
	errFolder   = errs.Errorf(iceberg.ErrInvalidArgument, "it is a folder")
)

// exceptions are those that the client passes on as they are, by the last part of their names.
var exceptions = map[string]error{
	"FileNotFoundException":                          fs.ErrNotExist,
	"ParentNotDirectoryException":                    fs.ErrNotExist,
	"AccessControlException":                         errs.ErrPermissionDenied,
	"AuthorizationException":                         errs.ErrPermissionDenied,
	"SnapshotAccessControlException":                 errs.ErrPermissionDenied,
	"InvalidPathException":                           iceberg.ErrInvalidArgument,
	"FSLimitException$PathComponentTooLongException": iceberg.ErrInvalidArgument,
	"SafeModeException":                              errSafeMode,
	"RetriableException":                             errs.ErrUnavailable,
	"NotReplicatedYetException":                      errs.ErrUnavailable,
}

// classify gives a type to an error of a session with the namenode at address.
func classify(err error, address string) error {
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // the store names the location itself
		err = inner.Err
	}
	if remote, ok := errors.AsType[interface {
		error
		gohdfs.Error
	}](err); ok {
		name := remote.Exception()[strings.LastIndex(remote.Exception(), ".")+1:]
		reason, _, _ := strings.Cut(remote.Message(), "\n") // a stack trace follows
		kind := exceptions[name]
		if strings.Contains(reason, "could only be") { // replicated, or written, to too few datanodes
			kind = errs.ErrUnavailable
		}
		return errs.Tag(kind, fmt.Errorf("the namenode %s answered: %s: %w", address, reason, remote))
	}
	for _, typed := range []error{errs.ErrInvalidConfig, errs.ErrUnauthenticated, errs.ErrUnavailable, iceberg.ErrInvalidArgument} {
		if errors.Is(err, typed) {
			return err
		}
	}
	// These are the namenode's answers only if they are bare: a socket's errno can match them too.
	//nolint:errorlint // see above
	switch err {
	case fs.ErrNotExist, fs.ErrExist:
		return err
	case syscall.ENOTEMPTY:
		return fileio.ErrNotEmpty
	case fs.ErrInvalid:
		return errs.Tag(iceberg.ErrInvalidArgument, err)
	case fs.ErrPermission:
		return errs.Errorf(errs.ErrPermissionDenied, "%w by HDFS; check the path's owner and mode, and %s or the Kerberos principal", err, hadoopconf.UserKey.Name)
	}
	switch text := err.Error(); {
	case strings.Contains(text, "StandbyException"):
		return errs.Errorf(errs.ErrUnavailable, "the namenode %s is a standby; %s and its keys must name the active one too", address, settings.NameServicesKey.Name)
	case strings.Contains(text, "invalid qop"):
		return errs.Errorf(errs.ErrUnauthenticated, "a datanode offers less protection than %s asks for: %w", transferProtectionKey.Name, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // which a reader must not take for the file's end
		err = errors.New("the connection was closed before the reply ended")
	}
	return errs.Errorf(errs.ErrUnavailable, "HDFS at %s did not answer; check the address, and that its datanodes can be reached: %w", address, err)
}
