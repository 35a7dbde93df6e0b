package catalog_test

import (
	"testing"

	"github.com/lakedial/lakedial/catalog"
	_ "github.com/lakedial/lakedial/catalog/all"
	"github.com/lakedial/lakedial/internal/testing/conformance"
)

func TestMain(m *testing.M) { conformance.Main(m) }

var (
	sales  = catalog.Identifier{"sales"}
	orders = catalog.Identifier{"sales", "orders"}
)

func second[T any](_ T, err error) error { return err }
