// Package sqldb is what any user of a SQL database needs: JDBC URLs, the meaning of each product's errors, and a
// pool that knows which statements may be sent again. It links no SQL client: each product registers its Dialect.
package sqldb

import (
	"cmp"
	sqldriver "database/sql/driver"
	"fmt"
	"slices"
	"time"
)

// The time-outs of a URL that sets none.
const (
	DefaultConnectTimeout = 10 * time.Second
	DefaultReplyTimeout   = time.Minute
)

// Dialect is all that differs between SQL products. One serves every product that speaks the same protocol.
type Dialect struct {
	Name string
	// Schemes are those of its JDBC URLs, in lower case and without "jdbc:". Aliases are accepted too, and never suggested.
	Schemes, Aliases []string
	// Parse takes the parameters that it knows out of the address.
	Parse func(*Address) (Database, error)
	// Diagnose gives Unanswered for nil, and for any error that it does not know.
	Diagnose func(error) Diagnosis
	// Placeholders is one of sqlx's bind types, such as sqlx.DOLLAR. By default an argument stays "?".
	Placeholders int
	// Catalog is how it lists and describes its own tables.
	Catalog Catalog

	// Transactional means that it can hold an Iceberg catalog or a registry. Any other product is only read, and needs nothing below.
	Transactional bool
	// TableOptions ends a CREATE TABLE whose text columns are to be compared exactly, and changed in transactions.
	TableOptions string
	// LongText is the type of a column for text of any length.
	LongText string
	// ExactFormat is the format of Exact, for a product whose collations may ignore case or final spaces.
	ExactFormat string
	// InProcess means that a query waits for no network.
	InProcess bool
}

// Exact is an expression that differs wherever the column's bytes do, whatever its collation.
func (d *Dialect) Exact(column string) string {
	return fmt.Sprintf(cmp.Or(d.ExactFormat, "%s"), column)
}

// MayFoldCase reports whether the product may take two names that differ in case for one.
func (d *Dialect) MayFoldCase() bool { return d.ExactFormat != "" }

// dialects has each under its schemes. It is written only while packages initialize.
var dialects = map[string]*Dialect{}

// Register links a product. Call it from init.
func Register(d Dialect) {
	for _, scheme := range slices.Concat(d.Schemes, d.Aliases) {
		dialects[scheme] = &d
	}
}

// Registered reports whether a linked product has the scheme.
func Registered(scheme string) bool { return dialects[scheme] != nil }

// Database is a URL as its product's Dialect has read it.
type Database interface {
	// String names the database in messages, and holds no secret.
	String() string
	// Connector may read certificate files, and makes no request.
	Connector(readOnly bool) (sqldriver.Connector, error)
	Traits() Traits
}

// Traits is what a pool must know of a database.
type Traits struct {
	// ReplyTimeout bounds one statement or transaction, with its retries.
	ReplyTimeout time.Duration
	// OneConnection means that the data lives only as long as the connection.
	OneConnection bool
	// RelativeFile is the full path of a database whose URL gives a relative one.
	RelativeFile string
}

// Diagnosis is what a database's error means.
type Diagnosis int

// The diagnoses. Each but Unanswered proves that the statement had no effect.
const (
	Unanswered Diagnosis = iota
	Rejected
	Busy // trying again may succeed
	DuplicateKey
	MissingTable
	MissingDatabase
	BadLogin
	Denied
	ReadOnly
	Overloaded
)
