package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/testkit/resort"
	"github.com/hark/hark/internal/vector"
)

// settings are the default cut, and the end of the term high, which is rising(0, high).
type settings struct{ cut, high float64 }

// A formula is a part of a query, and the same in Go.
type formula struct {
	text string
	of   func(r *reading, s settings) float64
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// rising is 0 for an unknown.
func rising(n, end float64) float64 {
	if n > 0 {
		return math.Round(min(n/end, 1)*1e6) / 1e6
	}
	return 0
}

var (
	everything = formula{"", func(*reading, settings) float64 { return 1 }}
	conditions = []formula{
		{"w >= 3", func(r *reading, _ settings) float64 { return truth(r.w >= 3) }},
		{"w < 2", func(r *reading, _ settings) float64 { return truth(r.w < 2) }},
		{"w != 4 AND v > -20", func(r *reading, _ settings) float64 { return truth(r.w >= 0 && r.w != 4 && r.v > -20) }},
		{"w IS high", func(r *reading, s settings) float64 { return rising(r.w, s.high) }},
		{"w IS rising(0, 9) OR v = 4", func(r *reading, _ settings) float64 { return max(rising(r.w, 9), truth(r.v == 4)) }},
	}
	costlyCondition = formula{"double(w) > 8", func(r *reading, _ settings) float64 { return truth(r.w > 4) }}
	plainScores     = []formula{
		{"v", func(r *reading, _ settings) float64 { return r.v }},
		{"w", func(r *reading, _ settings) float64 { return r.w }},
		{"at", func(r *reading, _ settings) float64 { return r.at }},
		{"v / w", func(r *reading, _ settings) float64 { return r.v / r.w }},
		{"abs(v) - w", func(r *reading, _ settings) float64 { return math.Abs(r.v) - r.w }},
		{"degree(w IS high)", func(r *reading, s settings) float64 { return rising(r.w, s.high) }},
		{"relevance(title, 'river flood')", relevance},
	}
)

func relevance(r *reading, _ settings) float64 {
	shared, squares := r.words[0]+r.words[1], 0
	for _, count := range r.words {
		squares += count * count
	}
	if shared == 0 {
		return math.NaN()
	}
	return float64(shared) / math.Sqrt(float64(2*squares))
}

// measures give scores that go by a centre.
var measures = []func(x, y float64) formula{
	func(x, _ float64) formula {
		return formula{fmt.Sprintf("abs(%v - x)", x), func(r *reading, _ settings) float64 { return math.Abs(x - r.x) }}
	},
	func(x, y float64) formula {
		return formula{fmt.Sprintf("euclidean([x, y], [%v, %v])", x, y), func(r *reading, _ settings) float64 {
			return vector.Euclidean([]float64{r.x, r.y}, []float64{x, y})
		}}
	},
	func(x, y float64) formula {
		return formula{fmt.Sprintf("cosine([x, y], [%v, %v])", x, y+11), func(r *reading, _ settings) float64 {
			u, v := []float64{r.x, r.y}, []float64{x, y + 11}
			if cosine, ok := vector.Cosine(u, v, vector.Norm(u)*vector.Norm(v)); ok {
				return cosine
			}
			return math.NaN()
		}}
	},
	func(x, y float64) formula {
		return formula{fmt.Sprintf("distance(point(y * 8, x * 16), point(%v, %v))", y*8, x*16), func(r *reading, _ settings) float64 {
			if math.IsNaN(r.x + r.y) {
				return math.NaN()
			}
			return geo.Distance(geo.Point{Lat: r.lat(), Lon: r.lon()}, geo.Point{Lat: y * 8, Lon: x * 16})
		}}
	},
}

// A query is a made-up one, from which both its text and its meaning follow.
type query struct {
	resort.Rule
	from                string
	where, score, until formula
	// minDegree is 0 for the default cut.
	minDegree float64
	// measure is set where the score has a centre.
	measure func(x, y float64) formula
	oncePer string
	// isSearch says that the queries like it each have a filter of their own.
	isSearch bool
}

func (q *query) isStateful() bool { return q.K > 0 || q.Once }

// needsDefaultRanker reports whether the published rankers refuse the query.
func (q *query) needsDefaultRanker() bool {
	return q.K > 0 && !q.Digest && (q.Distinct || q.Latest || q.HalfLife != 0 || q.where.text == costlyCondition.text)
}

func span(random *rand.Rand, unit time.Duration) time.Duration {
	return unit * time.Duration(pick(random, 1, 2, 3, 7, 14, 24, 60, 150))
}

func randomQuery(random *rand.Rand, unit time.Duration) *query {
	q := &query{from: pick(random, "", "", "#", "air.*", "air.north", "water, air.south"), minDegree: pick(random, 0, 0, 0, 0.2, 0.75)}
	if q.where = pick(random, everything, pick(random, conditions...)); random.IntN(25) == 0 {
		q.where = costlyCondition
	}
	if random.IntN(6) > 0 {
		q.addRanking(random, unit)
	}
	if q.Once = random.IntN(4) == 0 || q.K == 0 && random.IntN(3) > 0; q.Once {
		q.oncePer, q.For = pick(random, "id", "id", "site", "id, site"), pick(random, 0, span(random, unit), span(random, unit))
		if q.Until = q.K == 0 && random.IntN(3) > 0; q.Until {
			q.until = pick(random, costlyCondition, pick(random, conditions...), pick(random, conditions...))
		}
	}
	return q
}

func (q *query) addRanking(random *rand.Rand, unit time.Duration) {
	q.Digest = random.IntN(4) == 0
	switch random.IntN(7) {
	case 0: // The degree.
	case 1, 2:
		q.measure, q.Ascending = pick(random, measures...), random.IntN(4) > 0
		if strings.HasPrefix(q.measure(0, 0).text, "cosine") {
			q.Ascending = !q.Ascending
		}
	default:
		q.score, q.Ascending = pick(random, plainScores[0], pick(random, plainScores...)), random.IntN(2) == 0
	}
	q.vary(random)
	key := random.IntN(6)
	q.Distinct, q.Latest = key == 0, key == 1
	if q.score.text != "" && !q.Ascending && random.IntN(4) == 0 {
		// Half of a half life would make √8 tie with 2, which only rounding can decide.
		q.HalfLife = unit * time.Duration(pick(random, 1, 3, 7, 61))
	}
	if random.IntN(2) == 0 {
		q.Count = pick(random, 1, 2, 3, 10, 30, 80, 200, 600)
	} else if q.Length = span(random, unit); q.Digest && q.Length >= 15*time.Minute && random.IntN(2) == 0 {
		q.At = time.Duration(pick(random, 0, 135, 150, 480, 1439)) * time.Minute
		q.Zone = pick(random, nil, zone("Europe/Berlin"), zone("Australia/Lord_Howe"))
	}
}

func zone(name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return location
}

// vary changes what subscriptions may differ in that share their memory.
func (q *query) vary(random *rand.Rand) {
	if q.K = pick(random, 1, 1, 2, 3, 5, 12); q.measure != nil {
		q.score = q.measure(float64(random.IntN(21)-10)/2, float64(random.IntN(21)-10)/2)
	}
	if least := random.Float64() * 8; q.isSearch {
		q.where = formula{fmt.Sprint("w > ", least), func(r *reading, _ settings) float64 { return truth(r.w > least) }}
	}
}

func (q *query) String() string {
	var words []string
	add := func(when bool, format string, values ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, values...))
		}
	}
	add(q.from != "", "FROM %s", q.from)
	add(q.from == "" && q.where.text == "" && !q.isStateful(), "FROM #")
	add(q.where.text != "", "WHERE %s", q.where.text)
	add(q.minDegree != 0, "MIN DEGREE %v", q.minDegree)
	add(q.K > 0, "TOP %d", q.K)
	add(q.Distinct, "DISTINCT site")
	add(q.Latest, "LATEST site")
	add(q.score.text != "", "BY %s", q.score.text)
	add(q.Ascending, "ASC")
	add(q.HalfLife != 0, "HALF LIFE %vs", q.HalfLife.Seconds())
	add(q.K > 0 && !q.Digest, "PER")
	add(q.Digest, "EVERY")
	add(q.Count > 0, "%d EVENTS", q.Count)
	add(q.Length > 0, "%vs", q.Length.Seconds())
	add(q.At != 0 || q.Zone != nil, "AT '%s'", time.Time{}.Add(q.At).Format("15:04"))
	add(q.Zone != nil, "IN '%s'", q.Zone)
	add(q.Once, "ONCE PER %s", q.oncePer)
	add(q.Until, "UNTIL %s", q.until.text)
	add(q.For != 0, "FOR %vs", q.For.Seconds())
	return strings.Join(words, " ")
}

func (q *query) hears(topic string) bool {
	switch q.from {
	case "", "#":
		return true
	case "air.*":
		return strings.HasPrefix(topic, "air.")
	}
	return strings.Contains(q.from, topic)
}

func (q *query) sight(r *reading, s settings) resort.Sight {
	degree := func(condition formula) float64 {
		cut := s.cut
		if q.minDegree != 0 {
			cut = q.minDegree
		}
		degree := condition.of(r, s)
		return degree * truth(degree >= cut)
	}
	sight := resort.Sight{Seq: r.Seq, Degree: degree(q.where), Key: r.site}
	if sight.Score = sight.Degree; q.score.of != nil {
		if sight.Score = q.score.of(r, s); math.IsInf(sight.Score, 0) {
			sight.Score = math.NaN()
		}
	}
	if q.Until {
		sight.Clears = degree(q.until)
	}
	switch {
	case q.oncePer == "id":
		sight.RepeatKey = r.id
	case q.oncePer == "site":
		sight.RepeatKey = r.site
	case r.id != "" && r.site != "":
		sight.RepeatKey = r.id + "," + r.site
	}
	return sight
}
