package plan

import "context"

// Part is the data manifests at some places in a snapshot's list: from Start up to End.
// It means the same to any process that plans that snapshot.
type Part struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

func (p *Part) has(place int) bool { return p == nil || p.Start <= place && place < p.End }

// Parts divides a plan into parts of at most so many files, or else of one manifest. It reads only the list.
func (p *Planner) Parts(ctx context.Context, r Request, files int64) ([]Part, error) {
	s := p.newScan(r)
	all, err := s.manifests(ctx)
	if err != nil {
		return nil, err
	}
	var (
		parts []Part
		room  int64
	)
	for i := range all {
		if all[i].holdsDeletes() || !s.pruner.mayMatch(&all[i]) {
			continue
		}
		size := all[i].live()
		if size == unassigned {
			size = files
		}
		if size > room {
			parts, room = append(parts, Part{Start: i}), files
		}
		parts[len(parts)-1].End, room = i+1, room-size
	}
	return parts, nil
}
