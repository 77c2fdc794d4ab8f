package geo

import (
	"strings"

	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

const spaces = " \t\r\n"

// A wktParser reads well-known text.
type wktParser struct {
	text string
	at   int
}

func parseWKT(text string) (polygons []writtenPolygon, err error) {
	p := wktParser{text: text}
	if start := p.skipSpaces(); p.takeWord("SRID") && (!p.take('=') || !p.takeWord("4326") || !p.take(';')) {
		return nil, errorAt(start, "the only reference system is SRID=4326; which is longitude and latitude in degrees")
	}
	readPolygon := func() error {
		polygon, err := p.polygon()
		polygons = append(polygons, polygon)
		return err
	}
	switch {
	case p.takeType("POLYGON"):
		err = readPolygon()
	case p.takeType("MULTIPOLYGON"):
		err = p.list("the polygons", readPolygon)
	default:
		err = errorAt(p.at, "expected POLYGON, MULTIPOLYGON or a GeoJSON object, as in POLYGON((0 0, 4 0, 4 3, 0 0))")
	}
	if err == nil && p.skipSpaces() < len(text) {
		err = errorAt(p.at, "expected nothing after the last bracket; several areas make a MULTIPOLYGON")
	}
	return polygons, err
}

func (p *wktParser) skipSpaces() (offset int) {
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], spaces))
	return p.at
}

func (p *wktParser) take(c byte) bool {
	found := p.skipSpaces() < len(p.text) && p.text[p.at] == c
	p.at += oneIf(found)
	return found
}

// word returns the name or number that comes next, without taking it.
func (p *wktParser) word() string {
	rest := p.text[p.skipSpaces():]
	if end := strings.IndexAny(rest, spaces+"(),;="); end >= 0 {
		return rest[:end]
	}
	return rest
}

func (p *wktParser) takeWord(word string) bool {
	found := spelling.Is(p.word(), word)
	p.at += oneIf(found) * len(p.word())
	return found
}

// takeType takes a geometry's name, and any letters for its further coordinates.
func (p *wktParser) takeType(name string) bool {
	for _, letters := range []string{"Z", "M", "ZM"} {
		start := p.at
		if p.takeWord(name+letters) || p.takeWord(name) && p.takeWord(letters) {
			return true
		}
		p.at = start
	}
	return p.takeWord(name)
}

// list reads one or more items in brackets.
func (p *wktParser) list(what string, item func() error) error {
	if !p.take('(') {
		return errorAt(p.at, "expected ( and then %s", what)
	}
	for {
		if err := item(); err != nil || p.take(')') {
			return err
		}
		if !p.take(',') {
			return errorAt(p.at, "expected a comma, or ) to end %s", what)
		}
	}
}

func (p *wktParser) polygon() (polygon writtenPolygon, err error) {
	err = p.list("the rings of a polygon", func() error {
		ring := writtenRing{offset: p.skipSpaces()}
		err := p.list("the points of a ring", func() error {
			position, err := p.position()
			ring.positions = append(ring.positions, position)
			return err
		})
		polygon = append(polygon, ring)
		return err
	})
	return polygon, err
}

// position reads a longitude and a latitude, and skips a height and a measure.
func (p *wktParser) position() (position, error) {
	start := p.skipSpaces()
	var coordinates [4]float64
	for i := range coordinates {
		word := p.word()
		number, ok := value.ParseNumber([]byte(word))
		if !ok && i < 2 {
			return position{}, errorAt(p.at, "expected a number: a point is a longitude, a space and a latitude, as in -79.38 43.65")
		}
		if !ok {
			break
		}
		coordinates[i], p.at = number.Float, p.at+len(word)
	}
	return newPosition(coordinates[0], coordinates[1], start)
}
