// Package geo holds places on the earth: points, distances, regions, and the
// boxes that cover them.
//
// # How a region is read
//
// Positions are longitude, then latitude. Edges are straight in those two, and
// rings may run in either direction. Coordinates count to 12 decimals, and on
// that grid all tests are exact: (0.1, 0.3) lies on the edge from (0, 0) to (1, 3).
//
// An edge goes the shorter way round the earth, so both 170 to -170 and 170 to
// 190 cross the date line; longitudes may go from -360 to 360. An edge that is
// to span more than 180 degrees needs a point on the way. The exception is an
// edge of exactly 360 degrees, such as -180 to 180: it goes all the way round,
// so a rectangle can be the world, a band or a polar cap. Only where a ring
// just passes over the date line, and names the same place as both 180 and
// -180, is that no edge at all.
//
// A ring that goes once round the earth encloses the pole on its smaller side,
// or the north pole if the sides are equal. A pole is one place, whatever its
// longitude.
//
// Rings may touch at points, but may neither cross nor run along each other,
// and holes lie inside their polygon. Different polygons may overlap.
package geo

import "math"

// EarthRadius is the mean, in metres.
const EarthRadius = 6_371_008.8

const radians = math.Pi / 180

// A Point is a place, in degrees.
type Point struct{ Lat, Lon float64 }

// Valid reports whether the latitude is within ±90 and the longitude within ±180.
func (p Point) Valid() bool { return math.Abs(p.Lat) <= 90 && math.Abs(p.Lon) <= 180 }

// Distance returns the metres between two valid points, by the haversine formula.
func Distance(p, q Point) float64 {
	from, to := SpotAt(p), SpotAt(q)
	return from.Distance(&to)
}

// A Spot is a point that is ready for many distances.
type Spot struct {
	Point
	// Parallel is the radius of its parallel, where the equator's is 1.
	Parallel float64
}

// SpotAt returns the spot of a point.
func SpotAt(p Point) Spot { return Spot{p, parallelRadius(p.Lat)} }

// Distance gives the very same result as the function of that name.
func (p *Spot) Distance(q *Spot) float64 {
	apart := math.Abs(p.Lon - q.Lon)
	if apart > 180 {
		apart = 360 - apart
	}
	north, east := sine((p.Lat-q.Lat)*(radians/2)), sine(apart*(radians/2))
	haversine := north*north + east*east*(p.Parallel*q.Parallel)
	return 2 * EarthRadius * arcSine(math.Sqrt(min(haversine, 1)))
}

// Below this, which is 250 km on the ground, five terms of a series are exact
// to the last digit, and several times as quick as the general functions.
const smallAngle = 0.02

func sine(x float64) float64 {
	if math.Abs(x) > smallAngle {
		return math.Sin(x)
	}
	s := x * x
	return x + x*s*(-1.0/6+s*(1.0/120+s*(-1.0/5040+s*(1.0/362880))))
}

func arcSine(x float64) float64 {
	if x > smallAngle {
		return math.Asin(x)
	}
	s := x * x
	return x + x*s*(1.0/6+s*(3.0/40+s*(15.0/336+s*(105.0/3456))))
}

// parallelRadius is the cosine of a latitude, and exactly 0 at the poles.
func parallelRadius(lat float64) float64 { return math.Sin((90 - math.Abs(lat)) * radians) }
