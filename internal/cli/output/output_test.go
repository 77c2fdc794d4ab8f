package output

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestFormats(t *testing.T) {
	const data = "{\"n\":1.50,\t\"t\":\"海の見える部屋 \u009b2J\u202e\"}"
	for _, test := range []struct {
		format Format
		width  int
		want   string
	}{
		{IDs, 0, "7\tb\n7\ta_rather_long_id\n"},
		{JSON, 0, `{"subscription":"b","seq":7,"topic":"a\"海","degree":1,"event":` + data + "}\n" +
			`{"subscription":"a_rather_long_id","seq":7,"topic":"a\"海","degree":0.000001,"event":` + data + "}\n"},
		{JSON, 80, `{"subscription":"b","seq":7,"topic":"a\"海","degree":1,"event":{"n":1.50, "t":"海の見える部屋 \u009b2J\u202e"}}
{"subscription":"a_rather_long_id","seq":7,"topic":"a\"海","degree":0.000001,"event":{"n":1.50, "t":"海の見える部屋 \u009b2J\u202e"}}
`},
		{Table, 0, `   SEQ  SUBSCRIPTION      DEGREE  TOPIC  EVENT
     7  b                   1.00  a"海   {"n":1.50, "t":"海の見える部屋 \u009b2J\u202e"}
     7  a_rather_long_id    0.00  a"海   {"n":1.50, "t":"海の見える部屋 \u009b2J\u202e"}
`},
		{Table, 64, `   SEQ  SUBSCRIPTION      DEGREE  TOPIC  EVENT
     7  b                   1.00  a"海   {"n":1.50, "t":"海の見…
     7  a_rather_long_id    0.00  a"海   {"n":1.50, "t":"海の見…
`},
	} {
		var out strings.Builder
		printer := NewPrinter(&out, test.format, Layout{Width: test.width, LongestID: len("a_rather_long_id")})
		printer.Print(Event{Seq: 6, Topic: "unmatched", Data: []byte("{}")}, nil)
		printer.Print(Event{Seq: 7, Topic: `a"海`, Data: []byte(data)},
			[]Line{{Subscription: "b", Degree: 1}, {Subscription: "a_rather_long_id", Degree: 0.000001}})
		if err := printer.Flush(); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, out.String()); diff != "" {
			t.Errorf("%s at width %d: %s", test.format, test.width, diff)
		}
	}
}

func TestFitted(t *testing.T) {
	for text, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "abc海": "abc海", "abc海d": "abc…", "abcd海": "abcd…"} {
		if got := string(appendFitted(nil, []byte(text), 5)); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

type writes struct{ total, largest, torn int }

func (w *writes) Write(data []byte) (int, error) {
	w.total, w.largest = w.total+bytes.Count(data, []byte{'\n'}), max(w.largest, len(data))
	if !bytes.HasSuffix(data, []byte{'\n'}) {
		w.torn++
	}
	return len(data), nil
}

func TestManyMatchesAreWrittenInWholeLines(t *testing.T) {
	var out writes
	printer := NewPrinter(&out, JSON, Layout{})
	notes := make([]Line, 100_000)
	printer.Print(Event{Seq: 1, Topic: "a", Data: []byte("{}")}, notes)
	if err := printer.Flush(); err != nil || out.total != len(notes) || out.torn > 0 || out.largest > 2*flushAbove {
		t.Errorf("got %+v, %v", out, err)
	}
}
