package plan

// sifted is the files of one manifest that may hold a matching row.
type sifted struct {
	files     []*file
	residuals []expression // for each of the manifest's partitions, or nil
}

// sift is safe for concurrent use.
func (f *filter) sift(c candidate, m *manifest) (kept sifted, err error) {
	if c.ifEmptyValue && !m.hasEmptyValue {
		return kept, nil
	}
	var partitions []bool
	if partitions, kept.residuals, err = f.specs[m.specID].siftPartitions(m); err != nil {
		return kept, err
	}
	statistics, columns := make([][]statistics, len(f.files.columns)), make([]facts, len(f.files.columns))
	for i, ref := range f.files.columns {
		statistics[i] = m.column(ref.Field().ID)
	}
	if len(columns) == 0 {
		kept.files = make([]*file, 0, len(m.files))
	}
	for i := range m.files {
		if partitions != nil && !partitions[m.files[i].partition] {
			continue
		}
		for column, all := range statistics {
			if all != nil {
				columns[column] = m.facts(all[i])
			}
		}
		if f.files.mightMatch(columns) {
			kept.files = append(kept.files, &m.files[i])
		}
	}
	return kept, nil
}

// siftPartitions returns nothing if the filter says nothing of them.
func (s *specFilter) siftPartitions(m *manifest) (matching []bool, residuals []expression, err error) {
	if s.matches == nil && s.residual == nil {
		return nil, nil, nil
	}
	record := m.layout.record(s.fields)
	matching, residuals = make([]bool, len(m.partitions)), make([]expression, len(m.partitions))
	for i, values := range m.partitions {
		record.values, matching[i] = values, true
		if s.matches != nil {
			if matching[i], err = s.matches(record); err != nil {
				return nil, nil, err
			}
		}
		if !matching[i] || s.residual == nil {
			continue
		}
		if left, simpler, err := s.residual(record); err != nil {
			return nil, nil, err
		} else if simpler {
			residuals[i] = left
		}
	}
	return matching, residuals, nil
}
