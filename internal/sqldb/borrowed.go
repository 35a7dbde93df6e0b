package sqldb

import (
	"errors"
	"reflect"
	"strings"

	"github.com/jmoiron/sqlx"
)

// These are the parts of three dialects that need no client. They are here because a registry can keep its definitions in a
// caller's own *sql.DB, in a program that links none of our clients; so they know an error by its shape, and not by its type.
// The jdbc package completes and registers each. No other product has a part here.
var (
	PostgreSQL = Dialect{Name: "PostgreSQL", Diagnose: diagnosePostgres, Placeholders: sqlx.DOLLAR, Transactional: true, LongText: "TEXT"}
	SQLite     = Dialect{Name: "SQLite", Diagnose: diagnoseSQLite, Transactional: true, LongText: "TEXT", InProcess: true}
	MySQL      = Dialect{
		Name: "MySQL", Diagnose: func(err error) Diagnosis { return MySQLDiagnosis(mySQLNumber(err)) },
		Transactional: true, LongText: "LONGTEXT", ExactFormat: "HEX(%s)",
		TableOptions: " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin",
	}
)

func diagnosePostgres(err error) Diagnosis {
	failure, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	if !ok || len(failure.SQLState()) != 5 {
		return Unanswered
	}
	switch failure.SQLState() {
	case "23505":
		return DuplicateKey
	case "42P01":
		return MissingTable
	case "3D000", "3F000":
		return MissingDatabase
	case "42501":
		return Denied
	case "25006":
		return ReadOnly
	case "40001", "40P01":
		return Busy
	case "55P03", "57014":
		return Overloaded
	}
	switch failure.SQLState()[:2] {
	case "28":
		return BadLogin
	case "53":
		return Overloaded
	case "0A", "22", "23", "42", "54", "55", "P0":
		return Rejected
	}
	return Unanswered
}

// MySQLDiagnosis is the meaning of a MySQL server's error number.
func MySQLDiagnosis(number uint64) Diagnosis {
	switch number {
	case 1062, 1586:
		return DuplicateKey
	case 1146:
		return MissingTable
	case 1046, 1049:
		return MissingDatabase
	case 1045, 1130, 1698, 1862, 3118, 3159, 4151:
		return BadLogin
	case 1044, 1142, 1143, 1227:
		return Denied
	case 1036, 1290, 1792, 1836:
		return ReadOnly
	case 1020, 1213: // a row that changed under a snapshot; a deadlock
		return Busy
	case 1040, 1114, 1203, 1205, 1226:
		return Overloaded
	case 1033, 1048, 1050, 1054, 1060, 1064, 1071, 1267, 1286, 1356, 1364, 1366, 1406, 1449, 1644, 1932, 3988:
		return Rejected
	}
	return Unanswered
}

// mySQLNumber finds the MySQLError of a caller's own client, which has no method that tells its number. It returns 0 for none.
func mySQLNumber(err error) uint64 {
	for ; err != nil; err = errors.Unwrap(err) {
		if v := reflect.Indirect(reflect.ValueOf(err)); v.Kind() == reflect.Struct && v.Type().Name() == "MySQLError" {
			if number := v.FieldByName("Number"); number.CanUint() {
				return number.Uint()
			}
		}
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, cause := range joined.Unwrap() {
				if number := mySQLNumber(cause); number != 0 {
					return number
				}
			}
		}
	}
	return 0
}

func diagnoseSQLite(err error) Diagnosis {
	const (
		generic, perm, busy, locked, readOnly, corrupt, full, cantOpen, constraint, notADB = 1, 3, 5, 6, 8, 11, 13, 14, 19, 26
		primaryKey, unique                                                                 = constraint | 6<<8, constraint | 8<<8
	)
	failure, ok := errors.AsType[interface {
		error
		Code() int
	}](err)
	if !ok {
		return Unanswered
	}
	if code := failure.Code(); code == primaryKey || code == unique {
		return DuplicateKey
	}
	switch failure.Code() & 0xff { // the primary code
	case busy, locked:
		return Busy
	case cantOpen, notADB:
		return MissingDatabase
	case perm:
		return Denied
	case readOnly:
		return ReadOnly
	case full:
		return Overloaded
	case generic, constraint, corrupt:
		if strings.Contains(failure.Error(), "no such table") {
			return MissingTable
		}
		return Rejected
	}
	return Unanswered
}
