package period_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hark/hark/internal/period"
	"github.com/hark/hark/internal/testkit/resort"
)

const day = 24 * time.Hour

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := period.Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestKnownEnds(t *testing.T) {
	for _, c := range []struct {
		name, zone string
		length, at time.Duration
		from, want string
	}{
		{"a period holds its start", "UTC", time.Hour, 0, "2024-05-01T12:00:00Z", "2024-05-01T13:00:00Z"},
		{"but not its end", "UTC", time.Hour, 0, "2024-05-01T12:59:59.999999999Z", "2024-05-01T13:00:00Z"},
		{"before 1970", "UTC", day, 0, "1969-12-31T23:59:59.9999Z", "1970-01-01T00:00:00Z"},
		{"weeks start on Monday", "UTC", 7 * day, 0, "2024-05-01T00:00:00Z", "2024-05-06T00:00:00Z"},
		{"a skipped time moves on by the gap", "Europe/Berlin", day, 150 * time.Minute, "2024-03-30T12:00:00Z", "2024-03-31T03:30:00+02:00"},
		{"a repeated time is the first", "Europe/Berlin", day, 150 * time.Minute, "2024-10-26T12:00:00Z", "2024-10-27T02:30:00+02:00"},
		{"and not the second", "Europe/Berlin", day, 150 * time.Minute, "2024-10-27T02:30:00+02:00", "2024-10-28T02:30:00+01:00"},
		{"a gap of half an hour", "Australia/Lord_Howe", day, 135 * time.Minute, "2024-10-05T00:00:00Z", "2024-10-06T02:45:00+11:00"},
		{"a skipped day", "Pacific/Apia", day, 8 * time.Hour, "2011-12-29T08:00:00-10:00", "2011-12-31T08:00:00+14:00"},
		{"a skipped midnight", "America/Sao_Paulo", day, 0, "2018-11-03T12:00:00Z", "2018-11-04T01:00:00-02:00"},
	} {
		from, _ := time.Parse(time.RFC3339, c.from)
		want, _ := time.Parse(time.RFC3339, c.want)
		schedule := period.Schedule{Length: c.length, At: c.at, Zone: zone(t, c.zone)}
		if got := schedule.End(from); !got.Equal(want) {
			t.Errorf("%s: got %v, want %v", c.name, got.In(schedule.Zone), want)
		}
	}
}

// awkwardTimes returns the zone's changes in some years, and the turns of those years.
func awkwardTimes(location *time.Location) (times []time.Time) {
	for _, year := range []int{1, 1892, 1893, 1945, 1969, 1981, 1994, 2011, 2018, 2024, 2037, 2038, 2040, 2100, 2400, 9998} {
		at := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).In(location)
		for times = append(times, at, at.AddDate(1, 0, 0)); at.Year() <= year; at = at.Add(day) {
			_, offset := at.Zone()
			if _, next := at.Add(day).Zone(); next != offset {
				times = append(times, at.Add(day/2))
			}
		}
	}
	return times
}

func TestEndAgreesWithTryingEveryStart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	lengths := []time.Duration{10 * time.Minute, 45 * time.Minute, time.Hour, 7 * time.Hour, day, day, 36 * time.Hour, 7 * day, 14 * day, 365 * day}
	for _, name := range []string{
		"", "UTC", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo", "Pacific/Kiritimati", "Africa/Casablanca", "Europe/Dublin", "Antarctica/Troll",
	} {
		var location *time.Location
		around := awkwardTimes(time.UTC)
		if name != "" {
			location = zone(t, name)
			around = awkwardTimes(location)
		}
		for _, awkward := range around {
			for range 6 {
				schedule := period.Schedule{Length: lengths[random.IntN(len(lengths))], At: time.Duration(random.IntN(1+95*random.IntN(2))) * 15 * time.Minute, Zone: location}
				at := awkward.Add(-time.Duration(random.Int64N(int64(day + schedule.Length))))
				// Each end is the start of the next period, and the moment before it is not.
				for steps := 0; steps < 12 && at.Before(awkward.Add(day)); steps++ {
					want := resort.Period(schedule).End(at)
					for _, within := range []time.Time{at, want.Add(-time.Nanosecond)} {
						if got := schedule.End(within); !got.Equal(want) {
							t.Fatalf("%v at %v in %s, from %v: got %v, want %v", schedule.Length, schedule.At, name, within.UTC(), got.UTC(), want.UTC())
						}
					}
					if at = want; schedule.Length < time.Hour {
						at = at.Add(time.Duration(random.Int64N(int64(5 * time.Hour))))
					}
				}
			}
		}
	}
}

func TestZonesThatDependOnTheMachineAreRefused(t *testing.T) {
	for _, name := range []string{"", "Local", "localtime", "posixrules", "posix/Europe/Berlin", "right/UTC", "./UTC", "Europe//Berlin", "Europe", "Europe/Nowhere", "zone.tab"} {
		if _, err := period.Zone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
