package geo

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSideIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	product := func(a, b int64) *big.Int { return new(big.Int).Mul(big.NewInt(a), big.NewInt(b)) }
	for range 20_000 {
		a := vertex{random.Int64N(fullTurn) - halfTurn, random.Int64N(halfTurn) - pole}
		step := vertex{random.Int64N(halfTurn) - pole, random.Int64N(halfTurn) - pole}
		b, p := vertex{a.x + step.x, a.y + step.y}, vertex{a.x + 2*step.x + random.Int64N(3) - 1, a.y + 2*step.y + random.Int64N(3) - 1}
		if want := product(b.x-a.x, p.y-a.y).Cmp(product(b.y-a.y, p.x-a.x)); side(a, b, p) != want {
			t.Fatalf("side(%v, %v, %v) is not %d", a, b, p, want)
		}
	}
}

// A sketch is a polygon with corners on whole numbers, which makes for many
// touching and collinear edges. Its rings do not repeat their first corner.
type sketch [][]vertex

func (s sketch) eachEdge(visit func(ring int, a, b vertex)) {
	for ring, path := range s {
		for i, a := range path {
			visit(ring, a, path[(i+1)%len(path)])
		}
	}
}

func (s sketch) wkt(place func(x, y float64) Point) string {
	var rings []string
	for _, path := range s {
		var points []string
		for _, v := range slices.Concat(path, path[:1]) {
			p := place(float64(v.x), float64(v.y))
			points = append(points, fmt.Sprint(p.Lon, p.Lat))
		}
		rings = append(rings, "("+strings.Join(points, ",")+")")
	}
	return "(" + strings.Join(rings, ",") + ")"
}

func cross(a, b vertex, x, y float64) float64 {
	return float64(b.x-a.x)*(y-float64(a.y)) - float64(b.y-a.y)*(x-float64(a.x))
}

// depth counts the outer ring as 1 and a hole as -1, along a ray to the east.
func (s sketch) depth(x, y float64) (depth int, onEdge bool) {
	windings, areas := make([]int, len(s)), make([]int64, len(s))
	s.eachEdge(func(ring int, a, b vertex) {
		turn := cross(a, b, x, y)
		onEdge = onEdge || turn == 0 && (x-float64(a.x))*(x-float64(b.x)) <= 0 && (y-float64(a.y))*(y-float64(b.y)) <= 0
		windings[ring] += oneIf(float64(a.y) <= y && y < float64(b.y) && turn > 0) - oneIf(float64(b.y) <= y && y < float64(a.y) && turn < 0)
		areas[ring] += a.x*b.y - a.y*b.x
	})
	for ring, winding := range windings {
		if (areas[ring] < 0) != (ring > 0) {
			winding = -winding
		}
		depth += winding
	}
	return depth, onEdge
}

// judge compares all pairs of edges, and looks at both sides of each edge.
func (s sketch) judge() (broken, overlaps bool) {
	s.eachEdge(func(_ int, a, b vertex) {
		along := 0
		s.eachEdge(func(_ int, c, d vertex) {
			turnC, turnD := cross(a, b, float64(c.x), float64(c.y)), cross(a, b, float64(d.x), float64(d.y))
			meet := turnC*turnD < 0 && cross(c, d, float64(a.x), float64(a.y))*cross(c, d, float64(b.x), float64(b.y)) < 0
			broken = broken || meet
			along += oneIf(turnC == 0 && turnD == 0 &&
				(max(min(a.x, b.x), min(c.x, d.x)) < min(max(a.x, b.x), max(c.x, d.x)) ||
					max(min(a.y, b.y), min(c.y, d.y)) < min(max(a.y, b.y), max(c.y, d.y))))
		})
		overlaps = overlaps || along != 1
		for part := 0.03; part < 1; part += 0.11 {
			for _, aside := range []float64{-1e-6, 1e-6} {
				dx, dy := float64(b.x-a.x), float64(b.y-a.y)
				depth, _ := s.depth(float64(a.x)+part*dx+aside*dy, float64(a.y)+part*dy-aside*dx)
				broken = broken || depth < 0 || depth > 1
			}
		}
	})
	return broken, overlaps
}

func randomSketch(random *rand.Rand, size int64) sketch {
	s := make(sketch, 1+random.IntN(5)/2)
	for ring := range s {
		corners, span, from := 3+random.Int64N(size), size, vertex{}
		if ring > 0 {
			corners, span, from = 3, 3, vertex{random.Int64N(size - 2), random.Int64N(size - 2)}
		}
		for range corners {
			s[ring] = append(s[ring], vertex{from.x + random.Int64N(span), from.y + random.Int64N(span)})
		}
		if random.IntN(4) > 0 {
			angle := func(v vertex) float64 { return math.Atan2(float64(v.y-size/2)+0.3, float64(v.x-size/2)+0.4) }
			slices.SortFunc(s[ring], func(a, b vertex) int { return int(1e9 * (angle(a) - angle(b))) })
			s[ring] = slices.Compact(s[ring])
		}
	}
	return s
}

