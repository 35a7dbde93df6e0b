package dlftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// partitionKey starts with the key of any leading part of the values.
func partitionKey[T any](values []T) (key string) {
	for _, value := range values {
		key += fmt.Sprintf("%q/", fmt.Sprint(value))
	}
	return key
}

func (s *Server) listPartitions(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	prefix := partitionKey(c.PartialPartValues)
	keys, next, f := page(c, slices.DeleteFunc(slices.Collect(maps.Keys(t.partitions)), func(key string) bool {
		return !strings.HasPrefix(key, prefix)
	}))
	tableSd, _ := t.record["Sd"].(Object)
	root, _ := tableSd["Location"].(string)
	var whole, sharing []Object
	for _, key := range keys {
		p := maps.Clone(t.partitions[key])
		sd, _ := p["Sd"].(Object)
		location, _ := sd["Location"].(string)
		if rest, under := strings.CutPrefix(location, root); c.IsShareSd && under && sd != nil {
			sd = maps.Clone(sd)
			delete(sd, "Cols")
			sd["Location"], p["Sd"] = rest, sd
			sharing = append(sharing, p)
		} else {
			whole = append(whole, p)
		}
	}
	return Object{"Partitions": whole, "NextPageToken": next,
		"PartitionSpecs": []Object{{"SharedSDPartitions": sharing,
			"SharedStorageDescriptor": Object{"Cols": tableSd["Cols"], "Location": root}}}}, f
}

func (s *Server) getPartition(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	if p := t.partitions[partitionKey(c.PartitionValues)]; p != nil {
		return Object{"Partition": p}, nil
	}
	return nil, missing("partition")
}

// createPartitions reports the failure of a single partition inside a success.
func (s *Server) createPartitions(c call) (Object, *failure) {
	t, f := s.find(c)
	if f != nil {
		return nil, f
	}
	var failed []Object
	for _, p := range c.PartitionInputs {
		values, _ := p["Values"].([]any)
		if key := partitionKey(values); t.partitions[key] == nil {
			t.partitions[key] = p
		} else if !c.IfNotExists {
			failed = append(failed, Object{"PartitionValues": values, "ErrorDetail": Object{"Code": "AlreadyExists"}})
		}
	}
	return Object{"PartitionErrors": failed}, nil
}

func (s *Server) deletePartition(c call) (Object, *failure) {
	if _, f := s.getPartition(c); f == nil {
		delete(s.tables[c.name()].partitions, partitionKey(c.PartitionValues))
	} else if !c.IfExists {
		return nil, f
	}
	return nil, nil
}
