package index

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/published/topicindex"
	"github.com/hark/hark/internal/testkit/randomcase"
)

var soak = flag.Int("soak", 0, "run this many more seeds of the random comparisons")

// A twin holds the same subscriptions in an index and in a plain list.
type twin struct {
	t         testing.TB
	index     *Index
	catalog   *eval.Catalog
	compiler  *eval.Compiler
	evaluator eval.Evaluator
	codes     map[string]eval.Code
	texts     map[string]string
	matches   int
}

func newTwin(t testing.TB, index *Index) *twin {
	catalog := eval.NewCatalog()
	t.Cleanup(index.Settle)
	w := &twin{t: t, index: index, catalog: catalog, compiler: eval.NewCompiler(catalog), codes: map[string]eval.Code{}, texts: map[string]string{}}
	for _, term := range randomcase.Terms {
		w.setTerm(term, "falling(1, 5)")
	}
	return w
}

func (w *twin) setTerm(name, text string) {
	name, shape, err := lang.ParseTerm(name, text)
	if err == nil {
		err = errors.Join(w.index.SetTerm(name, shape), w.catalog.SetTerm(name, shape))
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func parse(t testing.TB, text string) *lang.Query {
	t.Helper()
	query, err := lang.ParseQuery(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func put(t testing.TB, index *Index, id, text string) {
	if _, err := index.Put(id, text, parse(t, text), Role{}); err != nil {
		t.Fatal(err)
	}
}

func (w *twin) put(id, text string) {
	put(w.t, w.index, id, text)
	w.codes[id], w.texts[id] = eval.Code(w.compiler.Compile(parse(w.t, text), nil)), text
}

func (w *twin) delete(id string) {
	if _, had := w.codes[id]; w.index.Delete(id) != had {
		w.t.Fatalf("Delete(%s) did not return %v", id, had)
	}
	delete(w.codes, id)
}

func matchesOf(t testing.TB, index *Index, topic, data string) map[string]float64 {
	t.Helper()
	found := map[string]float64{}
	matches, err := match(index, topic, data, nil)
	for _, match := range matches {
		if _, twice := found[match.Subscription]; twice {
			t.Errorf("%s was notified twice of %s", match.Subscription, data)
		}
		found[match.Subscription] = match.Degree
	}
	if err != nil {
		t.Errorf("%s: %v", data, err)
	}
	return found
}

func (w *twin) check(topic, data string) {
	w.t.Helper()
	got, view := matchesOf(w.t, w.index, topic, data), w.catalog.View()
	if err := w.evaluator.Load(&view, topic, []byte(data)); err != nil {
		w.t.Fatal(err)
	}
	w.matches += len(got)
	for id, code := range w.codes {
		if want := w.evaluator.Degree(code); got[id] != want {
			w.t.Fatalf("query %s\ntopic %q, event %s\nthe index gives %v, the evaluator %v, at a default cut of %v",
				w.texts[id], topic, data, got[id], want, w.catalog.MinDegree)
		}
		delete(got, id)
	}
	if len(got) > 0 {
		w.t.Fatalf("deleted subscriptions matched: %v", got)
	}
}

func churn(w *twin, seed uint64, ids, steps int) {
	random := randomcase.New(seed)
	id := func() string { return fmt.Sprint("s", random.IntN(ids)) }
	for range steps {
		for range random.IntN(1 + ids/8) {
			switch text, _ := random.Query(); random.IntN(8) {
			case 0, 1:
				w.delete(id())
			case 2:
				// Twins share keys, fields and tests, of which a delete must take nothing away.
				first := id()
				for range 5 {
					w.put(id(), text)
				}
				w.put(first, text)
				w.delete(first)
			default:
				w.put(id(), text)
			}
		}
		switch random.IntN(8) {
		case 0:
			w.index.Compact()
		case 1:
			w.catalog.MinDegree, _ = strconv.ParseFloat(random.Cut(), 64)
			w.index.SetMinDegree(w.catalog.MinDegree)
		default:
			w.setTerm(randomcase.Terms[random.IntN(len(randomcase.Terms))], random.Shape())
		}
		for range 12 {
			w.check(random.Topic(), random.Event())
		}
	}
	if w.index.Len() != len(w.codes) || w.matches == 0 {
		w.t.Fatalf("Len is %d for %d subscriptions, with %d matches", w.index.Len(), len(w.codes), w.matches)
	}
}

func TestIndexAgreesWithEvaluator(t *testing.T) {
	for seed := range uint64(6 + *soak) {
		ids := []int{10, 300, 3000}[seed%3]
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			churn(newTwin(t, New(nil)), seed, ids, 25+6000/ids)
		})
	}
}

func TestTopicStructuresAgreeWithEvaluator(t *testing.T) {
	for seed, name := range topicindex.Names() {
		t.Run(name, func(t *testing.T) {
			churn(newTwin(t, New(topicindex.New(name))), uint64(100+seed), 200, 60)
		})
	}
}

// Each shape here takes a path that mixed random queries seldom reach.
func TestLargeTablesAgreeWithEvaluator(t *testing.T) {
	random := randomcase.New(7)
	n := random.IntN
	many := func(count int, format string, limit int, separator string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, n(limit), n(4))
		}
		return strings.Join(items, separator)
	}
	wide := func() string { return "{" + many(60, `"f%d":%d`, 60, ",") + `,"k":1}` }
	shapes := map[string]struct {
		count        int
		query, event func() string
	}{
		"levels of summaries": {40_000,
			func() string {
				x, y := n(999), n(999)
				return fmt.Sprintf("x BETWEEN %d AND %d AND y > %d AND y < %d", x, x+n(99), y, y+n(99))
			},
			func() string { return fmt.Sprintf(`{"x":[%d],"y":[%d,%d]}`, n(999), 500+n(9), 500+n(9)) }},
		"sparse and dense postings": {8000,
			func() string {
				return fmt.Sprintf("k = 1 AND x > %d AND tags != %d AND tags != %d", n(9), n(3000), 5000+n(3))
			},
			func() string {
				return `{"k":1,"x":5,"tags":[` + many(1+n(400), "%d,%d", 3000, ",") + fmt.Sprintf(",500%d]}", n(3))
			}},
		"more columns than a table holds": {4000,
			func() string { return "k = 1 AND " + many(1+n(3), "f%d >= %d", 1+n(60), " AND ") }, wide},
		"a long tail of columns": {6000,
			func() string {
				return fmt.Sprintf("k = 1 AND f%d + %d > %d AND f%d < %d", n(30), n(12), n(16), n(1+n(600)), n(5))
			}, wide},
		"more computed sources than the index takes": {2000,
			func() string { return fmt.Sprintf("floor(f%d + %d) IN (%d, 2)", n(60), n(5), n(8)) }, wide},
		"computed whole numbers of 64 bits": {40,
			func() string {
				return fmt.Sprintf("%s <= 900719925474099%d", []string{"trim(x)", "coalesce(x, 0)"}[n(2)], 2+n(4))
			},
			func() string { return fmt.Sprintf(`{"x":900719925474099%d}`, 2+n(4)) }},
		"more groups than a table holds": {500,
			func() string { return many(12, "f%d IN (0, 1, 2, %d)", 60, " AND ") }, wide},
		"two long lists": {6,
			func() string {
				return "x IN (" + many(200, "%d%d", 99, ",") + ") AND y NOT IN (" + many(200, "%d%d", 99, ",") + ")"
			},
			func() string { return fmt.Sprintf(`{"x":%d,"y":%d}`, 10*n(99), 10*n(99)) }},
		"more branches than a plan holds": {3,
			func() string { return many(1100, "x = %d AND y > %d", 2000, " OR ") },
			func() string { return fmt.Sprintf(`{"x":%d,"y":%d}`, n(2000), n(5)) }},
		"a long list in many branches": {3,
			func() string {
				return "k IN (" + many(3000, "%d%d", 999, ",") + ") AND (" + many(40, "x > %d AND y < %d", 99, " OR ") + ")"
			},
			func() string { return fmt.Sprintf(`{"k":%d,"x":%d,"y":%d}`, 10*n(999), n(99), n(4)) }},
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		t.Run(name, func(t *testing.T) {
			w, shape := newTwin(t, New(nil)), shapes[name]
			for i := range shape.count {
				w.put(fmt.Sprint("s", i), shape.query())
			}
			w.index.Compact()
			for range 30 {
				w.check("", shape.event())
			}
			if w.matches == 0 {
				t.Fatal("nothing matched, so nothing was compared")
			}
		})
	}
}

