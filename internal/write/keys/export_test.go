package keys

import "testing"

// HoldLittle makes each batch of a stream the end of what is read ahead, until the test ends.
func HoldLittle(t *testing.T) {
	before := holdBytes
	holdBytes = 1
	t.Cleanup(func() { holdBytes = before })
}
