package redisdriver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/driver"
)

// Redis runs a script as one step. This one takes an entry from one place, if it is still base, and puts next in another or the same.
// An empty base creates the entry, and an empty next drops it.
var moveScript = `
	local namespaces, from, to = unpack(KEYS)
	local toNamespace, fromName, toName, base, next = unpack(ARGV)
	if (redis.call('HGET', from, fromName) or '') ~= base then return 'conflict' end
	if redis.call('HEXISTS', namespaces, toNamespace) == 0 then return 'no namespace' end
	if (from ~= to or fromName ~= toName) and redis.call('HEXISTS', to, toName) == 1 then return 'conflict' end
	redis.call('HDEL', from, fromName)
	if next ~= '' then redis.call('HSET', to, toName, next) end
	return 'done'`

func (s *store) move(ctx context.Context, from, to driver.Key, base, next driver.Pointer) error {
	keys := []string{s.namespacesKey(), s.entriesKey(from.Namespace), s.entriesKey(to.Namespace)}
	outcome, err := s.client.Eval(ctx, moveScript, keys, to.Namespace[0], from.Name, to.Name, encode(base), encode(next)).Text()
	switch outcome {
	case "conflict":
		return driver.ErrConflict
	case "no namespace":
		return driver.Refused(catalog.ErrNoSuchNamespace)
	}
	return err // if it is not nil, the script may have run or not, and lakedial finds out which
}

func (s *store) Swap(ctx context.Context, key driver.Key, base driver.Pointer, next driver.Revision) error {
	return s.move(ctx, key, key, base, next.Pointer)
}

func (s *store) Rename(ctx context.Context, from, to driver.Key, base driver.Pointer) error {
	return s.move(ctx, from, to, base, base)
}

func (s *store) Drop(ctx context.Context, key driver.Key, base driver.Pointer) error {
	return s.move(ctx, key, key, base, driver.Pointer{})
}

func (s *store) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	stored, err := s.client.HGet(ctx, s.entriesKey(key.Namespace), key.Name).Result()
	if errors.Is(err, redis.Nil) {
		return driver.Pointer{}, nil
	}
	if err != nil {
		return driver.Pointer{}, err
	}
	return decode(stored)
}

func (s *store) List(ctx context.Context, ns driver.Namespace) (map[string]driver.Pointer, error) {
	if _, err := s.LoadNamespace(ctx, ns); err != nil {
		return nil, err
	}
	stored, err := s.client.HGetAll(ctx, s.entriesKey(ns)).Result()
	if err != nil {
		return nil, err
	}
	pointers := map[string]driver.Pointer{}
	for name, text := range stored {
		if pointers[name], err = decode(text); err != nil {
			return nil, err
		}
	}
	return pointers, nil
}

// encode gives equal pointers equal text, which is what the script compares.
func encode(p driver.Pointer) string {
	if !p.Exists() {
		return ""
	}
	text, _ := json.Marshal([3]string{string(p.Format), p.Location, p.Label}) // strings cannot fail
	return string(text)
}

func decode(text string) (driver.Pointer, error) {
	var fields [3]string
	err := json.Unmarshal([]byte(text), &fields)
	return driver.Pointer{Format: catalog.Format(fields[0]), Location: fields[1], Label: fields[2]}, err
}