func TestAMillionBoundsOneFloatApart(t *testing.T) {
	count := 1_000_000
	if testing.Short() {
		count = 70_000 // Still more than there are codes.
	}
	bound := func(i int) float64 { return math.Float64frombits(math.Float64bits(1) + uint64(i)) }
	index := New(nil)
	for i := range count {
		put(t, index, fmt.Sprint(i), fmt.Sprintf("x > %v AND x <= %v", bound(i), bound(i+2)))
	}
	index.Compact()
	random := randomcase.New(3)
	for range 2000 {
		i := 2 + random.IntN(count-2)
		got := matchesOf(t, index, "", fmt.Sprintf(`{"x":%v}`, bound(i)))
		if want := map[string]float64{fmt.Sprint(i - 2): 1, fmt.Sprint(i - 1): 1}; !maps.Equal(got, want) {
			t.Fatalf("bound %d: got %v, want %v", i, got, want)
		}
	}
}

// Every version of each "kept" subscription matches the event, through ever new
// keys and fields, so a reader must find each exactly once at any moment.
func TestReadersSeeEverySubscriptionOnceDuringChanges(t *testing.T) {
	const kept = 3000
	index, random := New(nil), randomcase.New(11)
	defer index.Settle()
	version := func(i int) string {
		return []string{
			fmt.Sprintf("x > %d", -i), fmt.Sprintf("name IN ('a', 'n%d')", i), fmt.Sprintf("f%d IS NULL", i),
			fmt.Sprintf("FROM a.*, t%d", i), fmt.Sprintf("name NOT MATCHES 'z%d' AND x = 1", i%500),
		}[random.IntN(5)]
	}
	for i := range kept {
		put(t, index, fmt.Sprint("kept", i), version(i))
	}
	var done atomic.Bool
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for more := true; more && !t.Failed(); more = !done.Load() {
				if got := matchesOf(t, index, "a.b", `{"x":1,"name":"a"}`); len(got) != kept {
					t.Errorf("%d subscriptions matched, not %d", len(got), kept)
				}
			}
		})
	}
	readers.Go(index.Compact)
	for i := range 30_000 {
		put(t, index, fmt.Sprint("kept", random.IntN(kept)), version(i))
		put(t, index, fmt.Sprint("passing", random.IntN(500)), fmt.Sprintf("g%d = 'v%[1]d'", i))
		index.Delete(fmt.Sprint("passing", random.IntN(500)))
	}
	done.Store(true)
	readers.Wait()
}

func match(index *Index, topic, data string, matches []notice.Notification) ([]notice.Notification, error) {
	matcher, matches, err := index.Match(topic, []byte(data), matches)
	if err == nil {
		index.Release(matcher)
	}
	return matches, err
}
