package jdbc

import (
	sqldriver "database/sql/driver"
	"time"
)

const (
	defaultConnectTimeout = 10 * time.Second
	defaultReplyTimeout   = time.Minute
)

// database is what differs between products.
type database interface {
	// String names the database in messages, and holds no secret.
	String() string
	// connector may read certificate files, and makes no request.
	connector(readOnly bool) (sqldriver.Connector, error)
	traits() traits
	// diagnose reads an error. It returns unanswered for any that does not prove a statement had no effect.
	diagnose(error) diagnosis
}

type traits struct {
	bindType int // sqlx's
	// tableOptions ends a CREATE TABLE.
	tableOptions string
	// exact is a format for an expression that differs wherever the column's bytes do, whatever its collation.
	exact string
	// replyTimeout bounds one statement or transaction, with its retries.
	replyTimeout time.Duration
	// oneConnection means that the data lives only as long as the connection.
	oneConnection bool
	// inProcess means that there is no server, and that the database waits only briefly for a lock.
	inProcess bool
}

type diagnosis int

const (
	unanswered diagnosis = iota
	rejected
	busy // trying again may succeed
	duplicateKey
	missingTable
	missingDatabase
	badLogin
	denied
	readOnly
	overloaded
)
