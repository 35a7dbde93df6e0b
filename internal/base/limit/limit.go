// Package limit bounds what is read in a size or a depth that someone else chooses. docs/limits.md lists each bound.
package limit

import (
	"errors"

	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/base/errs"
)

// ErrExceeded marks a refusal, so that no layer takes it for damage or for a passing failure.
var ErrExceeded = errors.New("a limit is exceeded")

var (
	// Keys are bound with those of the storage, and so for every catalog.
	Keys = config.NewGroup("Limits")

	fileKey = declareSize(config.Key{Name: "limit.file-size", Default: "512MB",
		Help: "The most that a metadata file, a manifest or another format's like of them may hold, once unpacked."})
	replyKey = declareSize(config.Key{Name: "limit.reply-size", Default: "512MB",
		Help: "The most that one reply of a catalog's server may hold, once unpacked."})
	depthKey = Keys.Int(config.Key{Name: "limit.json-depth", Default: "512",
		Help: "How deeply objects and arrays may nest in those files and replies. A struct in a schema takes three levels."}, 32)
)

// Thrift's lengths and the planner's offsets are 32-bit. Below the least, a server's own error would be cut short.
const leastSize, mostSize = 64 << 10, 2 << 30

func declareSize(k config.Key) config.Value[int64] {
	return config.Declare(Keys, k, "a size from 64KB to 2GB", func(text string) (int64, error) {
		n, err := config.ParseSize(text)
		if err != nil || n < leastSize || n > mostSize {
			return 0, config.ErrMalformed
		}
		return n, nil
	})
}

// Limits are those of one catalog or store.
type Limits struct {
	File, Reply Size
	Depth       Depth
}

// Configure reads Keys.
func Configure(b *config.Properties) Limits {
	return Limits{Size{fileKey.Get(b), fileKey.Name}, Size{replyKey.Get(b), replyKey.Name}, Depth{depthKey.Get(b), depthKey.Name}}
}

// Default is what a block with none of Keys gives.
var Default = Configure(&config.Properties{})

// These have no key, since the services and formats themselves stay far below them.
var (
	// Page bounds a reply that is one page of a store's listing, or holds credentials.
	Page = Size{Bytes: 64 << 20}
	// Login bounds a step of a SASL negotiation.
	Login = Size{Bytes: 1 << 20}
	// SchemaText bounds the JSON of a schema that another engine keeps in a string.
	SchemaText = Depth{Levels: 512}
	// Thrift bounds the fields of a message that we only copy.
	Thrift = Depth{Levels: 64}
	// HiveType bounds a type in Hive's spelling.
	HiveType = Depth{Levels: 100}
)

func exceeded(what, amount, setting string) error {
	if setting == "" {
		return errs.Errorf(ErrExceeded, "%s the limit of %s", what, amount)
	}
	return errs.Errorf(ErrExceeded, "%s the limit of %s; if that is as it should be, raise %s", what, amount, setting)
}
