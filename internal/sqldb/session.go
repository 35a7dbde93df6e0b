package sqldb

import (
	"cmp"
	"context"
	"errors"

	"github.com/jmoiron/sqlx"

	"github.com/lakedial/lakedial/internal/base/errs"
)

// Session is a connection or a transaction. Its statements use "?" for each argument.
type Session struct {
	conn interface {
		sqlx.QueryerContext
		sqlx.ExecerContext
	}
	placeholders int
}

// Query returns every row. A Row that is a struct may leave columns out.
func Query[Row any](ctx context.Context, s Session, statement string, args ...any) (rows []Row, _ error) {
	err := sqlx.SelectContext(ctx, s.conn, &rows, sqlx.Rebind(s.placeholders, statement), args...)
	return rows, err
}

// Exec runs a statement that returns no rows.
func (s Session) Exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.conn.ExecContext(ctx, sqlx.Rebind(s.placeholders, statement), args...)
	return err
}

// ChangeOne gives errs.ErrConflict if the statement matches no row.
func (s Session) ChangeOne(ctx context.Context, statement string, args ...any) error {
	result, err := s.conn.ExecContext(ctx, sqlx.Rebind(s.placeholders, statement), args...)
	if err != nil {
		return err
	}
	n, err := result.RowsAffected()
	if err == nil && n == 0 {
		return errs.ErrConflict
	}
	return err
}

// Columns asks the table itself: a server's information schema also describes its other databases. table is SQL.
func (s Session) Columns(ctx context.Context, table string) ([]string, error) {
	rows, err := s.conn.QueryContext(ctx, "SELECT * FROM "+table+" WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	return columns, cmp.Or(err, rows.Err())
}

var errOurs = errors.New("refused by the driver")

// Refuse marks an error that was decided on inside a session, as opposed to a failure of the database. The pool
// returns it as it is.
func Refuse(err error) error { return errs.Tag(errOurs, err) }

func isOurs(err error) bool { return errors.Is(err, errOurs) || errors.Is(err, errs.ErrConflict) }
