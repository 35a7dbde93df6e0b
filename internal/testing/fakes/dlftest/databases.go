package dlftest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MaxPage is the most that a page holds, whatever is asked for.
const MaxPage = 7

// page returns the keys that follow the token. The first page is empty, which no client may take for the end.
func page(c call, keys []string) (found []string, next string, _ *failure) {
	const prefix = "after+/= *~"
	last, ours := strings.CutPrefix(c.NextPageToken, prefix)
	switch {
	case c.PageSize < 1, !ours && c.NextPageToken != "":
		return nil, "", invalid("InvalidInput", "bad PageSize or NextPageToken")
	case !ours && len(keys) > MaxPage:
		return nil, prefix, nil
	}
	slices.Sort(keys)
	keys = slices.DeleteFunc(keys, func(key string) bool { return key <= last })
	if size := min(c.PageSize, MaxPage); len(keys) > size {
		return keys[:size], prefix + keys[size-1], nil
	}
	return keys, "", nil
}

// list answers with one page of the records whose names match a regular expression.
func list(c call, member, pattern string, records map[string]Object) (Object, *failure) {
	wanted, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		return nil, invalid("InvalidInput", err.Error())
	}
	keys, next, f := page(c, slices.DeleteFunc(slices.Collect(maps.Keys(records)), func(key string) bool {
		return !wanted.MatchString(key)
	}))
	found := []Object{}
	for _, key := range keys {
		found = append(found, records[key])
	}
	return Object{member: found, "NextPageToken": next}, f
}

var legalName = regexp.MustCompile(`^\w{1,128}$`)

// accept checks a record's members and its name, which it puts in lower case and returns.
func accept(input Object, nameMember, otherMembers string) (string, *failure) {
	for member := range input {
		if member != nameMember && !slices.Contains(strings.Fields(otherMembers), member) {
			return "", invalid("InvalidInput", "unknown member "+member)
		}
	}
	given, _ := input[nameMember].(string)
	if !legalName.MatchString(given) {
		return "", invalid("InvalidObject", given+" is not a valid object name")
	}
	input[nameMember] = strings.ToLower(given)
	return strings.ToLower(given), nil
}

func acceptDatabase(input Object) (string, *failure) {
	n, f := accept(input, "Name", "Description LocationUri Parameters OwnerName OwnerType Privileges CreateTime")
	if f == nil {
		input["CreatedBy"], input["UpdateTime"] = Account, 1
	}
	return n, f
}

func (s *Server) listDatabases(c call) (Object, *failure) {
	return list(c, "Databases", c.NamePattern, s.databases)
}

func (s *Server) getDatabase(c call) (Object, *failure) {
	if db := s.databases[strings.ToLower(c.Name)]; db != nil {
		return Object{"Database": db}, nil
	}
	return nil, missing("database " + c.Name)
}

func (s *Server) createDatabase(c call) (Object, *failure) {
	n, f := acceptDatabase(c.DatabaseInput)
	if f != nil {
		return nil, f
	}
	if s.databases[n] != nil {
		return nil, exists("database " + n)
	}
	s.databases[n] = c.DatabaseInput
	return nil, nil
}

func (s *Server) updateDatabase(c call) (Object, *failure) {
	if _, f := s.getDatabase(c); f != nil {
		return nil, f
	}
	n, f := acceptDatabase(c.DatabaseInput)
	if f == nil {
		s.databases[n] = c.DatabaseInput
	}
	return nil, f
}

func (s *Server) deleteDatabase(c call) (Object, *failure) {
	if _, f := s.getDatabase(c); f != nil {
		return nil, f
	}
	for n := range s.tables {
		if strings.EqualFold(n.database, c.Name) {
			if !c.Cascade {
				return nil, invalid("InvalidOperation", "database "+c.Name+" is not empty")
			}
			delete(s.tables, n)
		}
	}
	delete(s.databases, strings.ToLower(c.Name))
	return nil, nil
}
