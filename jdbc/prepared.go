package jdbc

import (
	"context"
	"database/sql/driver"
	"errors"
)

// preparing is a SQLite connector whose connections compile each query only once. Compiling takes longer than
// finding a table's row. database/sql's own statements cannot be kept across the connections that we check out.
type preparing struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.SessionResetter
	driver.Validator
}

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if known, ok := conn.(sqliteConn); ok && err == nil {
		return &preparedConn{known, map[string]driver.Stmt{}}, nil
	}
	return conn, err
}

type preparedConn struct {
	sqliteConn
	queries map[string]driver.Stmt // their texts are this package's constants
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.queries[query] == nil {
		prepared, err := c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.queries[query] = prepared
	}
	return c.queries[query].(driver.StmtQueryContext).QueryContext(ctx, args)
}

func (c *preparedConn) Close() (err error) {
	for _, prepared := range c.queries {
		err = errors.Join(err, prepared.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
