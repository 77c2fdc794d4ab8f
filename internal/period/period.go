// Package period says when the periods of EVERY end.
package period

import (
	"errors"
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A machine may have no zone data of its own.
)

// A Schedule cuts a zone's wall clock into periods.
type Schedule struct {
	// Length and At are whole milliseconds. At is the time of day at which the count of periods starts.
	Length, At time.Duration
	// Zone is nil for UTC.
	Zone *time.Location
}

const (
	week = 7 * 24 * time.Hour
	// firstMonday is 5 January 1970.
	firstMonday = 4 * 24 * time.Hour
)

// End returns the end of the period that holds t.
func (s *Schedule) End(t time.Time) time.Time {
	now := t.UnixMilli()
	if s.Zone == nil {
		return time.UnixMilli(s.firstFrom(now + 1))
	}
	// Between two changes of the zone, its wall clock runs at one offset. Such a stretch
	// owns the wall times that the next one repeats, and those that it skips.
	end := int64(math.MaxInt64)
	for in := t.Add(-48 * time.Hour).In(s.Zone); in.UnixMilli() < end; {
		from, to := in.ZoneBounds()
		offset := offsetAt(in)
		earliest := now + 1 + offset
		if !from.IsZero() {
			earliest = max(earliest, from.UnixMilli()+max(offset, offsetAt(from.Add(-time.Second))))
		}
		wall := s.firstFrom(earliest)
		if !to.IsZero() && !to.After(in) {
			to = in.Add(24 * time.Hour) // Past its table of changes, the time package ends a leap year a day early.
		}
		if to.IsZero() || wall < to.UnixMilli()+max(offset, offsetAt(to)) {
			end = min(end, wall-offset)
		}
		if in = to; to.IsZero() {
			break
		}
	}
	return time.UnixMilli(end)
}

func offsetAt(t time.Time) (milliseconds int64) {
	_, seconds := t.Zone()
	return int64(seconds) * 1000
}

// firstFrom returns the first start of a period that is not before a wall time.
func (s *Schedule) firstFrom(wall int64) int64 {
	origin, length := s.At.Milliseconds(), s.Length.Milliseconds()
	if s.Length%week == 0 {
		origin += firstMonday.Milliseconds()
	}
	return wall + ((origin-wall)%length+length)%length
}

// zones holds each zone once, however many subscriptions name it.
var zones sync.Map

// Zone finds a zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	if zone, found := zones.Load(name); found {
		return zone.(*time.Location), nil
	}
	// These would depend on the machine, as localtime and posix/… do, or spell one file in endless ways.
	if name == "" || name == "Local" || name[0] < 'A' || name[0] > 'Z' || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, errors.New("not the name of a zone")
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}
