package input

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func readTime(format string, parts [][]byte) string {
	clock, err := NewClock(format, len(parts))
	if err != nil {
		return err.Error()
	}
	at, err := clock.Time(parts)
	if err != nil {
		return err.Error()
	}
	return at.Format(time.RFC3339Nano)
}

func TestClock(t *testing.T) {
	// A format, the fields joined by |, and the time or a part of the error.
	for _, c := range [][3]string{
		{"", "20141013T000000", "2014-10-13T00:00:00Z"},
		{"", " 2024-01-31 10:00+01:00", "2024-01-31T09:00:00Z"},
		{"", "1517966773840", "2018-02-07T01:26:13.84Z"},
		{"", "1.5e9", "2017-07-14T02:40:00Z"},
		{"", "20240131", "2024-01-31T00:00:00Z"},
		{"", "31/01/2024 9:05 PM", "2024-01-31T21:05:00Z"},
		{"", "1517966773840000000", "milliseconds"},
		{"", "03/04/2024", "--date-order"},
		{"", "20240131103000", "2024-01-31T10:30:00Z"},
		{"", "202401311030", "2024-01-31T10:30:00Z"},
		{"", "2024", "1970-01-01T00:33:44Z"},
		{"", "31012024", "year last"},
		{"", "01312024", "year last"},
		{"%s", "31012024", "1970-12-25T22:27:04Z"},
		{"%b %d %T %Y", "Jan  5 10:00:00 2024", "2024-01-05T10:00:00Z"},
		{"%b %e  %T %Y", "Jan  5 10:00:00 2024", "2024-01-05T10:00:00Z"},
		{"%c", "Fri Jan  5 10:00:00 2024", "2024-01-05T10:00:00Z"},
		{"", "soon", "--time-format"},
		{"", "", "--time-format"},
		{"", "2024-01-31|9:05", "2024-01-31T09:05:00Z"},
		{"", "20240131|090530", "2024-01-31T09:05:30Z"},
		{"", "2024-01-31|09:05:00+02:00", "2024-01-31T07:05:00Z"},
		{"", "2024-01-31|9", "2024-01-31T09:00:00Z"},
		{"", "2024-01-31|9|5", "2024-01-31T09:05:00Z"},
		{"", "2024-01-31|10.30", "--time-format"},
		{"", "2024-01-31|25", "--time-format"},
		{"", "2024-01-31T10:00|9:05", "already"},
		{"", "2013|March", "2013-03-01T00:00:00Z"},
		{"", "2013.0|03|1|24", "2013-03-02T00:00:00Z"},
		{"", "2013|3|1|2|3|4.5", "2013-03-01T02:03:04.5Z"},
		{"", "2013|2|29", "no such year"},
		{"", "2013|3|1|25", "no such hour"},
		{"", "1|3|2013", "year in full"},
		{"", "1|2|3|4|5|6|7", "1 to 6 fields"},
		{"%d %m %Y", "1|3|2013", "2013-03-01T00:00:00Z"},
		{"%Y-%d-%m", "2024-03-04", "2024-04-03T00:00:00Z"},
		{"%-d/%-m/%Y %T %z", "3/4/2024 10:00:09 +0100", "2024-04-03T09:00:09Z"},
		{"%F %T %Z", "2024-01-31 10:00:00 UTC", "2024-01-31T10:00:00Z"},
		{"%F %T %Z", "2024-01-31 10:00:00 EST", "no certain offset"},
		{"%d%m%Y", "31022024", "no such day"},
		{"%d%m%Y", "32012024", "does not fit"},
		{"%Y-%Q", "", "unknown directive"},
		{"YYYY-MM-DD", "", "no directive"},
	} {
		if got := readTime(c[0], bytes.Split([]byte(c[1]), []byte{'|'})); !strings.Contains(got, c[2]) {
			t.Errorf("%q in format %q: got %s, want %s", c[1], c[0], got, c[2])
		}
	}
}

func TestTimeDoubts(t *testing.T) {
	// Events with spaces between and | between their fields, and a part of the warning.
	for events, want := range map[string]string{
		"0 2 2024": "", "45322 100000": "", "1706659200 2024013110": "", "20240131 2024-02-01": "", "2024-01-31|9 2024-01-31|15": "",
		"2024|1 2024|0012": "", "2024-01-31|0015 2024-01-31|1530": "",
		"2023 2024": "years", "45322 45322.5": "spreadsheet", "202312 202401": "%Y%m,", "2024013110 2024013111": "%Y%m%d%H",
		"202401311030 202401311099": "some as the digits of a date", "2024-01-31|15 2024-01-31|1530": "write 0015",
	} {
		var all TimeDoubts
		for fields := range strings.FieldsSeq(events) {
			var one TimeDoubts
			one.Note(new(Clock), bytes.Split([]byte(fields), []byte{'|'}))
			all.Add(one)
		}
		if got := all.Warning(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", events, got, want)
		}
	}
}

func TestClockDateOrder(t *testing.T) {
	clock := Clock{DateOrder: DayFirst}
	if at, err := clock.Time([][]byte{[]byte("03/04/2024")}); err != nil || at.Month() != time.April {
		t.Errorf("got %v, %v", at, err)
	}
	if at, err := clock.Time([][]byte{[]byte("04/13/2024")}); err == nil {
		t.Errorf("a date in the other order gave %v", at)
	}
}

func TestFormatDescribesATablesOwnSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{"%d/%m/%Y %H:%M", "03/04/2024 10:30,"},
		{"%m/%d/%Y %H:%M", "04/03/2024,10:30"},
		{"%d.%m.%Y %H.%M.%S", "03.04.2024,10.30.00"},
		{"%d.%m.%Y %Hh%M", "03.04.2024 10h30,"},
		{"%y/%m/%d %H:%M", "24/04/03,10:30"},
		{"%Y/%d/%m %I:%M %p", "2024/03/04 10:30 AM,"},
		{"%FT%T", "2024-04-03,10:30:00"},
	} {
		options := Options{TimeFields: []string{"a", "b"}, TimeFormat: c[0]}
		result := readAll(strings.NewReader("a,b\n"+c[1]), options)
		var row struct{ A, B string }
		if err := json.Unmarshal([]byte(strings.Join(result.Events, "")), &row); err != nil || result.Messages != nil {
			t.Fatal(c, err, result.Messages)
		}
		parts := [][]byte{[]byte(row.A)}
		if row.B != "" {
			parts = append(parts, []byte(row.B))
		}
		if got := readTime(c[0], parts); got != "2024-04-03T10:30:00Z" {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func FuzzClock(f *testing.F) {
	f.Add("", []byte("2013|3|1|2"))
	f.Add("", []byte("31 Jan 2024|9:05 pm"))
	f.Add("%d/%m/%Y %T %z", []byte("2024-01-31|10:00:00 +0100"))
	f.Fuzz(func(t *testing.T, format string, fields []byte) {
		before := bytes.Clone(fields)
		if got := readTime(format, bytes.Split(fields, []byte{'|'})); strings.ContainsAny(got, "\x1b\n") || !bytes.Equal(fields, before) {
			t.Fatalf("got %q, and the fields are now %q", got, fields)
		}
	})
}
