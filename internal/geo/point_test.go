package geo

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/value"
)

func TestDistance(t *testing.T) {
	const perDegree = EarthRadius * radians
	for _, c := range []struct {
		p, q Point
		want float64
	}{
		{Point{10, 5}, Point{11, 5}, perDegree},
		{Point{0, 179.5}, Point{0, -179.5}, perDegree},
		{Point{60, 0}, Point{60, 180}, 60 * perDegree},
		{Point{0, 0}, Point{45, 90}, 90 * perDegree},
		{Point{30, 10}, Point{-30, -170}, 180 * perDegree},
		{Point{12, 180}, Point{12, -180}, 0},
		{Point{90, 0}, Point{90, 77}, 0},
	} {
		if got := Distance(c.p, c.q); math.Abs(got-c.want) > 2e-8*c.want || got != Distance(c.q, c.p) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func covered(boxes []Box, p Point) bool {
	return slices.ContainsFunc(boxes, func(b Box) bool {
		return b.South <= p.Lat && p.Lat <= b.North && b.West <= p.Lon && p.Lon <= b.East
	})
}

func wellFormed(boxes []Box, most int) bool {
	return len(boxes) >= 1 && len(boxes) <= most && !slices.ContainsFunc(boxes, func(b Box) bool {
		return !Point{b.South, b.West}.Valid() || !Point{b.North, b.East}.Valid() || b.South > b.North || b.West > b.East
	})
}

// Each point's own distance is the radius, so it lies exactly on the circle.
func TestAroundMissesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(x, limit float64) float64 {
		step := math.Pow(10, -16*random.Float64()) * limit * float64(random.IntN(3)-1)
		return min(max([]float64{x, x, -x, limit, -limit, 0}[random.IntN(6)]+step, -limit), limit)
	}
	for i := range 400_000 {
		centre := Point{near(random.Float64()*90, 90), near(random.Float64()*180, 180)}
		p := Point{near(centre.Lat, 90), near(centre.Lon, 180)}
		if i%3 == 0 { // The circle's furthest point to the east or west.
			p.Lat = math.Atan(math.Tan(centre.Lat*radians)/math.Cos((p.Lon-centre.Lon)*radians)) / radians
		}
		if boxes := Around(centre, Distance(centre, p), nil); !covered(boxes, p) || !wellFormed(boxes, 2) {
			t.Fatalf("%v around %v misses %v", boxes, centre, p)
		}
	}
}

func sameBoxes(got, want []Box) bool {
	return slices.EqualFunc(got, want, func(a, b Box) bool {
		return max(math.Abs(a.South-b.South), math.Abs(a.North-b.North), math.Abs(a.West-b.West), math.Abs(a.East-b.East)) < 1e-3
	})
}

func TestAroundIsTight(t *testing.T) {
	for _, c := range []struct {
		centre  Point
		degrees float64
		want    []Box
	}{
		{Point{60, 10}, 1, []Box{{59, 61, 8, 12}}},
		{Point{0, 179.5}, 1, []Box{{-1, 1, -180, -179.5}, {-1, 1, 178.5, 180}}},
		{Point{-89.5, 0}, 1, []Box{{-90, -88.5, -180, 180}}},
		{Point{5, 5}, -1, []Box{{5, 5, 5, 5}}},
		{Point{5, 5}, math.Inf(1), []Box{{-90, 90, -180, 180}}},
	} {
		if got := Around(c.centre, c.degrees*radians*EarthRadius, nil); !sameBoxes(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

var pointsInJSON = map[string]bool{
	`[10, 50]`:                 true,
	` [ 1e1 , "50" , null ] `:  true,
	`{"lat":50,"lon":10}`:      true,
	`{"lng":" +10 ","lat":50}`: true,
	`{"lat":1,"x":{"lat":2,"y":"}\"\\"},"lat":50,"lon":10,"lng":3}`:                        true,
	`{"l\u0061t":"5\u0030\n","lon":null,"lng":10.000000000000000000}`:                      true,
	`{"coordinates":[10,50,12],"type":"Point"}`:                                            true,
	`{"type":"Feature","properties":{},"geometry":{"type":"Point","coordinates":[10,50]}}`: true,
	`{"type":"Point","lat":50,"lon":10}`:                                                   true,
	`{"type":"LineString","coordinates":[10,50]}`:                                          false,
	`{"type":"Feature","geometry":null}`:                                                   false,
	`{"lat":50,"lon":10,"lat":null}`:                                                       false,
	`{"lat":true,"lon":10}`:                                                                false,
	`[[10,50],[10,50]]`:                                                                    false,
	`[10]`:                                                                                 false,
	`[0,179.99]`:                                                                           false,
	`[180.1,0]`:                                                                            false,
	`"10,50"`:                                                                              false,
	`{}`:                                                                                   false,
}

func TestPointOfJSON(t *testing.T) {
	for text, want := range pointsInJSON {
		raw := []byte(text)
		if got, ok := PointOfJSON(raw); ok != want || ok && got != (Point{50, 10}) {
			t.Errorf("%s: %v, %v", text, got, ok)
		}
		if allocations := testing.AllocsPerRun(5, func() { PointOfJSON(raw) }); allocations > 0 {
			t.Errorf("%s: %v allocations", text, allocations)
		}
	}
}

func plainPoint(decoded any) (Point, bool) {
	number := func(item any) float64 {
		if text, ok := item.(string); ok {
			if parsed, ok := value.ParseNumber([]byte(strings.TrimSpace(text))); ok {
				return parsed.Float
			}
		} else if parsed, ok := item.(float64); ok {
			return parsed
		}
		return math.NaN()
	}
	if array, ok := decoded.([]any); ok {
		array = append(array, nil, nil)
		p := Point{number(array[1]), number(array[0])}
		return p, p.Valid()
	}
	object, _ := decoded.(map[string]any)
	geometry := object
	if object["type"] == "Feature" {
		geometry, _ = object["geometry"].(map[string]any)
	}
	if array, ok := geometry["coordinates"].([]any); ok && geometry["type"] == "Point" {
		return plainPoint(array)
	}
	if object["lon"] == nil {
		return plainPoint([]any{object["lng"], object["lat"]})
	}
	return plainPoint([]any{object["lon"], object["lat"]})
}

func FuzzPointOfJSON(f *testing.F) {
	for text := range pointsInJSON {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		got, ok := PointOfJSON(raw)
		var decoded any
		if !jsontext.Value(raw).IsValid() || json.Unmarshal(raw, &decoded) != nil {
			return
		}
		if want, wantOK := plainPoint(decoded); ok != wantOK || ok && got != want {
			t.Errorf("%s: %v, %v, want %v, %v", raw, got, ok, want, wantOK)
		}
	})
}

func BenchmarkDistance(b *testing.B) {
	for b.Loop() {
		Distance(Point{43.65, -79.38}, Point{43.7, -79.4})
	}
}

func BenchmarkPointOfJSON(b *testing.B) {
	raw := []byte(`{"type":"Point","coordinates":[-122.8135,38.8232,1.85]}`)
	for b.Loop() {
		PointOfJSON(raw)
	}
}
