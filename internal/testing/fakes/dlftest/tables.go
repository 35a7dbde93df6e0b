package dlftest

import (
	"slices"
	"strings"
)

type name struct{ database, table string }

func (c call) name() name { return name{strings.ToLower(c.DatabaseName), strings.ToLower(c.TableName)} }

type table struct {
	record     Object
	partitions map[string]Object
}

// Edit lets a test read or change the record of a table that exists, as a tool that takes no lock would.
func (s *Server) Edit(database, table string, edit func(record Object)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.tables[name{database, table}].record)
}

const tableMembers = `DatabaseName TableType Owner OwnerType Parameters Sd PartitionKeys ViewOriginalText ViewExpandedText Retention
	Temporary RewriteEnabled Cascade Privileges CreatedBy CreateTime LastAccessTime LastAnalyzedTime`

// acceptTable completes the record of a table that is to be in database, and returns its name.
func (s *Server) acceptTable(c call, database string) (name, *failure) {
	given, f := accept(c.TableInput, "TableName", tableMembers)
	n := name{strings.ToLower(database), given}
	switch {
	case f != nil:
		return n, f
	case s.databases[n.database] == nil:
		return n, missing("database " + database)
	case c.under != nil && !slices.Contains(c.under.names, n):
		return n, invalid("InvalidOperation", "the lock does not cover "+given)
	}
	c.TableInput["DatabaseName"], c.TableInput["TableId"], c.TableInput["TableVersion"], c.TableInput["UpdateTime"] = n.database,
		"id-"+given, 0, 1
	return n, nil
}

func (s *Server) find(c call) (*table, *failure) {
	if t := s.get(c.under, c.name()); t != nil {
		return t, nil
	}
	return nil, missing("table " + c.TableName)
}

func (s *Server) listTables(c call) (Object, *failure) {
	if s.databases[c.name().database] == nil {
		return nil, missing("database " + c.DatabaseName)
	}
	records := map[string]Object{}
	for n, t := range s.tables {
		if n.database == c.name().database {
			records[n.table] = t.record
		}
	}
	return list(c, "Tables", c.TableNamePattern, records)
}

func (s *Server) getTable(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	return Object{"Table": t.record}, nil
}

func (s *Server) createTable(c call) (Object, *failure) {
	return nil, s.place(c, c.DatabaseName, map[string]Object{})
}

// place stores the input under a name that must be free.
func (s *Server) place(c call, database string, partitions map[string]Object) *failure {
	n, f := s.acceptTable(c, database)
	if f != nil {
		return f
	}
	if s.get(c.under, n) != nil {
		return exists("table " + n.table)
	}
	s.put(c.under, n, &table{c.TableInput, partitions})
	return nil
}

// updateTable has no condition, like the real one.
func (s *Server) updateTable(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	n, f := s.acceptTable(c, c.DatabaseName)
	if f == nil && n != c.name() {
		f = invalid("InvalidOperation", "a new name needs RenameTable")
	}
	if f == nil {
		s.put(c.under, n, &table{c.TableInput, t.partitions})
	}
	return nil, f
}

func (s *Server) renameTable(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	database, _ := c.TableInput["DatabaseName"].(string)
	if f := s.place(c, database, t.partitions); f != nil {
		return nil, f
	}
	return s.deleteTable(c)
}

func (s *Server) deleteTable(c call) (Object, *failure) {
	_, f := s.find(c)
	if f == nil {
		s.put(c.under, c.name(), nil)
	}
	return nil, f
}
