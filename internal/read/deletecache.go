package read

import (
	"container/list"
	"sync"
)

// deleteCacheSize is how much one scan keeps of delete files for the splits that are still to come.
const deleteCacheSize = 64 << 20

// deleteCache reads a delete file once for the splits of a scan that share it. The zero value is empty.
type deleteCache struct {
	mu      sync.Mutex
	entries map[string]*list.Element
	used    list.List // of *cachedDelete, the most recent first
	size    int64
}

type cachedDelete struct {
	key  string
	read func() (*deleteFile, error)
	size int64 // 0 until it is read
}

func (c *deleteCache) get(key string, read func() (*deleteFile, error)) (*deleteFile, error) {
	element := c.find(key, read)
	f, err := element.Value.(*cachedDelete).read()
	if err == nil {
		c.account(element, f.size)
	}
	return f, err
}

func (c *deleteCache) find(key string, read func() (*deleteFile, error)) *list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]*list.Element{}
	}
	if c.entries[key] == nil {
		c.entries[key] = c.used.PushFront(&cachedDelete{key: key, read: sync.OnceValues(read)})
	}
	c.used.MoveToFront(c.entries[key])
	return c.entries[key]
}

// account keeps the newest file however large it is, since a split is holding it anyway.
func (c *deleteCache) account(element *list.Element, size int64) {
	const overhead = 1 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := element.Value.(*cachedDelete)
	if entry.size > 0 || c.entries[entry.key] != element {
		return
	}
	entry.size = size + overhead
	c.used.MoveToFront(element)
	for c.size += entry.size; c.size > deleteCacheSize && c.used.Len() > 1; {
		oldest := c.used.Remove(c.used.Back()).(*cachedDelete)
		delete(c.entries, oldest.key)
		c.size -= oldest.size
	}
}
