package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/testkit/resort"
)

// A reading is a made-up event, and what its fields mean. An unknown number is NaN.
type reading struct {
	engine.Event
	v, w, x, y, at float64
	site, id       resort.Key
	// words counts each of titleWords.
	words [len(titleWords)]int
}

var titleWords = [...]string{"river", "flood", "rain", "sun"}

func (r *reading) lat() float64 { return r.y * 8 }
func (r *reading) lon() float64 { return r.x * 16 }

func pick[Choice any](random *rand.Rand, choices ...Choice) Choice {
	return choices[random.IntN(len(choices))]
}

// A stream makes readings in spells, each with a trend and a pace of its own.
type stream struct {
	*rand.Rand
	time time.Time
	// unit is about the time between two events.
	unit        time.Duration
	seq         uint64
	keys, left  int
	trend, pace int
	level       float64
}

func newStream(random *rand.Rand) *stream {
	// These starts lie just before a change of zone, or before 1970.
	start := pick(random, time.Date(2024, 3, 29, 0, 0, 0, 0, time.UTC), time.Date(2024, 10, 25, 0, 0, 0, 0, time.UTC),
		time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), time.Date(2024, 4, 5, 0, 0, 0, 0, time.UTC))
	return &stream{Rand: random, time: start, unit: pick(random, time.Second, 15*time.Minute, time.Hour, 24*time.Hour), keys: pick(random, 2, 5, 12, 200)}
}

func (s *stream) tick() time.Time {
	switch {
	case s.IntN(150) == 0:
		s.time = s.time.Add(s.unit * time.Duration(s.IntN(120)))
	case s.IntN(25) == 0:
		return pick(s.Rand, s.time.Add(-3*s.unit), time.Time{})
	case s.pace == 0 && s.IntN(10) > 0: // A burst.
	case s.pace == 1:
		s.time = s.time.Add(time.Duration(s.Int64N(int64(2 * s.unit))))
	default:
		s.time = s.time.Add(s.unit * time.Duration(s.IntN(3)))
	}
	return s.time
}

// values returns a score and a place.
func (s *stream) values() (v, x, y float64) {
	whole := func(n int) float64 { return float64(s.IntN(n)) }
	switch s.trend {
	case 0: // Ties, of which some are a halving apart.
		return pick(s.Rand, 0., 1, 2, 4, 8, -1), whole(3), whole(3)
	case 1:
		s.level++
	case 2:
		s.level--
	case 3: // Stuck.
	default:
		return s.NormFloat64() * 50, s.Float64()*20 - 10, s.Float64()*20 - 10
	}
	return s.level, math.Mod(s.level/8, 11), math.Mod(s.level/16, 11)
}

func (s *stream) next() *reading {
	if s.left--; s.left < 0 {
		s.left, s.trend, s.pace = s.IntN(pick(s.Rand, 20, 20, 20, 100, 100, 200, 700)), s.IntN(6), s.IntN(4)
	}
	s.seq++
	r := &reading{Event: engine.Event{Topic: pick(s.Rand, "air.north", "air.north", "air.south", "water"), Time: s.tick(), Seq: s.seq}}
	v, x, y := s.values()
	data := fmt.Appendf(nil, `{"seq":%d`, s.seq)
	data, r.v = s.appendNumber(data, "v", v)
	data, r.w = s.appendNumber(data, "w", float64(s.IntN(10)))
	data, r.x = s.appendNumber(data, "x", x)
	data, r.y = s.appendNumber(data, "y", y)
	data, r.site = s.appendKey(data, "site")
	data, r.id = s.appendKey(data, "id")
	if r.at = math.NaN(); s.IntN(20) > 0 {
		r.at = 1.7e9 + math.Round(v)*3600
		data = fmt.Appendf(data, `,"at":%q`, time.Unix(int64(r.at), 0).In(time.FixedZone("", s.IntN(3)*3600)).Format(time.RFC3339))
	}
	var title []string
	for range s.IntN(5) {
		word := s.IntN(len(titleWords))
		title, r.words[word] = append(title, titleWords[word]), r.words[word]+1
	}
	r.Data = fmt.Appendf(data, `,"title":%q}`, strings.Join(title, " "))
	return r
}

func (s *stream) appendNumber(data []byte, name string, n float64) ([]byte, float64) {
	spelled := strconv.FormatFloat(n, 'g', -1, 64)
	switch s.IntN(60) {
	case 0:
		return data, math.NaN()
	case 1:
		spelled, n = pick(s.Rand, `"n/a"`, "null", "true", "{}", `"NaN"`), math.NaN()
	case 2:
		spelled = pick(s.Rand, `"`+spelled+`"`, "["+spelled+"]")
	}
	return fmt.Appendf(data, `,%q:%s`, name, spelled), n
}

func (s *stream) appendKey(data []byte, name string) ([]byte, resort.Key) {
	key := strconv.Itoa(s.IntN(s.keys))
	spelled := pick(s.Rand, key, key+".0", `"`+key+`"`, "["+key+"]")
	switch s.IntN(40) {
	case 0:
		return data, ""
	case 1:
		spelled, key = pick(s.Rand, "null", "[1,2]", "[]", "{}"), ""
	case 2:
		key = pick(s.Rand, "true", "1.0", strings.Repeat("long", 20)+key)
		spelled = `"` + key + `"`
	}
	return fmt.Appendf(data, `,%q:%s`, name, spelled), resort.Key(key)
}
