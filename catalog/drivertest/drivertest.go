// Package drivertest checks a driver that package driver has registered. It runs the suite that lakedial's own drivers pass:
// namespaces, tables and views, races between goroutines and between processes, lost replies, late requests, ingestion
// by writers that are killed, secrets, and leaks. Before those it checks the store's compare-and-swap by itself.
package drivertest

import (
	"testing"

	"github.com/lakedial/lakedial/internal/testing/conformance"
)

// Harness says how to reach the driver's service.
type Harness struct {
	// Properties returns those of a new, empty catalog, which other processes can open too. It is called for each check.
	Properties func(*testing.T) map[string]string
}

// Main must be called from TestMain, with the Type of each driver under test. It runs the tests and exits.
//
// It puts a layer that loses replies above those drivers, and lets the suite start the test binary as a rival writer.
// It also takes cloud credentials and proxies out of the environment, so a catalog has only what its properties give it.
func Main(m *testing.M, catalogTypes ...string) { conformance.Main(m, catalogTypes...) }

// Run runs each check as a subtest.
func Run(t *testing.T, h Harness) {
	conformance.RunOutside(t, conformance.Target{Block: h.Properties, Appends: 2, Kills: 5})
}
