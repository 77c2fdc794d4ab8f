package interest

import (
	"math"
	"strings"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/wire"
)

const (
	// maxKeys and maxColumns bound a shape, and maxSourceBytes each of its sources.
	maxKeys        = 6
	maxColumns     = 12
	maxSourceBytes = 256
	// maxPrefix is the most of a prefix that makes a key.
	maxPrefix = 32
)

// A form is what is taken of a field.
type form uint8

// Forms before highest give keys, and the others a number. What must be low is negated, so that all bounds are lower ones.
const (
	wholeValue form = iota
	eachWord
	prefix
	highest
	lowest
	north
	south
	east
	west
)

// A source says how an event gives keys or a number: a form, a reading, the length of a prefix, and then a path.
type source string

func sourceOf(f form, reading value.Reading, length int, path event.Path) source {
	e := wire.Encoder{Data: append(make([]byte, 0, 48), byte(f), byte(reading), byte(length))}
	for _, step := range path {
		if e.Bool(step.IsIndex); step.IsIndex {
			e.Uint(uint64(step.Index))
		} else {
			e.Text(step.Key)
		}
	}
	return source(e.Data)
}

func (s source) form() form             { return form(s[0]) }
func (s source) reading() value.Reading { return value.Reading(s[1]) }
func (s source) length() int            { return int(s[2]) }

// path also reports whether the source is sound.
func (s source) path() (path event.Path, isSound bool) {
	const head = 3
	if len(s) <= head || len(s) > maxSourceBytes || s.form() > west || s.reading() >= value.AsEither {
		return nil, false
	}
	d := wire.Decoder{Data: []byte(s[head:])}
	for len(d.Data) > 0 {
		if !d.Bool() {
			path = append(path, event.Step{Key: d.Text()})
		} else if index := d.Uint(); d.Check(index < math.MaxInt32 && path != nil) {
			path = append(path, event.Step{Index: int32(index), IsIndex: true})
		}
	}
	return path, d.Err == nil && len(path) <= lang.MaxDepth+1
}

// A shape is what the rows of a table have in common.
type shape struct {
	// topic is a pattern with keyWord in place of each word that is part of the key.
	topic         string
	keys, columns []source
}

const keyWord = "k"

func (s *shape) isKeyed() bool { return len(s.keys) > 0 || strings.Contains(s.topic, keyWord) }

func (s *shape) encode(e *wire.Encoder) {
	e.Text(s.topic)
	for _, sources := range [...][]source{s.keys, s.columns} {
		e.Count(len(sources))
		for _, one := range sources {
			e.Text(string(one))
		}
	}
}

func decodeShape(d *wire.Decoder) shape {
	sources := func(most int, areKeys bool) (list []source) {
		for _, text := range catalog.DecodeTexts(d) {
			if _, isSound := source(text).path(); d.Check(isSound && len(list) < most && source(text).form() < highest == areKeys) {
				list = append(list, source(text))
			}
		}
		return list
	}
	s := shape{d.Text(), sources(maxKeys, true), sources(maxColumns, false)}
	d.Check(topic.CheckPattern(s.topic) == nil)
	return s
}

// blanked returns the topic of the shape for a pattern.
func blanked(pattern string) string {
	words := strings.Split(pattern, ".")
	for i, word := range words {
		if word != topic.AnyWord && word != topic.OneOrMore && word != topic.ZeroOrMore {
			words[i] = keyWord
		}
	}
	return strings.Join(words, ".")
}

// hashTopic hashes those words of a topic or pattern that the shape takes, and reports whether the length fits.
func (s *shape) hashTopic(name string) (hash uint64, fits bool) {
	for pattern := s.topic; pattern != ""; {
		var wanted, word string
		wanted, pattern, _ = strings.Cut(pattern, ".")
		if wanted == topic.ZeroOrMore || wanted == topic.OneOrMore || name == "" {
			return hash, wanted == topic.ZeroOrMore || name != ""
		}
		if word, name, _ = strings.Cut(name, "."); wanted == keyWord {
			hash = mix(hash, hashText(word))
		}
	}
	return hash, name == ""
}

// Hashes cross the network, so they are the same in every process. A collision only lets an event through.
func mix(hash, more uint64) uint64 {
	hash = (hash ^ more) * 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>32) * 0xd6e8feb86659fd93
	return hash ^ hash>>29
}

func hashText[Text string | []byte](text Text) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * 0x100000001b3
	}
	return hash
}

func hashNumber(n value.Number) uint64 {
	if n.Float == 0 {
		n.Float = 0 // Not -0.
	}
	return mix(mix(1, math.Float64bits(n.Float)), uint64(n.Rest))
}

// roundedUp is applied to bounds and to an event's numbers alike. It keeps their order, so
// what passes a bound still does, and a whole number stays below the float after it.
func roundedUp(x float64) float32 {
	if x > math.MaxFloat32 {
		return float32(math.Inf(1))
	}
	x = max(x, -math.MaxFloat32)
	near := float32(x)
	if float64(near) < x {
		return math.Nextafter32(near, float32(math.Inf(1)))
	}
	return near
}
