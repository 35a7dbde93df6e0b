package read

import "testing"

// HoldNoKeys has equality deletes matched through windows of a few rows, until a test ends. That test must not be parallel.
func HoldNoKeys(t *testing.T) {
	held, rows := mostHeldKeys, windowRows
	mostHeldKeys, windowRows = 0, 3
	t.Cleanup(func() { mostHeldKeys, windowRows = held, rows })
}
