package geo

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
)

func regionOf(t testing.TB, text string) *Region {
	t.Helper()
	region, err := ParseRegion(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return region
}

const (
	triangle = `[[[0,0],[4,0],[4,3,99],[0,0]]]`
	world    = `(-180 -90, 180 -90, 180 90, -180 90, -180 -90)`
)

// The points in and out are written as in a ring.
var regions = []struct{ text, in, out string }{
	{`POLYGON((0 0, 10 0, 10 4, 0 4, 0 0), (1 1, 2 1, 2 2, 1 2, 1 1))`, "9 3, 5 0, 0 2, 10 4, 1 1.5, 1.5 2", "3 9, 1.5 1.5, 10.000000001 2, 0 5, 0 -1"},
	{`POLYGON((0 0, 1 3, 1 0, 0 0))`, "0.1 0.3, 0.7 2.1, 0 0", "0.1 0.300000000001"},
	{" srid=4326;polygon z ((0 0 1,4 0 1,4 0 1,4 3 1,0 0 1))\n", "3 1", "1 3"},
	{`MultiPolygonZM(((0 0 1 2, 4 0 1 2, 4 4 1 2, 0 0 1 2)), ((2 0, 6 0, 6 4, 2 0)))`, "3.5 1, 5 1, 1 0.5", "7 1"},
	{`MULTIPOLYGON(((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 8 1, 8 8, 1 8, 1 1)), ((4 4, 5 4, 5 5, 4 4)))`, "4.9 4.1, 0.5 5", "2 2"},
	{`POLYGON((0 0, 4 0, 4 4, 0 4, 0 0), (2 0, 3 2, 1 2, 2 0))`, "2 0, 2 3", "2 1"},
	{`{"coordinates":` + triangle + `,"type":"Polygon"}`, "3 1", "1 3"},
	{` {"type":"Feature","geometry":{"type":"MultiPolygon","coordinates":[` + triangle + `]}} `, "3 1", "1 3"},
	{`{"type":"FeatureCollection","features":[{"type":"Feature","geometry":{"type":"Polygon","coordinates":` + triangle + `}}]}`, "3 1", "1 3"},

	{`POLYGON((170 0, -170.1 0, -170.1 10, 170 10, 170 0))`, "175 5, 180 5, -180 5, -170.1 5", "0 5, -170 5, 180 11"},
	{`POLYGON((170 0, 189.9 0, 189.9 10, 170 10, 170 0))`, "175 5, 180 5, -180 5, -170.1 5", "0 5, -170 5"},
	{`POLYGON((-190 0, -170 0, -170 10, -190 10, -190 0), (179 4, -179 4, -179 6, 179 6, 179 4))`, "175 5, -175 5", "180 5, 0 5"},
	{`POLYGON((170 0, 180 0, -180 0, -170 0, -170 9, -180 9, 180 9, 170 9, 170 0))`, "175 5, -175 5", "0 5, 0 0"},
	{`POLYGON((170 0, 180 0, 180 9, 170 9, 170 0))`, "180 5, -180 5", "-179.9 5"},
	{`POLYGON((-180 0, -170 0, -170 9, -180 9, -180 0))`, "180 5, -180 5", "179.9 5"},
	{`POLYGON((-100 0, 0 0, 100 0, 100 9, 0 9, -100 9, -100 0))`, "0 5, 99 5", "180 5"},
	{`POLYGON(` + world + `)`, "0 0, 180 0, -180 0, 7 90, 7 -90", "181 0"},
	{`POLYGON(` + world + `, (170 0, -170 0, -170 9, 170 9, 170 0))`, "0 5, 180 10", "180 5, -180 5"},
	{`POLYGON(` + world + `, (0 80, 120 80, -120 80, 0 80))`, "0 80, 0 -90", "0 85, 180 85, 0 90"},
	{`POLYGON((0 -10, 360 -10, 360 10, 0 10, 0 -10))`, "0 0, -90 0, 180 10", "0 11"},
	{`POLYGON((-180 0, 180 0, 0 50, -180 0))`, "0 25, 180 0", "0 60, 170 25"},
	{`POLYGON((-180 66, 180 66, 180 90, -180 90, -180 66))`, "0 70, 180 66, 33 90", "0 65, 0 -90"},
	{`POLYGON((0 70, 120 75, -120 70, 0 70))`, "0 80, 180 80, 120 75, 5 90", "120 74, 0 0, 0 -90"},
	{`POLYGON((-180 -70, -60 -70, 60 -65, 180 -70, -180 -70))`, "0 -80, 180 -80, 5 -90", "0 0, 0 90"},
	{`POLYGON((-180 -70, -60 -70, 60 -65, 180 -70))`, "0 -80, 180 -80, 5 -90", "0 0, 0 90"},
	{`POLYGON((0 60, 120 60, -120 60, 0 60), (9 80, -90 80, 140 80, 9 80))`, "0 70, 9 80", "9 85, 0 90, 0 50"},
	{`POLYGON((0 80, 10 80, 5 90, 0 80))`, "5 85, -100 90", "-100 89.9"},
}

func TestContains(t *testing.T) {
	for _, c := range regions {
		region := regionOf(t, c.text)
		for points, want := range map[string]bool{c.in: true, c.out: false} {
			for text := range strings.SplitSeq(points, ",") {
				var p Point
				if _, err := fmt.Sscan(text, &p.Lon, &p.Lat); err != nil {
					t.Fatal(err)
				}
				if got := region.Contains(p); got != want || got && !covered(region.Boxes(), p) {
					t.Errorf("%s contains %+v: %v, with the boxes %v", c.text, p, got, region.Boxes())
				}
			}
		}
	}
}

func TestBoxesAreTight(t *testing.T) {
	for text, want := range map[string][]Box{
		`POLYGON((0 0, 4 0, 4 3, 0 0))`:                                     {{0, 3, 0, 4}},
		`POLYGON((170 0, -170 0, -170 9, 170 0))`:                           {{0, 9, -180, -170}, {0, 9, 170, 180}},
		`POLYGON((0 70, 120 75, -120 70, 0 70))`:                            {{70, 90, -180, 180}},
		`MULTIPOLYGON(((0 0, 1 0, 1 1, 0 0)), ((50 9, 51 9, 51 10, 50 9)))`: {{0, 1, 0, 1}, {9, 10, 50, 51}},
	} {
		if got := regionOf(t, text).Boxes(); !sameBoxes(got, want) {
			t.Errorf("%s: %v, want %v", text, got, want)
		}
	}
}

// A caret marks where each error points.
var brokenRegions = map[string]string{
	`^`:                                     "expected POLYGON",
	` ^POINT(1 2)`:                          "expected POLYGON",
	`POLYGON ^EMPTY`:                        "expected (",
	`^SRID=3857;POLYGON((0 0,1 0,1 1,0 0))`: "4326",
	`POLYGON(^0 0, 1 0, 1 1, 0 0)`:          "expected ( and then the points",
	`POLYGON((0^,0, 1,0))`:                  "a longitude, a space and a latitude",
	`POLYGON((0 0, 1 ^NaN, 1 1, 0 0))`:      "expected a number",
	`POLYGON((0 0, 1 0, 1 1, 0 0)^`:         "or ) to end the rings",
	`POLYGON((0 0, 1 0, 1 1, 0 0)) ^x`:      "expected nothing",
	`POLYGON((0 0, 1 0, 1 1, ^0 1))`:        "not closed",
	`POLYGON(^(0 0, 1 0, 0 0))`:             "at least 4",
	`POLYGON(^(0 0, 1 1, 2 2, 0 0))`:        "no area",
	`POLYGON(^(1 1, 1 1, 1 1, 1 1))`:        "no area",
	`POLYGON((^47 -122, 48 -122))`:          "longitude, then latitude",
	`POLYGON((^1e999 0, 1 0))`:              "in degrees",
	`POLYGON((0 0, 2 2, ^2 0, 0 2, 0 0))`:   "crosses itself",

	`POLYGON((0 0, 4 0, 4 4, ^6 4, 2 4, 0 0))`:                        "runs along",
	`POLYGON(^(0 0, 120 1, 240 2, 0 3, 120 4, 240 5, 0 0))`:           "more than once",
	`POLYGON((0 0, 4 0, 4 4, 0 0), (5 5, 6 5, ^6 6, 5 5))`:            "multipolygon",
	`POLYGON((0 0, 9 0, 9 9, 0 9, 0 0), (^4 4, 5 12, 6 4, 4 4))`:      "crosses another ring",
	`{"type":"Polygon",^}`:                                            "not valid JSON",
	`{"type":"Polygon"} ^x`:                                           "expected nothing",
	`^{"type":"Polygon"}`:                                             `"coordinates"`,
	`{"type":^"Point","coordinates":[1,2]}`:                           `"MultiPolygon"`,
	`{"type":"Feature","geometry":^null}`:                             `"geometry"`,
	`{"type":"FeatureCollection","features":^[]}`:                     "one or more features",
	`{"type":"Polygon","coordinates":[[^0,0],[1,0]]}`:                 "3 arrays deep",
	`{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1], ^[0,1] ]]}`: "not closed",
}

func TestBrokenRegions(t *testing.T) {
	for marked, says := range brokenRegions {
		before, after, _ := strings.Cut(marked, "^")
		_, err := ParseRegion(before + after)
		if got, ok := errors.AsType[*SyntaxError](err); !ok || got.Offset != len(before) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %#v, want %q at %d", marked, err, says, len(before))
		}
	}
}

