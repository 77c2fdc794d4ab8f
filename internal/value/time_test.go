package value

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimesAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	layouts := []string{
		time.RFC3339Nano, time.RFC3339, time.DateTime, time.DateOnly, "20060102", "20060102T150405Z0700", "20060102T1504", "2006-01-02T15",
		"2006-01-02T15:04Z07:00", "2006-01-02 15:04:05.000 -0700", "2006-01-02T15:04:05,000000Z07",
	}
	for range 30_000 {
		zone := time.FixedZone("", (random.IntN(105)-48)*15*60)
		layout := layouts[random.IntN(len(layouts))]
		text := time.Unix(random.Int64N(3e11)-6e10, random.Int64N(1e9)).In(zone).Format(layout)
		want, err := time.Parse(layout, text)
		if got, ok := ParseTime([]byte(text)); err != nil || !ok || !got.Equal(want) {
			t.Fatalf("%s: got %v, %t; want %v, %v", text, got, ok, want, err)
		}
		v := OfText([]byte(text))
		if day, _ := v.Read(AsDate); day != (Number{Float: float64(want.Truncate(24*time.Hour).Unix() / SecondsPerDay)}) {
			t.Fatalf("%s is on day %v", text, day)
		}
	}
}

func spelled(instant time.Time, ok bool) string {
	if !ok {
		return ""
	}
	return instant.Format(time.RFC3339Nano)
}

func TestUnusualTimes(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-29t12:00z": "2024-02-29T12:00:00Z", "2024-05-01T24:00": "2024-05-02T00:00:00Z", "2016-12-31T23:59:60Z": "2017-01-01T00:00:00Z",
		"2024-05-01T12.5": "2024-05-01T12:30:00Z", "2024-05-01T12:30.5": "2024-05-01T12:30:30Z",
		"2024-05-01T00:00:00.1234567899999": "2024-05-01T00:00:00.123456789Z",
	} {
		if got := spelled(ParseTime([]byte(" " + text + " "))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"", "2024", "2024-05", "2024-0501", "202405-01", "2023-02-29", "2024-04-31", "2024-13-01", "2024-00-10", "2024-05-00", "2024-5-1", "01/05/2024",
		"1714564800", "2024-05-01T", "2024-05-01T1", "2024-05-01T12:", "2024-05-01T25:00", "2024-05-01T24:00:01", "2024-05-01T12:60",
		"2024-05-01T12:00:61", "2024-05-01T12:00:00.", "2024-05-01T12:00+", "2024-05-01T12:00+24:00", "2024-05-01T12:00Zx", "2024-05-01 12:00 PM",
	} {
		if got, ok := ParseTime([]byte(text)); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestTimeOfNumber(t *testing.T) {
	for f, want := range map[float64]string{
		0: "1970-01-01T00:00:00Z", -0.25: "1969-12-31T23:59:59.75Z", 0.9999999: "1970-01-01T00:00:01Z",
		1714564800.123: "2024-05-01T12:00:00.123Z", 1714564800123: "2024-05-01T12:00:00.123Z", 1714564800123.5: "2024-05-01T12:00:00.1235Z",
		1e11 - 1: "5138-11-16T09:46:39Z", 1e11: "1973-03-03T09:46:40Z",
		20240501: "2024-05-01T00:00:00Z", 20240231: "1970-08-23T06:17:11Z", 20240501.5: "1970-08-23T06:21:41.5Z", 1e300: "", math.Inf(-1): "",
	} {
		if got := spelled(TimeOfNumber(f)); got != want {
			t.Errorf("%v: got %q, want %q", f, got, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2024-05-01T12:00:00.5+02:00")
	f.Add("20240501T1200Z")
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := ParseTime([]byte(text))
		// Package time is lenient, so only what it would also write counts.
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && want.Format(time.RFC3339Nano) == text {
			if _, offset := want.Zone(); max(offset, -offset) < SecondsPerDay && (!ok || !got.Equal(want)) {
				t.Fatalf("%q: got %v, %t", text, got, ok)
			}
		}
	})
}
