package limit

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strconv"
	"sync"
)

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
	if err == nil {
		response.Body = t.most.Body(response.Body)
	}
	return response, err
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
