// Package sqldb is what any user of a SQL database needs: JDBC URLs, the meaning of each product's errors, and a
// pool that knows which statements may be sent again. It links no SQL driver: the jdbc package registers those.
package sqldb

import (
	sqldriver "database/sql/driver"
	"time"

	"github.com/jmoiron/sqlx"
)

// The time-outs of a URL that sets none.
const (
	DefaultConnectTimeout = 10 * time.Second
	DefaultReplyTimeout   = time.Minute
)

// Product is a kind of database, with those that speak its protocol.
type Product string

// The products.
const (
	PostgreSQL Product = "PostgreSQL"
	MySQL      Product = "MySQL"
	SQLite     Product = "SQLite"
)

var schemes = map[string]Product{
	"postgresql": PostgreSQL, "postgres": PostgreSQL, "mysql": MySQL, "mariadb": MySQL, "oceanbase": MySQL, "sqlite": SQLite, "file": SQLite,
}

// TableOptions ends a CREATE TABLE whose text columns are to be compared exactly, and changed in transactions.
func (p Product) TableOptions() string {
	if p == MySQL {
		return " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"
	}
	return ""
}

// Exact is an expression that differs wherever the column's bytes do, whatever its collation.
func (p Product) Exact(column string) string {
	if p == MySQL {
		return "HEX(" + column + ")"
	}
	return column
}

func (p Product) rebind(statement string) string {
	if p == PostgreSQL {
		return sqlx.Rebind(sqlx.DOLLAR, statement)
	}
	return statement
}

// Database is a URL as its product's driver has read it.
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

// drivers is written only while packages initialize.
var drivers = map[Product]func(*Address) (Database, error){}

// Register links a product's driver. read takes the parameters that it knows out of the address.
func Register(p Product, read func(*Address) (Database, error)) { drivers[p] = read }
