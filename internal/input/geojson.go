package input

import "github.com/hark/hark/internal/event"

// openCollection moves to the first feature if the object ahead is a GeoJSON
// FeatureCollection. Where "type" comes after "features", which may be of any
// size, the first element decides.
func (r *jsonReader) openCollection() bool {
	kind, features := "", 0
	opens := func() bool { return features > 0 && kind == `"FeatureCollection"` }
	for member := (members{in: r.in}); !opens() && member.next(); {
		switch {
		case member.key == `"type"`:
			kind = member.text()
		case member.key == `"features"` && r.in.data[member.value] == '[':
			if features = member.value + 1; kind == "" && startsWithFeature(r.in, features) {
				kind = `"FeatureCollection"`
			}
		}
	}
	if !opens() {
		return false
	}
	r.advance(features)
	r.place = inFeatures
	return true
}

func startsWithFeature(in *buffer, at int) bool {
	at, c := in.pastSpace(at)
	for member := (members{in: in, value: at}); c == '{' && member.next(); {
		if member.key == `"type"` {
			return member.text() == `"Feature"`
		}
	}
	return false
}

// members walks the keys of an object without consuming them. It starts with
// value at the object's {, and gives up where the object is broken.
type members struct {
	in *buffer
	// key is as spelled, with its quotes.
	key string
	// value is the offset of the key's value.
	value int
}

func (m *members) next() bool {
	at := m.value
	if m.key != "" {
		var c byte
		if at, c = m.in.pastSpace(m.endOfValue()); c != ',' || at > 2*event.MaxBytes {
			return false
		}
	}
	var c byte
	if m.value, c = m.in.pastSpace(at + 1); c != '"' {
		return false
	}
	m.key = m.text()
	if at, c = m.in.pastSpace(m.value + len(m.key)); c != ':' {
		return false
	}
	m.value, c = m.in.pastSpace(at + 1)
	return c != 0
}

// text returns the value as it is spelled.
func (m *members) text() string {
	end := m.endOfValue()
	return string(m.in.data[m.value:end])
}

// endOfValue returns the value's start if it is broken.
func (m *members) endOfValue() int {
	if c := m.in.data[m.value]; c == '"' || c == '{' || c == '[' {
		if end, closed := measure(m.in, m.value); closed {
			return end
		}
		return m.value
	}
	end := m.value
	for ; end < m.value+event.MaxBytes && m.in.has(end+1); end++ {
		if c := m.in.data[end]; c == ',' || c == '}' || isSpace(c) {
			break
		}
	}
	return end
}