func TestRegionsAgreeWithPlainOnRandomPolygons(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	sound, refused := 0, 0
	for range 1500 {
		size := []int64{4, 6, 9, 24}[random.IntN(4)]
		origin := []Point{{-2, -3}, {40, 177}, {float64(91 - size), 178}, {-90, -180}}[random.IntN(4)]
		place := func(x, y float64) Point {
			return Point{origin.Lat + y, math.Remainder(origin.Lon+x, 360)}
		}
		written := func(x, y float64) Point {
			// A whole turn between two corners would be an edge round the earth.
			if p := place(x, y); math.Abs(p.Lon) != 180 {
				return p
			}
			return Point{origin.Lat + y, 180}
		}
		var sketches []sketch
		var texts []string
		for range 12 {
			s := randomSketch(random, size)
			broken, overlaps := s.judge()
			_, err := ParseRegion("POLYGON" + s.wkt(written))
			if overlaps {
				continue // Allowed along a meridian or a pole, where it does no harm.
			}
			if broken != (err != nil) {
				t.Fatalf("%s: broken is %v, but the error is %v", s.wkt(written), broken, err)
			}
			if refused += oneIf(broken); !broken {
				sketches, texts = append(sketches, s), append(texts, s.wkt(written))
			}
		}
		if sound += len(sketches); len(sketches) == 0 {
			continue
		}
		text := "MULTIPOLYGON(" + strings.Join(texts, ",") + ")"
		region := regionOf(t, text)
		for range 100 {
			x, y := float64(random.Int64N(2*size+2)-2)/2, float64(random.Int64N(2*size+2)-2)/2
			p := place(x, y)
			if math.Abs(p.Lat) >= 90 {
				continue
			}
			want := slices.ContainsFunc(sketches, func(s sketch) bool {
				depth, onEdge := s.depth(x, y)
				return depth > 0 || onEdge
			})
			if got := region.Contains(p); got != want || got && !covered(region.Boxes(), p) || !wellFormed(region.Boxes(), maxBoxes) {
				t.Fatalf("%s contains %+v: %v, with the boxes %v", text, p, got, region.Boxes())
			}
		}
	}
	if sound < 2000 || refused < 2000 {
		t.Errorf("only %d polygons were sound and %d refused", sound, refused)
	}
}

// Large rings circle poles and cross the date line. Turning the earth, or
// running the rings backward, must change neither what is sound nor what is inside.
func TestTheDateLineIsNoSpecialPlace(t *testing.T) {
	const step = 24 // No two corners are then a half turn apart.
	random := rand.New(rand.NewPCG(5, 6))
	sound, polar := 0, 0
	for range 10_000 {
		s := make(sketch, 1+random.IntN(2))
		for ring := range s {
			for range 3 + random.IntN(4) {
				s[ring] = append(s[ring], vertex{step * random.Int64N(360/step), 15*random.Int64N(13) - 90})
			}
		}
		turn := float64(12 * random.IntN(30))
		still := func(x, y float64) Point { return Point{y, math.Remainder(x, 360)} }
		turned := func(x, y float64) Point { return still(math.Mod(x+turn, 360), y) }
		text := "POLYGON" + s.wkt(still)
		for _, path := range s {
			slices.Reverse(path)
		}
		region, err := ParseRegion(text)
		other, otherErr := ParseRegion("POLYGON" + s.wkt(turned))
		if (err == nil) != (otherErr == nil) {
			t.Fatalf("%s: %v, but turned by %v: %v", text, err, turn, otherErr)
		}
		if err != nil {
			continue
		}
		sound, polar = sound+1, polar+oneIf(region.hasNorthPole)
		for range 50 {
			x, y := float64(12*random.IntN(30)), 7.5*float64(random.IntN(25))-90
			got := region.Contains(still(x, y))
			if got != other.Contains(turned(x, y)) || got && !covered(other.Boxes(), turned(x, y)) {
				t.Fatalf("%s contains %v %v: %v, but not when turned by %v", text, x, y, got, turn)
			}
		}
	}
	if sound < 1000 || polar < 300 {
		t.Errorf("only %d polygons were sound, %d of them at the north pole", sound, polar)
	}
}
