package geo

import (
	"fmt"
	"slices"
	"strings"
)

// A Region is one or more polygons. It is safe for concurrent use.
type Region struct {
	tree                       tree
	boxes                      []Box
	hasNorthPole, hasSouthPole bool
}

// A SyntaxError says why a text is no region.
type SyntaxError struct {
	// Offset counts the bytes before the mistake.
	Offset  int
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

func errorAt(offset int, format string, arguments ...any) error {
	return &SyntaxError{Offset: offset, Message: fmt.Sprintf(format, arguments...)}
}

// A writtenPolygon is an outer ring and then its holes.
type writtenPolygon []writtenRing

// ParseRegion reads a POLYGON or MULTIPOLYGON in WKT, or a GeoJSON Polygon,
// MultiPolygon, Feature or FeatureCollection. The error is a *SyntaxError.
func ParseRegion(text string) (*Region, error) {
	parse := parseWKT
	if strings.HasPrefix(strings.TrimLeft(text, spaces), "{") {
		parse = parseGeoJSON
	}
	polygons, err := parse(text)
	if err != nil {
		return nil, err
	}
	region := new(Region)
	var all []ring
	for _, polygon := range polygons {
		rings, err := ringsOf(polygon)
		if err != nil {
			return nil, err
		}
		all = append(all, rings...)
		region.boxes = mergeBoxes(appendWrapped(region.boxes, rings[0].extent.box()))
		region.hasNorthPole = region.hasNorthPole || reaches(rings, pole)
		region.hasSouthPole = region.hasSouthPole || reaches(rings, -pole)
	}
	if region.hasNorthPole {
		region.coverPole(pole)
	}
	if region.hasSouthPole {
		region.coverPole(-pole)
	}
	region.tree = newTree(all)
	return region, nil
}

func ringsOf(polygon writtenPolygon) ([]ring, error) {
	rings := make([]ring, len(polygon))
	for i, written := range polygon {
		var err error
		if rings[i], err = newRing(written, i > 0); err != nil {
			return nil, err
		}
		if !rings[i].hasArea {
			// The two halves of a bow tie cancel out, but that is a crossing.
			if found := findFault(rings[i : i+1]); found == nil || found.kind == overlapping {
				return nil, errorAt(written.offset, "this ring has no area: it needs 3 corners that are not on one line")
			}
		}
	}
	if found := findFault(rings); found != nil {
		return nil, explain(found, len(rings) > 1)
	}
	return rings, nil
}

func explain(found *fault, hasHoles bool) error {
	offset := max(found.first.offset, found.second.offset)
	oneRing := found.first.ring == found.second.ring
	switch {
	case found.kind == overlapping:
		return errorAt(offset, "the edge from this point runs along another edge; edges may touch only at points")
	case !hasHoles || found.kind == crossing && oneRing:
		return errorAt(offset, "the ring crosses itself at the edge from this point; list the corners in their order round the outline")
	case found.kind == crossing:
		return errorAt(offset, "the edge from this point crosses another ring; a hole must lie inside the first ring and outside other holes")
	}
	return errorAt(offset, "a ring crosses itself here, or a hole is not inside the first ring and outside other holes; separate areas make a multipolygon")
}

// reaches reports whether a polygon holds the pole at y.
func reaches(rings []ring, y int64) bool {
	outer := rings[0].extent
	return (outer.low.y == y || outer.high.y == y) && !slices.ContainsFunc(rings[1:], func(hole ring) bool { return hole.surrounds(y) })
}

// coverPole adds a box for the pole at y, which a point may name by any longitude.
func (r *Region) coverPole(y int64) {
	r.boxes = mergeBoxes(appendWrapped(r.boxes, extent{vertex{-halfTurn, y}, vertex{halfTurn, y}}.box()))
}

// Contains reports whether p is valid, and inside the region or on an edge.
func (r *Region) Contains(p Point) bool {
	if !p.Valid() {
		return false
	}
	v := vertexOf(p)
	switch {
	case v.y == pole:
		return r.hasNorthPole
	case v.y == -pole:
		return r.hasSouthPole
	case v.x == halfTurn:
		v.x = -halfTurn
	}
	return r.tree.covers(v)
}

// Boxes returns 1 to 4 boxes that cover the region. They must not be changed.
func (r *Region) Boxes() []Box { return r.boxes }
