package hark_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

// A comparison holds the same queries in an engine, and in a list that the plain evaluator goes through.
type comparison struct {
	t       *testing.T
	engine  *hark.Engine
	catalog *eval.Catalog
	queries []string
	codes   []eval.Code
}

func newComparison(t *testing.T) *comparison {
	return &comparison{t: t, engine: newEngine(t), catalog: eval.NewCatalog()}
}

func (c *comparison) setTerm(name, text string) {
	setTerm(c.t, c.engine, name, text)
	name, shape, err := lang.ParseTerm(name, text)
	if err == nil {
		err = c.catalog.SetTerm(name, shape)
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *comparison) subscribe(count int, next func() string) {
	compiler := eval.NewCompiler(c.catalog)
	for i := range count {
		query := next()
		subscribe(c.t, c.engine, strconv.Itoa(i), query)
		parsed, err := lang.ParseQuery(query, nil)
		if err != nil {
			c.t.Fatal(err)
		}
		c.queries, c.codes = append(c.queries, query), append(c.codes, eval.Code(compiler.Compile(parsed, nil)))
	}
	c.engine.Compact()
}

// check compares every degree, and returns how many of them lay between 0 and 1.
func (c *comparison) check(events []hark.Event) (graded int) {
	c.t.Helper()
	var evaluator eval.Evaluator
	view, matches, matched := c.catalog.View(), 0, map[int]bool{}
	for _, event := range events {
		got := make([]float64, len(c.codes))
		for id, degree := range degrees(c.t, c.engine, event) {
			i, _ := strconv.Atoi(id)
			got[i], matched[i] = degree, true
			if matches++; degree < 1 {
				graded++
			}
		}
		if err := evaluator.Load(&view, event.Topic, event.Data); err != nil {
			c.t.Fatal(err)
		}
		for i, code := range c.codes {
			if want := evaluator.Degree(code); got[i] != want {
				c.t.Fatalf("query %s\nevent %.2000s\nthe engine gives %v, the evaluator %v", c.queries[i], event.Data, got[i], want)
			}
		}
	}
	c.t.Logf("%d of %d queries matched, %d times in %d events", len(matched), len(c.codes), matches, len(events))
	if len(matched) < len(c.codes)/2 || matches > len(c.codes)*len(events)/2 {
		c.t.Error("too little or too much matched for the comparison to mean much")
	}
	return graded
}

// sample keeps the plain evaluator's share of the work to a few seconds.
func sample(random *rand.Rand, events []hark.Event, count int) []hark.Event {
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events[:lighter(count)]
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// testOf walks down into a JSON value at random, and returns a test of what it finds.
func testOf(random *rand.Rand, path string, value any) string {
	comparison := pick(random, " = ", " = ", " = ", " != ", " < ", " >= ")
	switch v := value.(type) {
	case map[string]any:
		if len(v) > 0 {
			key := pick(random, slices.Sorted(maps.Keys(v))...)
			return testOf(random, strings.TrimPrefix(path+".`"+key+"`", "."), v[key])
		}
	case []any:
		if len(v) == 0 {
			return pick(random, path+" != 'x'", "count("+path+") = 0")
		}
		i := random.IntN(len(v))
		if object, ok := v[i].(map[string]any); ok && len(object) > 0 && random.IntN(2) == 0 {
			return fmt.Sprintf("ANY %s (%s AND %s)", path, testOf(random, "", object), testOf(random, "", object))
		}
		return testOf(random, pick(random, path, fmt.Sprintf("%s[%d]", path, i)), v[i])
	case bool:
		return pick(random, fmt.Sprint(path, " = ", v), path+" IS NOT TRUE")
	case json.Number:
		return path + pick(random, comparison+v.String(), " IN (0, "+v.String()+")", " BETWEEN -1 AND "+v.String(), " = '"+v.String()+"'")
	case string:
		return path + textTest(random, comparison, v)
	}
	return pick(random, "EXISTS "+path, path+" IS NULL", path+" IS NOT NULL")
}

var (
	timestamp   = regexp.MustCompile(`^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$`)
	likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
	word        = regexp.MustCompile(`[\pL\d]+`)
)

func textTest(random *rand.Rand, comparison, text string) string {
	if timestamp.MatchString(text) {
		return comparison + pick(random, "TIMESTAMP "+quoted(text), "DATE "+quoted(text[:10]))
	}
	letters := []rune(text)
	cut := random.IntN(len(letters) + 1)
	head, tail, middle := string(letters[:cut]), string(letters[cut:]), string(letters[cut/2:min(cut/2+12, len(letters))])
	return pick(random,
		comparison+quoted(text),
		pick(random, " IN", " NOT IN")+" ('open', "+quoted(text)+")",
		" LIKE "+quoted(likeEscaper.Replace(head)+"%"),
		" LIKE "+quoted("%"+likeEscaper.Replace(tail)),
		" ILIKE "+quoted("%"+likeEscaper.Replace(strings.ToUpper(middle))+"%"),
		" MATCHES "+quoted(regexp.QuoteMeta(middle)+`|^\d+$`),
	)
}

func TestWebhookQueriesAgreeWithEvaluator(t *testing.T) {
	t.Parallel()
	events, random := readEvents(t, webhooksFile), rand.New(rand.NewPCG(3, 4))
	hooks := decodeAll[map[string]any](t, events)
	for i, hook := range hooks {
		events[i].Topic = fmt.Sprint("github.", hook["event"])
	}
	c := newComparison(t)
	c.subscribe(lighter(10_000), func() string {
		hook := pick(random, hooks...)
		test := func() string { return testOf(random, "payload", hook["payload"]) }
		return pick(random, "", "FROM github.* WHERE ", fmt.Sprintf("FROM github.%s WHERE ", hook["event"])) + test() +
			pick(random, "", " AND "+test(), " OR "+test(), " AND NOT ("+test()+" AND "+testOf(random, "", pick(random, hooks...))+")")
	})
	c.check(events)
}

func TestVagueSearchesAgreeWithEvaluator(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	events := sample(random, readEvents(t, salesFile), 4000)
	sales, c := decodeAll[sale](t, events), newComparison(t)
	c.setTerm("close", "falling(1km, 5km)")
	c.setTerm("cheap", "falling(150, 300)")
	wish := func(like sale) string {
		distance := fmt.Sprintf("distance(point(lat, long), point(%v, %v))", like.Lat, like.Long)
		return pick(random,
			distance+pick(random, " IS close", " IS VERY close", " IS SOMEWHAT falling(500m, 2mi)", " < 3km"),
			fmt.Sprintf("sqft_living ~= %v%s", like.Size, pick(random, "", " +- 10%", " +- 300")),
			fmt.Sprintf("price IS gaussian(%.0f, 40000)", like.Price),
			fmt.Sprintf("chance(normal(price, 0.1 * price) BETWEEN %.0f AND %.0f)", like.Price*0.8, like.Price*1.2),
			fmt.Sprintf("zipcode IS table('%v': 0.9, '98999': 1)", like.Zipcode),
			fmt.Sprintf("euclidean([bedrooms, bathrooms], [%d, 2]) IS falling(0, 2)", 1+random.IntN(5)),
			"price / sqft_living IS "+pick(random, "cheap", "NOT VERY cheap"),
			"yr_built IS curve(1900: 0.9, 1960: 0.1, 2015: 1)",
		)
	}
	c.subscribe(3000, func() string {
		like := pick(random, sales...)
		return wish(like) + pick(random, " AND "+wish(like), " AND ("+wish(like)+" OR "+wish(like)+")", " AND NOT "+wish(pick(random, sales...))) +
			pick(random, "", "", " MIN DEGREE 0", " MIN DEGREE 0.25", " MIN DEGREE 0.8")
	})
	graded := c.check(events[:len(events)/2])
	c.setTerm("close", "gaussian(0, 8km)")
	c.catalog.MinDegree = 0.2
	if err := c.engine.SetMinDegree(c.catalog.MinDegree); err != nil {
		t.Fatal(err)
	}
	if graded += c.check(events[len(events)/2:]); graded < 10*len(events) {
		t.Errorf("only %d matches were partial", graded)
	}
}

// polygonRound returns a jagged ring with a corner at the place, now and then with a hole.
func polygonRound(random *rand.Rand, place rental) string {
	size, corners := 0.002+0.02*random.Float64(), 5+random.IntN(20)
	ring := func(size float64) string {
		points := make([]string, corners)
		for i := range points {
			reach := size
			if i > 0 {
				reach *= 0.5 + random.Float64()/2
			}
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(corners))
			points[i] = fmt.Sprintf("%.5f %.5f", place.Longitude+reach*cos, place.Latitude+reach*sin)
		}
		return "(" + strings.Join(append(points, points[0]), ", ") + ")"
	}
	place.Longitude -= size
	return "within(point(latitude, longitude), 'POLYGON(" + ring(size) + pick(random, "", ", "+ring(size/3)) + ")')"
}

func TestWordAndPolygonSearchesAgreeWithEvaluator(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(7, 8))
	events := sample(random, readEvents(t, rentalsFile), 4000)
	rentals, c := decodeAll[rental](t, events), newComparison(t)
	wording := func(like rental) string {
		words := word.FindAllString(fmt.Sprint(like.Name, " room"), -1)
		start := random.IntN(len(words))
		phrase := strings.Join(words[start:min(start+1+random.IntN(3), len(words))], " ")
		return pick(random,
			fmt.Sprintf("name CONTAINS '%s'", phrase),
			fmt.Sprintf("name CONTAINS '%.4s*'", words[start]),
			fmt.Sprintf("name ILIKE '%%%s%%'", phrase),
			fmt.Sprintf("relevance(name, '%s %.3s*') %s", phrase, pick(random, words...), pick(random, "> 0.4", "IS rising(0.1, 0.7)")),
		)
	}
	c.subscribe(3000, func() string {
		like := pick(random, rentals...)
		words, area, other := wording(like), polygonRound(random, like), wording(pick(random, rentals...))
		return pick(random, words, area, words+" AND "+area, words+" AND NOT "+area, area+" AND NOT "+other,
			"("+words+" OR "+other+") AND price < 150")
	})
	c.check(events)
}
