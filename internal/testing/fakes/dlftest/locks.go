package dlftest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// Locking is one reading of what DLF's lock is. Aliyun does not say which is right.
type Locking string

const (
	// Advisory locks only keep each other out. A write is stored at once, even under a lock that has lapsed.
	Advisory Locking = "Advisory"
	// Transactional locks hold back what is written under them. UnLock stores it; AbortLock or a lapse discards it.
	Transactional Locking = "Transactional"
)

// Lockings is both.
var Lockings = []Locking{Advisory, Transactional}

type lock struct {
	names   []name
	pending map[name]*table // nil for one that is deleted
}

var noSuchLock = &failure{http.StatusNotFound, "NoSuchLock", "lock not found"}

// Locks counts the locks that are held. None lapses by itself.
func (s *Server) Locks() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.locks)
}

// ExpireLocks makes every lock lapse.
func (s *Server) ExpireLocks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.locks)
}

// Fence makes the server refuse a write whose lock has ended and has gone to a rival since, which under an Advisory
// lock no client can prevent from being stored. The function that it returns counts those writes.
func (s *Server) Fence() func() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fencing = true
	return func() int {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.fenced
	}
}

func (s *Server) transaction(header string, writes bool) (*lock, *failure) {
	id, _ := strconv.ParseInt(header, 10, 64)
	switch {
	case s.fencing && writes && slices.ContainsFunc(s.granted[id], func(n name) bool { return s.holders[n] != id }):
		s.fenced++
	case header == "" || s.locking == Advisory:
		return nil, nil
	case s.locks[id] != nil:
		return s.locks[id], nil
	}
	return nil, noSuchLock
}

func (s *Server) createLock(c call) (Object, *failure) {
	l := &lock{pending: map[name]*table{}}
	for _, wanted := range c.LockObjList {
		if cmp.Or(wanted.CatalogID, Account) != Account {
			return nil, missing("catalog " + wanted.CatalogID)
		}
		l.names = append(l.names, wanted.name())
		for _, held := range s.locks {
			if slices.Contains(held.names, wanted.name()) {
				return Object{"LockStatus": Object{"LockState": "NOT_ACQUIRED"}}, nil
			}
		}
	}
	s.lastLock++
	s.locks[s.lastLock], s.granted[s.lastLock] = l, l.names
	for _, n := range l.names {
		s.holders[n] = s.lastLock
	}
	return Object{"LockStatus": Object{"LockId": s.lastLock, "LockState": "ACQUIRED"}}, nil
}

func (s *Server) refreshLock(c call) (Object, *failure) {
	if s.locks[c.lockID] == nil {
		return nil, noSuchLock
	}
	return nil, nil
}

func (s *Server) unlock(c call) (Object, *failure) {
	if l := s.locks[c.lockID]; l != nil {
		for n, t := range l.pending {
			s.put(nil, n, t)
		}
	}
	return s.abortLock(c)
}

func (s *Server) abortLock(c call) (Object, *failure) {
	defer delete(s.locks, c.lockID)
	return s.refreshLock(c)
}

// get returns a table as a transaction sees it, or as everyone does if under is nil.
func (s *Server) get(under *lock, n name) *table {
	if under != nil {
		if t, written := under.pending[n]; written {
			return t
		}
	}
	return s.tables[n]
}

func (s *Server) put(under *lock, n name, t *table) {
	switch {
	case under != nil:
		under.pending[n] = t
	case t == nil:
		delete(s.tables, n)
	default:
		s.tables[n] = t
	}
}