func FuzzParseRegion(f *testing.F) {
	for _, c := range regions {
		f.Add(c.text, 180.0, 5.0)
	}
	for marked := range brokenRegions {
		f.Add(strings.ReplaceAll(marked, "^", ""), 1.0, 1.0)
	}
	f.Fuzz(func(t *testing.T, text string, lon, lat float64) {
		region, err := ParseRegion(text)
		if err != nil {
			if got, ok := errors.AsType[*SyntaxError](err); !ok || got.Offset < 0 || got.Offset > len(text) {
				t.Fatalf("%#v", err)
			}
			return
		}
		if p := (Point{lat, lon}); !wellFormed(region.Boxes(), maxBoxes) || region.Contains(p) && !covered(region.Boxes(), p) {
			t.Fatalf("%v misses %v", region.Boxes(), p)
		}
	})
}

// coast is a ring with bays of many sizes.
func coast(corners int) string {
	points := make([]string, corners+1)
	for i := range points {
		angle, radius := 2*math.Pi*float64(i%corners)/float64(corners), 10.0
		for waves := 3.0; waves < float64(corners)/4; waves *= 3 {
			radius += 4 * math.Sin(waves*angle) / math.Pow(waves, 0.7)
		}
		points[i] = fmt.Sprintf("%.6f %.6f", radius*math.Cos(angle), radius*math.Sin(angle))
	}
	return "POLYGON((" + strings.Join(points, ",") + "))"
}

func TestContainsDoesNotAllocate(t *testing.T) {
	region := regionOf(t, coast(100))
	if allocations := testing.AllocsPerRun(5, func() { region.Contains(Point{7, 7}) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkRegion(b *testing.B) {
	for _, corners := range []int{6, 50_000} {
		text := coast(corners)
		b.Run(fmt.Sprint("parse/", corners), func(b *testing.B) {
			for b.Loop() {
				regionOf(b, text)
			}
		})
		b.Run(fmt.Sprint("contains/", corners), func(b *testing.B) {
			region := regionOf(b, text)
			for i := 0; b.Loop(); i++ {
				region.Contains(Point{float64(i%241)/10 - 12, float64(i%239)/10 - 12})
			}
		})
	}
}
