package event_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/testkit/corpus"
	"github.com/hark/hark/internal/testkit/randomcase"
	"github.com/hark/hark/internal/value"
)

// A probe is a path in a schema, with paths that are followed inside its elements.
type probe struct {
	path   event.Path
	field  event.Field
	inside []probe
}

func acquire(t testing.TB, schema *event.Schema, from event.Field, spelled string, inside ...string) probe {
	t.Helper()
	path, err := lang.ParsePath(spelled)
	if err != nil {
		t.Fatal(err)
	}
	p := probe{path: path, field: schema.Acquire(from, path)}
	for i, inner := range inside {
		p.inside = append(p.inside, acquire(t, schema, p.field, inner, inside[:i]...))
	}
	return p
}

func (p probe) release(schema *event.Schema, from event.Field) {
	for _, inner := range p.inside {
		inner.release(schema, p.field)
	}
	schema.Release(from, p.field)
}

func (p probe) compare(document *event.Document, scope event.Scope, at *tree) error {
	var want walk
	want.follow(at, p.path)
	values := document.Values(p.field, scope)
	sameValues := slices.EqualFunc(values, want.values, func(v value.Value, n *tree) bool {
		number, _ := value.ParseNumber([]byte(strings.Replace(n.raw, "true", "1", 1)))
		return v.Kind == n.kind && string(v.Text) == n.text && v.Number == number
	})
	raw := document.AppendRaw(nil, p.field, scope)
	hasElements := slices.ContainsFunc(want.ends, func(n *tree) bool { return n.kind == value.KindArray && len(n.items) > 0 })
	mark := document.Mark()
	defer document.Rewind(mark)
	elements := document.Elements(p.field, scope)
	agrees := []bool{
		sameValues,
		slices.EqualFunc(raw, want.ends, func(raw []byte, n *tree) bool { return string(raw) == n.raw }),
		document.Exists(p.field, scope) == (len(want.ends) > 0),
		document.MeetsEmptyArray(p.field, scope) == want.meetsEmpty,
		document.HasNull(p.field, scope) == want.hasNull,
		document.HasElements(p.field, scope) == hasElements,
		len(elements) == len(want.values),
		len(want.ends) == 0 || slices.Contains(document.Present(), p.field),
	}
	if i := slices.Index(agrees, false); i >= 0 {
		return fmt.Errorf("%s: %s is wrong", p.path, strings.Fields("Values AppendRaw Exists MeetsEmptyArray HasNull HasElements Elements Present")[i])
	}
	for i, element := range elements {
		for _, inner := range p.inside {
			if err := inner.compare(document, element, want.values[i]); err != nil {
				return fmt.Errorf("in element %d of %s: %w", i, p.path, err)
			}
		}
	}
	return nil
}

// check compares the scanner with the plain reading, and reports whether data is an event.
func check(t testing.TB, document *event.Document, fields event.Fields, probes []probe, data string) bool {
	t.Helper()
	root, err := parseEvent([]byte(data)), document.Scan(fields, []byte(data))
	if validated := event.Validate([]byte(data)); (err == nil) != (root != nil) || fmt.Sprint(validated) != fmt.Sprint(err) {
		t.Errorf("%q: Scan gives %v and Validate %v, but valid is %t", data, err, validated, root != nil)
		return false
	}
	if mistake, ok := errors.AsType[*event.SyntaxError](err); ok && (mistake.Offset < 0 || mistake.Offset > len(data)) {
		t.Errorf("%q has no offset %d", data, mistake.Offset)
	}
	// The second round reads what the first has cached.
	for i := 0; err == nil && i < 2*len(probes); i++ {
		if err := probes[i%len(probes)].compare(document, event.Whole, root); err != nil {
			t.Errorf("%s: %v", data, err)
		}
	}
	return err == nil
}

func fixedProbes(t testing.TB) (event.Fields, []probe) {
	schema := event.NewSchema()
	var probes []probe
	for _, path := range strings.Fields("v v[0] a b é `` a.b `a.b` a.`b.c` `a.b`.c a.b.c a[0] a[1].b a[0][1] a.b[0] a.``") {
		probes = append(probes, acquire(t, schema, event.Root, path, "a", "b", "b.c", "b[0]"))
	}
	return schema.Fields(), probes
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		`{"a.b.c":1,"a":{"b.c":2,"b":{"c":3}},"a.b":{"c":4},"a.":5,"":6}`, `{"a":{"b":[]},"a.b":1,"a":2,"a.b":[null]}`,
		`{"a":[[],[1,[]],{"b":[[]]}]}`, `{"e\u0301":"e\u0301\ud83d\ude00","é":"\ud800\u0041\udc00\ud800"}`, `{"a":"\/\b\f\n\r\t\"\\"}`,
		` {"a" : -0.0e+1 , "b" : [ true , false ] } `, `{"a":01}`, `{"a":1.}`, `{"a":[1,]}`, `{"a":1,}`, `{"a":"\x"}`, `{"a":"\u12"}`,
		"{\"a\":\"\xff\"}", "{\"z\":\"12345678\xed\xa0\x80\"}", "{\"a\":\"\t\"}", "{}\x00", `{}{}`, `[]`, ``, `{"a":nul}`,
	} {
		f.Add(seed)
	}
	fields, probes := fixedProbes(f)
	var document event.Document
	f.Fuzz(func(t *testing.T, data string) { check(t, &document, fields, probes, data) })
}

