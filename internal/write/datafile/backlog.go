package datafile

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/lakedial/lakedial/internal/write/datafile/shred"
)

// backlog is the rows of a partition that are yet to be encoded: those that were spilled, and then those of its buffer.
type backlog struct {
	bounds
	spill   *spill
	spilled []extent
	buffer  *shred.Rows
}

func (b *backlog) isEmpty() bool { return len(b.spilled) == 0 && b.buffer == nil }

// memory is about the most that writeTo holds.
func (b *backlog) memory(sorted bool) (size int) {
	for _, at := range b.spilled {
		size += at.size
	}
	if size = min(size, b.loadBytes()); b.buffer != nil {
		size += b.buffer.Memory()
	}
	if sorted {
		return 3 * size
	}
	return size
}

// load takes the next rows.
func (b *backlog) load(layout *shred.Layout) ([]*shred.Rows, error) {
	n, size := 0, 0
	for ; n < len(b.spilled) && (n == 0 || size+b.spilled[n].size <= b.loadBytes()); n++ {
		size += b.spilled[n].size
	}
	parts, err := b.spill.read(layout, b.spilled[:n])
	b.spilled = b.spilled[n:]
	if len(b.spilled) == 0 && b.buffer != nil && (n == 0 || size+b.buffer.Size() <= b.loadBytes()) {
		parts, b.buffer = append(parts, b.buffer), nil
	}
	return parts, err
}

func (b *backlog) writeTo(ctx context.Context, files *series) error {
	m := merge{bounds: b.bounds, layout: files.layout}
	defer m.spill.close()
	for !b.isEmpty() {
		parts, err := b.load(files.layout)
		switch {
		case err != nil:
		case files.order == nil:
			err = files.write(ctx, parts)
		case b.isEmpty() && len(m.runs) == 0:
			err = files.write(ctx, []*shred.Rows{files.layout.Sort(parts)})
		default:
			err = m.add(ctx, parts)
		}
		if err == nil && (len(m.runs) == b.mergeRuns || len(m.runs) > 0 && b.isEmpty()) {
			err = m.writeTo(ctx, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// merge sorts more rows than fit in memory. Each load is sorted into a run, in a spill of its own.
// Then, of the first blocks of all runs, the rows that nothing unread can come before are taken, and sorted once they make a load.
type merge struct {
	bounds
	layout *shred.Layout
	spill  spill
	runs   []*run
}

type run struct {
	// head is the rest of the block before unread, and is nil once that is used up.
	head   *shred.Rows
	unread []extent
	taken  []*shred.Rows
}

func (m *merge) add(ctx context.Context, parts []*shred.Rows) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	extents, err := m.spill.write(m.layout.Sort(parts), m.blockBytes())
	m.runs = append(m.runs, &run{unread: extents})
	return err
}

func (m *merge) writeTo(ctx context.Context, files *series) error {
	for size := 0; ; {
		if err := m.readHeads(); err != nil {
			return err
		}
		taken := m.take()
		if size += taken; size > 0 && (taken == 0 || size >= m.loadBytes()) {
			var parts []*shred.Rows
			for _, r := range m.runs {
				parts, r.taken = append(parts, r.taken...), nil
			}
			if err := files.write(ctx, []*shred.Rows{m.layout.Sort(parts)}); err != nil {
				return err
			}
			size = 0
		}
		if taken == 0 {
			m.runs, m.spill.size = nil, 0
			return nil
		}
	}
}

func (m *merge) readHeads() error {
	for _, r := range m.runs {
		if r.head != nil || len(r.unread) == 0 {
			continue
		}
		parts, err := m.spill.read(m.layout, r.unread[:1])
		if err != nil {
			return err
		}
		r.head, r.unread = parts[0], r.unread[1:]
	}
	return nil
}

// take uses up the head that ends first, and the rows of the others that come before its end. It returns their size.
// Of rows with equal keys, those of an earlier run come first.
func (m *merge) take() (size int) {
	live := slices.DeleteFunc(slices.Clone(m.runs), func(r *run) bool { return r.head == nil })
	if len(live) == 0 {
		return 0
	}
	end := func(r *run) []byte { return r.head.Keys.At(r.head.Len() - 1) }
	first := slices.MinFunc(live, func(a, b *run) int { return bytes.Compare(end(a), end(b)) })
	limit, tiesWait := end(first), false
	for _, r := range live {
		n := sort.Search(r.head.Len(), func(row int) bool {
			c := bytes.Compare(r.head.Keys.At(row), limit)
			return c > 0 || c == 0 && tiesWait
		})
		if tiesWait = tiesWait || r == first; n == 0 {
			continue
		}
		part := r.head.Cut(n)
		r.taken, size = append(r.taken, part), size+part.Size()+m.layout.Overhead()
		if r.head.Len() == 0 {
			r.head = nil
		}
	}
	return size
}
