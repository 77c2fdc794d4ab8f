package input

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/event"
)

func jsonExamples() []example {
	const feature = `{"id":1,"type":"Feature"}`
	large := `{"a":"` + strings.Repeat("x", event.MaxBytes) + `"}`
	largest := large[:event.MaxBytes-2] + `"}`
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	return []example{
		{name: "as spelled", file: `{"a": 1.50, "b":"\u00e9"}` + "\n\n  {}", events: `{"a": 1.50, "b":"\u00e9"} {}`, lines: []int{1, 3}},
		{name: "line ends", file: "{}\r\n{}\r{}\n\r\n{}\r", events: "{} {} {} {}", lines: []int{1, 2, 3, 5}},
		{name: "side by side", file: "{}\n{\"a\":1} {\"a\":2}{}\n{}", events: `{} {"a":1} {"a":2} {} {}`},
		{name: "commas", file: "{},\n{},\n", events: "{} {}"},
		{name: "joined files", file: "{}\n" + byteOrderMark + "{}\n\x1e{}\n", events: "{} {} {}"},
		{name: "pretty", file: "{\n \"a b\": [1,\n 2]\n}\n{\n}", events: `{"a b":[1,2]} {}`, lines: []int{1, 5}},
		{name: "a first line that looks whole", file: "{}\n{\"a\":\"}\",\"b\":{}\n}\n", events: `{} {"a":"}","b":{}}`},
		{name: "arrays", file: " [\n {\"a\":1},\n {}\n]\n[][{}]", events: `{"a":1} {} {}`, lines: []int{2, 3, 5}},
		{name: "other elements", file: `[1,"],",[{}],null,{}]`, events: "{}", messages: says("1:…object", "1:", "1:", "1:")},
		{name: "a later array", file: "{}\n[{},{}]\n42\n{}", events: "{} {}", messages: says("2:…object", "3:…object")},
		{name: "cut array", file: "[{},\n{}", events: "{} {}", messages: says("2:…ends before")},
		{name: "cut object", file: "{}\n{\"a\":", events: "{}", messages: says("2:…found the end")},
		{name: "broken lines", file: "{\"a\":\n{\"b\":1}\n{\"a\":\"x\n{\"b\":2}\n{\"a\":1,\n{\"b\":3}\n{} x\n{\"b\":4}", events: `{"b":1} {"b":2} {"b":3} {"b":4}`, lines: []int{2, 4, 6, 8}, messages: says("1:", "3:", "5:", "7:…more follows")},
		{name: "broken and pretty", file: "{\n \"a\": [\n  {\"b\": x}\n ]\n}\n{\n}", events: "{}", messages: says("1:…on line 3")},
		{name: "broken and indented", file: " {\"a\"\n {}\n", events: "{}", messages: says("1:")},
		{name: "broken element", file: `[{"a":x},{},{"a":[}],{}]`, events: "{} {}", messages: says("1:", "1:")},
		{name: "unclosed element", file: "[\n  {\"a\":1,\n  {},\n  {\"a\":\"\n]\n", events: "{}", messages: says("2:", "4:")},
		{name: "unclosed first element", file: "[{\"a\":1,\n{},\n{}]", events: "{} {}", lines: []int{2, 3}, messages: says("1:")},
		{name: "junk first", file: "1,\"b\":2}\n// note\n{\"a\":1}\n", events: `{"a":1}`, messages: says("1:", "2:…comments")},
		{name: "stated", file: "a,b\n", options: Options{Format: JSON}, messages: says("1:…object")},
		{name: "collection", file: `{"type":"FeatureCollection","bbox":[1],"features":[{"id":2},` + "\n" + feature + `],"x":{"y":"}"}}`, events: `{"id":2} ` + feature, lines: []int{1, 2}},
		{name: "type last", file: strings.Repeat(`{"features":[`+feature+`],"type":"FeatureCollection"}`+"\n", 3), events: feature + " " + feature + " " + feature},
		{name: "no features", file: `{"features":[],"type":"FeatureCollection"}`},
		{name: "cut collection", file: `{"features":[` + feature + `],"ty`, events: feature, messages: says("1:…ends before")},
		{name: "other features", file: `{"features":[{"type":"x"},0.5]}`, events: `{"features":[{"type":"x"},0.5]}`},
		{name: "other type", file: `{"type":"x","features":[` + feature + `]}`, events: `{"type":"x","features":[` + feature + `]}`},
		{name: "largest", file: largest + "\n" + large + "\n{}", events: largest + " {}", messages: says("2:…4 MiB")},
		{name: "large element", file: "[" + large + ",{}]", events: "{}", messages: says("1:…4 MiB")},
		{name: "deepest", file: "[" + nested(256) + "," + nested(257) + ",{}]", events: nested(256) + " {}", messages: says("1:…256 levels")},
	}
}

func TestJSON(t *testing.T) { check(t, jsonExamples()) }

// A source that gives one byte at a time never lets a line pass unchecked.
func TestUncheckedLinesAgreeWithCheckedOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`{"a":1}`, `{"a":[{},{}]}`, `{"a":"} {"}`, `{"a":`, `{"a":[`, "}", "]}", `"`, ",", " ", "\n", "\n", "\n", "\n", "\r\n", "{}\n", "{}\n"}
	unchecked := 0
	for range 5000 {
		file := "{}\n"
		for range 12 {
			file += pieces[random.IntN(len(pieces))]
		}
		fast := readAll(strings.NewReader(file), Options{})
		// Junk after an object on its line counts only if it has arrived.
		plain := readAll(iotest.OneByteReader(strings.NewReader(file)), Options{Complete: true})
		if !cmp.Equal(fast.Events, plain.Events) || !cmp.Equal(fast.Lines, plain.Lines) || len(fast.Messages) != len(plain.Messages) {
			t.Fatalf("%q:\n%s", file, cmp.Diff(fast, plain))
		}
		unchecked += strings.Count(strings.Join(fast.Messages, ""), "unchecked")
	}
	if unchecked == 0 {
		t.Error("no broken line took the fast path")
	}
}