func TestEveryByteAtEveryPlaceOfAText(t *testing.T) {
	fields, probes := fixedProbes(t)
	var document event.Document
	for c := range 256 {
		for place := range 18 {
			text := []byte("!# 4567[]0123456~!")
			text[place] = byte(c)
			check(t, &document, fields, probes[:1], `{"v":"`+string(text)+`"}`)
		}
	}
}

// The schema changes all the time, so that fields are numbered anew, and readers keep older views.
func TestRandomEventsWhileTheSchemaChanges(t *testing.T) {
	random, schema := randomcase.New(1), event.NewSchema()
	var document event.Document
	var readers sync.WaitGroup
	defer readers.Wait()
	var probes []probe
	for round := range 1500 {
		if len(probes) > 8 {
			at := random.IntN(len(probes))
			probes[at].release(schema, event.Root)
			probes = slices.Delete(probes, at, at+1)
		}
		acquire(t, schema, event.Root, fmt.Sprintf("a.passing%d[1]", round)).release(schema, event.Root)
		added := acquire(t, schema, event.Root, random.Path(), random.Path(), random.Path())
		probes = append(probes, added)
		fields := schema.Fields()
		if got := fields.Path(added.field); !slices.Equal(got, added.path) || added.field > 1024 {
			t.Fatalf("%s became field %d, %s", added.path, added.field, got)
		}
		held, shared := slices.Clone(probes), random.Event()
		readers.Go(func() { check(t, new(event.Document), fields, held, shared) })
		for range 4 {
			data := random.Event()
			if !check(t, &document, fields, probes, data) {
				t.Fatalf("%s was refused", data)
			}
			at := random.IntN(len(data))
			check(t, &document, fields, probes, data[:at]+string(`{}[]",:\ 0-.e`[random.IntN(13)])+data[at+random.IntN(2):])
		}
		if t.Failed() {
			return
		}
	}
}

func TestAcceptedJSON(t *testing.T) {
	names, err := filepath.Glob(filepath.Join(corpus.Path(t, "conformance/json_accept"), "*"))
	if err != nil || len(names) == 0 {
		t.Fatal("no files", err)
	}
	fields, probes := fixedProbes(t)
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil || !check(t, new(event.Document), fields, probes, `{"v":`+string(data)+`}`) {
			t.Errorf("%s was refused (%v)", filepath.Base(name), err)
		}
	}
}

func TestLimits(t *testing.T) {
	fields, _ := fixedProbes(t)
	deepSchema := event.NewSchema()
	deepSchema.Acquire(event.Root, slices.Repeat(event.Path{{Key: "a"}}, 300))
	arrays := func(levels int) string {
		return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	objects := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }
	for _, c := range []struct{ data, want string }{
		{arrays(256), "<nil>"},
		{objects(256), "<nil>"},
		{sized(event.MaxBytes), "<nil>"},
		{arrays(257), "an event is at most 256 levels deep (at byte 261)"},
		{arrays(1 << 20), "an event is at most 256 levels deep (at byte 261)"},
		{objects(257), "an event is at most 256 levels deep (at byte 1281)"},
		{sized(event.MaxBytes + 1), "an event is at most 4 MiB"},
		// Were repeated keys quadratic, these would outlast the test's timeout.
		{"{" + strings.Repeat(`"a":{"b":1},"a.b":2,`, 50_000) + `"a":1}`, "<nil>"},
	} {
		for _, fields := range []event.Fields{event.NewSchema().Fields(), fields, deepSchema.Fields()} {
			if err := new(event.Document).Scan(fields, []byte(c.data)); fmt.Sprint(err) != c.want {
				t.Errorf("%.20s… of %d bytes: got %v, want %s", c.data, len(c.data), err, c.want)
			}
		}
	}
}

func TestReusedDocumentDoesNotAllocate(t *testing.T) {
	fields, probes := fixedProbes(t)
	data := []byte(`{"a":[{"b":"x\ny"},{"b":[1,2.5]}],"\u0062":"é","a.b":true}`)
	var document event.Document
	allocations := testing.AllocsPerRun(10, func() {
		if err := document.Scan(fields, data); err != nil {
			t.Fatal(err)
		}
		for _, p := range probes {
			document.Values(p.field, event.Whole)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations an event", allocations)
	}
}
