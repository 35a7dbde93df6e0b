// Package limit bounds what is read in a size or a depth that someone else chooses. docs/limits.md lists each bound.
package limit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"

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

// Size is a limit in bytes. The zero Size allows anything.
type Size struct {
	Bytes   int64
	Setting string // that raises it, if any does
}

// Err is the refusal.
func (s Size) Err() error {
	n, unit := s.Bytes, " bytes"
	for _, larger := range []string{"KB", "MB", "GB"} {
		if n%1024 == 0 {
			n, unit = n/1024, larger
		}
	}
	return exceeded("it is larger than", strconv.FormatInt(n, 10)+unit, s.Setting)
}

// Check refuses n bytes if they are too many.
func (s Size) Check(n int64) error {
	if s.Bytes > 0 && n > s.Bytes {
		return s.Err()
	}
	return nil
}

// Reader fails once too much has been read, where io.LimitReader would feign the end.
type Reader struct {
	From io.Reader
	Most Size
	read int64
}

func (r *Reader) Read(p []byte) (int, error) {
	if err := r.Most.Check(r.read); err != nil {
		return 0, err
	}
	n, err := r.From.Read(p)
	r.read += int64(n)
	if over := r.Most.Check(r.read); over != nil {
		return n - int(r.read-r.Most.Bytes), over
	}
	return n, err
}

// Renew starts the count again, for the next item of a stream.
func (r *Reader) Renew() { r.read = 0 }

// ReadAll reads to the end. length is what the source says that it holds, or is negative. It can spare the reading.
func (s Size) ReadAll(from io.Reader, length int64) ([]byte, error) {
	if err := s.Check(length); err != nil {
		return nil, err
	}
	return io.ReadAll(&Reader{From: from, Most: s})
}

// Body bounds the body of a reply that a library will read.
func (s Size) Body(body io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{&Reader{From: body, Most: s}, body}
}

// Client returns a copy of client that bounds every reply.
func (s Size) Client(client *http.Client) *http.Client {
	bounded := *client
	bounded.Transport = transport{cmp.Or(client.Transport, http.DefaultTransport), s}
	return &bounded
}

type transport struct {
	next http.RoundTripper
	most Size
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	response.Body = t.most.Body(response.Body)
	return response, nil
}

// Unpacker writes what some compressed content holds. It gives the same each time.
type Unpacker func(io.Writer) error

// keptAtOnce is how much Unpack holds before it knows that the whole will fit.
const keptAtOnce = 16 << 20

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Unpack returns what unpack writes. A large content is first only measured, so that refusing one takes little memory.
func (s Size) Unpack(unpack Unpacker) ([]byte, error) {
	m := &meter{most: s, kept: scratch.Get().(*bytes.Buffer)}
	defer scratch.Put(m.kept)
	m.kept.Reset()
	if err := unpack(m); err != nil {
		return nil, err
	}
	if m.written <= keptAtOnce {
		return bytes.Clone(m.kept.Bytes()), nil
	}
	whole := bytes.NewBuffer(make([]byte, 0, m.written))
	err := unpack(struct{ io.Writer }{whole}) // its ReadFrom would grow it
	return whole.Bytes(), err
}

// Measure fails if unpack does, or writes too much.
func (s Size) Measure(unpack Unpacker) error { return unpack(&meter{most: s}) }

type meter struct {
	most    Size
	kept    *bytes.Buffer
	written int64
}

func (m *meter) Write(p []byte) (int, error) {
	m.written += int64(len(p))
	if err := m.most.Check(m.written); err != nil {
		return 0, err
	}
	if m.kept != nil && m.written <= keptAtOnce {
		m.kept.Write(p)
	}
	return len(p), nil
}

// Depth is a limit on nesting. The zero Depth allows anything.
type Depth struct {
	Levels  int
	Setting string // that raises it, if any does
}

// Check refuses a number of levels if they are too many.
func (d Depth) Check(levels int) error {
	if d.Levels > 0 && levels > d.Levels {
		return exceeded("it is nested more deeply than", strconv.Itoa(d.Levels)+" levels", d.Setting)
	}
	return nil
}

// CheckJSON comes before parsing. The parsers of schemas read each level's text again, so their time grows with
// the depth times the length.
func (d Depth) CheckJSON(text []byte) error {
	if d.Levels == 0 || bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= d.Levels {
		return nil
	}
	return d.Check(Nesting(text))
}

// Nesting is how deeply a JSON text's objects and arrays nest. It does not check the syntax.
func Nesting(text []byte) (deepest int) {
	for at, depth := 0, 0; at < len(text); at++ {
		switch text[at] {
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		}
	}
	return deepest
}
