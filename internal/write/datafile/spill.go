package datafile

import (
	"context"
	"fmt"
	"os"

	"github.com/klauspost/compress/s2"

	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// spill is a temporary file of rows. One goroutine writes to it, and any may read what has been written.
type spill struct {
	file   *os.File // nil until it is needed
	linked bool
	size   int64
	plain  []byte
	packed []byte
}

// extent is where some rows are in a spill, and how much memory they take.
type extent struct {
	offset       int64
	length, size int
}

func (s *spill) write(rows *shred.Rows) (_ extent, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "lakedial-*.spill"); err != nil {
			return extent{}, err
		}
		s.linked = os.Remove(s.file.Name()) != nil // where an open file needs no name, even a killed process leaves none behind
	}
	s.plain = rows.Marshal(s.plain[:0])
	s.packed = s2.Encode(s.packed[:cap(s.packed)], s.plain)
	at := extent{s.size, len(s.packed), len(s.plain)}
	s.size += int64(at.length)
	_, err = s.file.WriteAt(s.packed, at.offset)
	return at, err
}

func (s *spill) read(layout *shred.Layout, extents []extent) (parts []*shred.Rows, _ error) {
	var packed []byte
	for _, at := range extents {
		if cap(packed) < at.length {
			packed = make([]byte, at.length)
		}
		if _, err := s.file.ReadAt(packed[:at.length], at.offset); err != nil {
			return nil, fmt.Errorf("read spilled rows: %w", err)
		}
		plain, err := s2.Decode(nil, packed[:at.length])
		if err != nil {
			return nil, fmt.Errorf("read spilled rows: %w", err)
		}
		parts = append(parts, layout.Unmarshal(plain))
	}
	return parts, nil
}

func (s *spill) close() {
	if s.file == nil {
		return
	}
	_ = s.file.Close() // nothing more is read from it
	if s.linked {
		_ = os.Remove(s.file.Name())
	}
}

// backlog is the rows of a partition that are yet to be encoded.
type backlog struct {
	spill   *spill
	spilled []extent
	buffer  *shred.Rows
	// loadBytes is how much is read back at once.
	loadBytes int
}

// memory is the most that writeTo holds.
func (b *backlog) memory(sorted bool) (size int) {
	for _, at := range b.spilled {
		size += at.size
	}
	if size = min(size, b.loadBytes); b.buffer != nil {
		size += b.buffer.Memory()
	}
	if sorted {
		return 2 * size
	}
	return size
}

func (b *backlog) writeTo(ctx context.Context, files *series) error {
	for len(b.spilled) > 0 || b.buffer != nil {
		n, size := 0, 0
		for ; n < len(b.spilled) && (n == 0 || size+b.spilled[n].size <= b.loadBytes); n++ {
			size += b.spilled[n].size
		}
		parts, err := b.spill.read(files.layout, b.spilled[:n])
		if err != nil {
			return err
		}
		if b.spilled = b.spilled[n:]; len(b.spilled) == 0 && b.buffer != nil {
			parts, b.buffer = append(parts, b.buffer), nil
		}
		if files.order != nil {
			parts = []*shred.Rows{files.layout.Sort(parts)}
		}
		if err := files.write(ctx, parts); err != nil {
			return err
		}
	}
	return nil
}
