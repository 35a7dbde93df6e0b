package keys

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakedial/lakedial/internal/read/column"
)

// The seeds are random, so that no choice of keys collides in every process.
var (
	seed     = maphash.MakeSeed()
	wordSeed = rand.Uint64() //nolint:gosec // it is no secret
)

// hashOf is mixed best in its high bits, by which keys are placed.
func hashOf(key []byte) uint32 {
	if len(key) != 8 {
		return uint32(maphash.Bytes(seed, key) >> 32)
	}
	const odd = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(binary.NativeEndian.Uint64(key)^wordSeed, odd)
	return uint32((high ^ low) * odd >> 32)
}

// entry is a key's hash above its number, so that entries are ordered as their hashes are.
type entry uint64

func newEntry(hash uint32, number int) entry { return entry(hash)<<32 | entry(number) } //nolint:gosec // below maxSpelling
func (e entry) hash() uint32                 { return uint32(e >> 32) }
func (e entry) number() int                  { return int(uint32(e)) } //nolint:gosec // the low half

// place spreads hashes over n places, in order.
func place(hash uint32, n int) int { return int(uint64(hash) * uint64(n) >> 32) } //nolint:gosec // n is positive, and the result below it

// set has distinct keys, numbered from 0 in the order of their coming. Unlike a map, it gives the garbage collector nothing
// to trace, and has the hashes that an index is searched by.
type set struct {
	*layout
	keys column.Values
	// last has the number of each key's last change.
	last []int64
	// slots is a table with linear probing, at most half full. Its numbers are one higher, so that 0 is an empty slot.
	slots []entry
}

var errTooManyKeys = invalid("the keys of one change take more than 2 GB; apply it in several")

func newSet(l *layout) *set {
	return &set{layout: l, keys: column.NewValues(l.width, 0, 0), slots: make([]entry, 16)}
}

// find returns a key's number, or -1 and the slot where it belongs.
func (s *set) find(key []byte, hash uint32) (number, slot int) {
	for slot = place(hash, len(s.slots)); s.slots[slot] != 0; slot = (slot + 1) & (len(s.slots) - 1) {
		if e := s.slots[slot]; e.hash() == hash && string(s.keys.At(e.number()-1)) == string(key) {
			return e.number() - 1, slot
		}
	}
	return -1, slot
}

// touch records a change of a key. It returns the key's number, and that of its previous change or -1.
func (s *set) touch(key []byte, change int64) (number int, previous int64, _ error) {
	hash := hashOf(key)
	number, slot := s.find(key, hash)
	if number >= 0 {
		previous, s.last[number] = s.last[number], change
		return number, previous, nil
	}
	if len(s.keys.Data)+len(key) > maxSpelling {
		return 0, 0, errTooManyKeys
	}
	s.keys.Append(key)
	s.last = append(s.last, change)
	s.slots[slot] = newEntry(hash, s.keys.N)
	if 2*s.keys.N > len(s.slots) {
		s.grow()
	}
	return s.keys.N - 1, -1, nil
}

// touchAll records a change of each row's key, numbered from first. It gives each what touch returns.
func (s *set) touchAll(rows arrow.RecordBatch, first int64, each func(number int, previous int64)) error {
	keys, err := s.spell(rows)
	if err != nil {
		return err
	}
	if keys.fault != nil {
		return keys.fault
	}
	for row := range keys.N {
		number, previous, err := s.touch(keys.At(row), first+int64(row))
		if err != nil {
			return err
		}
		each(number, previous)
	}
	return nil
}

func (s *set) grow() {
	slots := make([]entry, 2*len(s.slots))
	for _, e := range s.slots {
		if e == 0 {
			continue
		}
		slot := place(e.hash(), len(slots))
		for slots[slot] != 0 {
			slot = (slot + 1) & (len(slots) - 1)
		}
		slots[slot] = e
	}
	s.slots = slots
}

// wanted is a set that is complete, prepared for many searches.
type wanted struct {
	*set
	// entries are nearly in the order of their hashes, so that looking each up passes through an index once.
	entries []entry
	// sieve has a bit set for each hash. It turns away most other keys without leaving the processor's cache.
	sieve []uint64
}

func (s *set) wanted() *wanted {
	const leastWords = 1 << 10
	w := &wanted{set: s, entries: make([]entry, 0, s.keys.N), sieve: make([]uint64, max(leastWords, s.keys.N))}
	for _, e := range s.slots {
		if e != 0 {
			w.entries = append(w.entries, e-1)
			w.sieve[place(e.hash(), len(w.sieve))] |= 1 << (e.hash() & 63)
		}
	}
	return w
}

func (w *wanted) mayHave(hash uint32) bool {
	return w.sieve[place(hash, len(w.sieve))]>>(hash&63)&1 != 0
}

// changedSince reports whether a key has a change whose number is at least since.
func (w *wanted) changedSince(key []byte, hash uint32, since int64) bool {
	number, _ := w.find(key, hash)
	return number >= 0 && w.last[number] >= since
}
