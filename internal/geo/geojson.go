package geo

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// PointOfJSON reads a GeoJSON Point or a Feature that holds one, an array that
// starts with a longitude and a latitude, or an object with lat and either lon
// or lng. A coordinate may be text that is a decimal number. raw must be valid
// JSON. The result is false unless the point is Valid.
func PointOfJSON(raw []byte) (Point, bool) {
	v := rawValue(bytes.TrimSpace(raw))
	if v.startsWith('[') {
		return pointOfArray(v)
	}
	m := v.members()
	geometry := m
	if m.is("Feature") {
		geometry = m.geometry.members()
	}
	if geometry.is("Point") && geometry.coordinates.startsWith('[') {
		return pointOfArray(geometry.coordinates)
	}
	if len(m.lon) == 0 || string(m.lon) == "null" {
		m.lon = m.lng
	}
	return pointOf(m.lon, m.lat)
}

func pointOfArray(array rawValue) (Point, bool) {
	items := array.items('[')
	lon := items.next()
	return pointOf(lon, items.next())
}

func pointOf(rawLon, rawLat rawValue) (Point, bool) {
	lon, hasLon := rawLon.number()
	lat, hasLat := rawLat.number()
	if p := (Point{Lat: lat, Lon: lon}); hasLon && hasLat && p.Valid() {
		return p, true
	}
	return Point{}, false
}

type geoJSONParser struct {
	text     []byte
	polygons []writtenPolygon
}

func parseGeoJSON(text string) ([]writtenPolygon, error) {
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	p := geoJSONParser{text: []byte(text)}
	whole := rawItems(p.text)
	object := whole.next()
	var err error
	if m := object.members(); m.is("FeatureCollection") {
		err = p.each(m.features, object, `"features": an array of one or more features`, p.feature)
	} else {
		err = p.feature(object)
	}
	return p.polygons, err
}

func checkJSON(text string) error {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	if _, err := decoder.ReadValue(); err != nil {
		offset := len(text)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset, err = int(syntax.ByteOffset), syntax.Err
		}
		return errorAt(offset, "this GeoJSON is not valid JSON: %v", err)
	}
	if rest := strings.TrimLeft(text[decoder.InputOffset():], spaces); rest != "" {
		return errorAt(len(text)-len(rest), "expected nothing after the GeoJSON object; several areas make a FeatureCollection")
	}
	return nil
}

// offset finds a value, or the one that holds it if it is missing. All values
// are slices of the text, and so their capacity ends where its does.
func (p *geoJSONParser) offset(v, holder rawValue) int {
	if len(v) == 0 {
		v = holder
	}
	return cap(p.text) - cap(v)
}

// each visits the items of an array that must not be empty.
func (p *geoJSONParser) each(array, holder rawValue, expected string, visit func(rawValue) error) error {
	items := array.items('[')
	item := items.next()
	if len(item) == 0 {
		return errorAt(p.offset(array, holder), "expected %s", expected)
	}
	for ; len(item) > 0; item = items.next() {
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

// feature reads a Feature or a bare geometry.
func (p *geoJSONParser) feature(object rawValue) error {
	m := object.members()
	if m.is("Feature") && len(m.geometry) > 0 {
		object = m.geometry
		m = object.members()
	}
	switch {
	case m.is("Polygon"):
		return p.polygon(m.coordinates, object)
	case m.is("MultiPolygon"):
		return p.each(m.coordinates, object, `"coordinates": an array of one or more polygons`, func(polygon rawValue) error {
			return p.polygon(polygon, object)
		})
	}
	return errorAt(p.offset(m.kind, object), `expected the "type" "Polygon" or "MultiPolygon", or a "Feature" with such a "geometry"`)
}

func (p *geoJSONParser) polygon(rings, holder rawValue) error {
	var polygon writtenPolygon
	err := p.each(rings, holder, `the "coordinates" of a polygon, as in [[[0, 0], [4, 0], [4, 3], [0, 0]]]`, func(points rawValue) error {
		ring := writtenRing{offset: p.offset(points, rings)}
		err := p.each(points, rings, "a ring, as in [[0, 0], [4, 0], [4, 3], [0, 0]]", func(point rawValue) error {
			position, err := p.position(point, points)
			ring.positions = append(ring.positions, position)
			return err
		})
		polygon = append(polygon, ring)
		return err
	})
	p.polygons = append(p.polygons, polygon)
	return err
}

func (p *geoJSONParser) position(point, holder rawValue) (position, error) {
	items := point.items('[')
	lon, hasLon := items.next().number()
	lat, hasLat := items.next().number()
	if !hasLon || !hasLat {
		return position{}, errorAt(p.offset(point, holder), "expected [longitude, latitude]; points lie 3 arrays deep in a Polygon, and 4 in a MultiPolygon")
	}
	return newPosition(lon, lat, p.offset(point, holder))
}
