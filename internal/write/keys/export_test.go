package keys

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

// HoldLittle makes each batch of a stream the end of what is read ahead, until the test ends.
func HoldLittle(t *testing.T) {
	before := holdBytes
	holdBytes = 1
	t.Cleanup(func() { holdBytes = before })
}

// Colliding returns two longs that have one hash.
func Colliding() (a, b int64) {
	seen := map[uint32]int64{}
	for random := rand.New(rand.NewPCG(1, 2)); ; {
		n := random.Int64N(1 << 50)
		hash := hashOf(arrow.GetBytes([]int64{n}))
		if other, found := seen[hash]; found && other != n {
			return other, n
		}
		seen[hash] = n
	}
}
