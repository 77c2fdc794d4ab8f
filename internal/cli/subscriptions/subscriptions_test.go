package subscriptions

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/input"
)

func read(sources []Source, found func(Subscription), report func(Problem)) {
	term := func(name, shape string) { found(Subscription{ID: "TERM " + name, Text: shape}) }
	Reader{Subscription: found, Term: term, Problem: report}.Read(sources...)
}

// transcript has a line for each subscription, and the place of each problem.
func transcript(sources ...Source) string {
	var lines []string
	read(sources, func(s Subscription) { lines = append(lines, s.ID+"="+s.Text) }, func(p Problem) {
		place, _, _ := strings.Cut(p.Headline(), ": ")
		lines = append(lines, map[bool]string{true: "?", false: "!"}[p.IsWarning]+strings.TrimPrefix(place, p.Source+":"))
	})
	return strings.Join(lines, " | ")
}

func TestRead(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"s.hark", "SUBSCRIBE a x > 1;\nSUBSCRIBE b x >;\nSUBSCRIBE c x LIKE 'a*'", "a=x > 1 | !2:16 | ?3:20 | c=x LIKE 'a*'"},
		{"s.jsonl", `{"id":"a","query":"x"}` + "\n\n" + `{"query":"y","id":7}`, "a=x | 7=y"},
		{"s.jsonl", `{"id":"a","pattern":{"x":[1],"x":[2]}}`, `?1:30 | a={"x":[1],"x":[2]}`},
		{"s.jsonl", `{"id":"a","pattern":"{\"x\":[1]}"}`, `a={"x":[1]}`},
		{"s.jsonl", `{"id":"a","pattern":{"x":1}}`, "!1:26"},
		{"s.json", `[{"id":"a","pattern":{` + "\n" + `"\u00e9":1}}]`, "!2:10"},
		{"s.jsonl", `{"id":"a","query":"x","note":1}` + "\n" + `{"id":"b","query":"x","note":1}`, "?1:23 | a=x | b=x"},
		{"s.jsonl", `{"id":"a","query":"x","pattern":{}}`, "!1:1"},
		{"s.jsonl", `{"id":"a"}` + "\n" + `{"id":"a b","query":"x >"}` + "\n" + `{"id":null,"query":"x"}`, "!1:1 | !2:7 | !2:25 | !3:7"},
		{"s.jsonl", `{"id":"a","query":"x"}` + "\n" + `{"id":"a","query":"y"}`, "a=x | !2:7"},
		{"s.jsonl", `{"id":"a","query":"x"` + "\n" + `{"id":"b","query":"y"}` + "\nnonsense\n" + `{"id":"c","query":"z"}`, "!1:22 | b=y | !3:2 | c=z"},
		{"s.jsonl", `{"id":"a","query":` + "\n" + `{"id":"b","query":"y"}` + "\n" + `{"id":"c","query":"z"}`, "!2:23 | c=z"},
		{"s.jsonl", "", ""},
		{"s.json", `{"a": "x", "b": ["p.*", "it's"]}`, "a=x | b=FROM 'p.*', 'it''s'"},
		{"s.json", `{"id": "x", "other": "y"}`, "id=x | other=y"},
		{"s.json", "{\"a\": [],\n\"b\": [\"p*\", 1],\n\"c\": {},\n\"d\": \"x\", \"d\": \"y\"}", "!1:2 | !2:7 | !2:13 | !3:6 | d=x | !4:11"},
		{"s.json", `{"a": "x",}`, "a=x | !1:10"},
		{"s.json", `{"a": "x"`, "a=x | !1:10"},
		// Escapes before the mistake move its column in the file.
		{"s.json", `{"a": "x = \"\u00e9\ud83d\ude00é\"\nAND y >> 1"}`, "!1:44"},
		// The content decides where the name does not, or would mislead.
		{"s.json", `{"id": "a", "query": "x"}`, "a=x"},
		{"s.json", "[\n{\"id\": \"a\", \"query\": \"x\"},\n{\"id\": \"b\", \"query\": \"y\"}\n]", "a=x | b=y"},
		{"63", `{"id": "a", "query": "x"}`, "a=x"},
		{"63", `{"a": "x"}`, "a=x"},
		{"S.JSONL.gz", `{"a": "x"}`, "?1:2 | !1:1"},
	} {
		if got := transcript(Source{Name: test.name, Text: test.text}); got != test.want {
			t.Errorf("%s with %s:\ngot  %s\nwant %s", test.name, test.text, got, test.want)
		}
	}
}

func TestIDsDifferAcrossSources(t *testing.T) {
	got := transcript(
		Source{Name: "q1", Text: "x", IsQuery: true},
		Source{Name: "a.hark", Text: "SUBSCRIBE a x;\nSUBSCRIBE q1 x"},
		Source{Name: "b.json", Text: `{"a": "x", "b": "x"}`},
		Source{Name: "c.hark", Text: "SUBSCRIBE b x; SUBSCRIBE c x"},
	)
	if diff := cmp.Diff("q1=x | a=x | !2 | !1:2 | b=x | !1 | c=x", got); diff != "" {
		t.Error(diff)
	}
}

func TestTermsStandAnywhere(t *testing.T) {
	got := transcript(
		Source{Name: "a.json", Text: `{"a": "x IS low", "b": "x IS lwo", "c": "y IS lwo"}`},
		Source{Name: "b.hark", Text: "SUBSCRIBE d x IS low;\nTERM low = falling(1, 2);\nSUBSCRIBE low x IS low;\nSUBSCRIBE e x IS high"},
		Source{Name: "c.hark", Text: "TERM low = falling(1, 3)"},
	)
	if diff := cmp.Diff("TERM low=falling(1, 2) | low=x IS low | !1 | a=x IS low | !1:30 | d=x IS low | !4:18", got); diff != "" {
		t.Error(diff)
	}
}

func TestWindowsFile(t *testing.T) {
	raw := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune("{\r\n\"a\": \"x = 'é'\",\r\n\"b\": “y”}\r\n")) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	text, err := input.DecodeText(raw)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	read([]Source{{Name: "s.json", Text: text}}, func(s Subscription) { got = append(got, s.Text) }, func(p Problem) {
		got = append(got, p.Headline(), p.Excerpt)
	})
	want := []string{"x = 'é'", `s.json:3:6: JSON needs straight quotes ("), and “ is a curly quote`, "  \"b\": “y”}\n       ^"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"id":"a","query":"x = \"\ud83d\ude00\" >"}` + "\n{", `{"a":["b.*"],"c":"d\n>"}`, `[{"id":1,"pattern":{"a":[1]}}]`, "{\n{\n{", "{}\f",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		mistakes := 0
		read([]Source{{Name: "s.json", Text: text}}, func(Subscription) {}, func(p Problem) {
			if !p.IsWarning {
				mistakes++
			}
			if p.Line < 1 || p.Line > 1+strings.Count(text, "\n") || p.Column < 1 {
				t.Errorf("%s is outside the file", p.Headline())
			}
		})
		for decoder := json.NewDecoder(bytes.NewBufferString(text)); mistakes == 0 && decoder.More(); {
			if err := decoder.Decode(new(json.RawMessage)); err != nil {
				t.Fatalf("no mistake was reported, but: %v", err)
			}
		}
	})
}
