package resort

import (
	"cmp"
	"math/big"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// A Period is the Length of a time window, and for EVERY its AT and IN.
type Period struct {
	Length, At time.Duration
	Zone       *time.Location
}

// End returns the first start of a period after t, by trying every start near it.
// The reading of a wall clock is written as that time in UTC.
func (p Period) End(t time.Time) time.Time {
	origin := time.Unix(0, 0).Add(p.At)
	if p.Length%week == 0 {
		origin = origin.Add(4 * day)
	}
	var reach time.Duration
	if p.Zone != nil {
		reach = 2 * day
	}
	from := t.Add(-reach)
	past := new(big.Int).Mul(big.NewInt(from.Unix()-origin.Unix()), big.NewInt(1e9))
	past.Add(past, big.NewInt(int64(from.Nanosecond()))).Mod(past, big.NewInt(int64(p.Length)))
	end := t.Add(p.Length + 2*day)
	for wall := from.Add(-time.Duration(past.Int64())); wall.Before(end.Add(reach)); wall = wall.Add(p.Length) {
		if start := p.instant(wall); start.After(t) && start.Before(end) {
			end = start
		}
	}
	return end
}

// instant returns the first time at which the zone's clocks show wall. Where they skip it, that is
// when they would have shown it.
func (p Period) instant(wall time.Time) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(cmp.Or(p.Zone, time.UTC)).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-day)), offset(wall.Add(day))
	if offset(wall.Add(-before)) != before && offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}
