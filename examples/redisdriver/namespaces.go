package redisdriver

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/redis/go-redis/v9"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/driver"
)

func (s *store) ListNamespaces(ctx context.Context, parent driver.Namespace) ([]string, error) {
	if len(parent) > 0 { // namespaces do not nest here
		_, err := s.LoadNamespace(ctx, parent)
		return nil, err
	}
	return s.client.HKeys(ctx, s.namespacesKey()).Result()
}

func (s *store) LoadNamespace(ctx context.Context, ns driver.Namespace) (iceberg.Properties, error) {
	return properties(s.client.HGet(ctx, s.namespacesKey(), ns[0]))
}

func properties(reply *redis.StringCmd) (iceberg.Properties, error) {
	stored, err := reply.Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, catalog.ErrNoSuchNamespace
	}
	if err != nil {
		return nil, err
	}
	props := iceberg.Properties{}
	return props, json.Unmarshal(stored, &props)
}

func encodeProperties(props iceberg.Properties) []byte {
	if props == nil {
		return []byte("{}")
	}
	text, _ := json.Marshal(props) // strings cannot fail
	return text
}

func (s *store) CreateNamespace(ctx context.Context, ns driver.Namespace, props iceberg.Properties) error {
	created, err := s.client.HSetNX(ctx, s.namespacesKey(), ns[0], encodeProperties(props)).Result()
	if err == nil && !created {
		return catalog.ErrNamespaceAlreadyExists
	}
	return err
}

func (s *store) UpdateNamespace(ctx context.Context, ns driver.Namespace, removals []string, updates iceberg.Properties) ([]string, error) {
	for {
		var removed []string
		err := s.client.Watch(ctx, func(tx *redis.Tx) error {
			props, err := properties(tx.HGet(ctx, s.namespacesKey(), ns[0]))
			if err != nil {
				return err
			}
			for _, key := range removals {
				if _, set := props[key]; set {
					removed = append(removed, key)
					delete(props, key)
				}
			}
			maps.Copy(props, updates)
			_, err = tx.TxPipelined(ctx, func(p redis.Pipeliner) error {
				return p.HSet(ctx, s.namespacesKey(), ns[0], encodeProperties(props)).Err()
			})
			return err
		}, s.namespacesKey())
		if !errors.Is(err, redis.TxFailedErr) { // which means that a rival got in between
			return removed, err
		}
	}
}

const dropNamespaceScript = `
	if redis.call('EXISTS', KEYS[2]) == 1 then return 'not empty' end
	if redis.call('HDEL', KEYS[1], ARGV[1]) == 0 then return 'no namespace' end
	return 'done'`

func (s *store) DropNamespace(ctx context.Context, ns driver.Namespace) error {
	outcome, err := s.client.Eval(ctx, dropNamespaceScript, []string{s.namespacesKey(), s.entriesKey(ns)}, ns[0]).Text()
	switch outcome {
	case "not empty":
		return catalog.ErrNamespaceNotEmpty
	case "no namespace":
		return catalog.ErrNoSuchNamespace
	}
	return err
}
