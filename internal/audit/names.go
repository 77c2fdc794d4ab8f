package audit

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/spelling"
)

// Names only serve as suggestions, so a sample will do: the first events, and
// then one in so many.
const (
	firstEvents = 1000
	sampleEvery = 251
	mostNames   = 10_000
	longestName = 200
)

// A nameSample collects the paths that events have.
type nameSample struct {
	offered int
	// plain lists each path as its keys joined by dots, and paths has it as a Path.
	plain   []string
	paths   map[string]event.Path
	decoder jsontext.Decoder
}

func (s *nameSample) offer(data []byte) {
	if s.offered++; s.offered > firstEvents && s.offered%sampleEvery != 0 || len(s.plain) >= mostNames {
		return
	}
	if s.paths == nil {
		s.paths = make(map[string]event.Path)
	}
	s.decoder.Reset(bytes.NewReader(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_ = s.walk(nil, "") // The event is known to be valid.
}

// walk collects the names inside the next value.
func (s *nameSample) walk(path event.Path, prefix string) error {
	opening, err := s.decoder.ReadToken()
	if err != nil || opening.Kind() != '{' && opening.Kind() != '[' {
		return err
	}
	isObject := opening.Kind() == '{'
	for err == nil && s.decoder.PeekKind() != '}' && s.decoder.PeekKind() != ']' {
		if isObject {
			err = s.walkMember(path, prefix)
		} else {
			err = s.walk(path, prefix)
		}
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func (s *nameSample) walkMember(path event.Path, prefix string) error {
	key, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	path = append(path, event.Step{Key: key.String()})
	name := prefix + key.String()
	if len(name) > longestName || len(s.plain) >= mostNames {
		return s.decoder.SkipValue()
	}
	if s.paths[name] == nil {
		s.paths[name], s.plain = slices.Clone(path), append(s.plain, name)
	}
	return s.walk(path, name+".")
}

// NearestName returns the name in one valid event that a path probably means.
func NearestName(path event.Path, data []byte) (string, bool) {
	var sample nameSample
	sample.offer(data)
	return sample.nearest(keysOf(path))
}

// nearest returns the path that some keys probably mean, as a query spells it:
// the same one deeper in the event, one spelled alike, or one that ends alike.
func (s *nameSample) nearest(keys []string) (string, bool) {
	wanted := strings.Join(keys, ".")
	if s.paths[wanted] == nil {
		if at := slices.IndexFunc(s.plain, func(name string) bool { return strings.HasSuffix(name, "."+wanted) }); at >= 0 {
			return s.paths[s.plain[at]].String(), true
		}
	}
	if name, ok := spelling.Nearest(wanted, s.plain); ok {
		return s.paths[name].String(), true
	}
	lastKeys := make([]string, len(s.plain))
	for i, name := range s.plain {
		path := s.paths[name]
		lastKeys[i] = path[len(path)-1].Key
	}
	key, ok := spelling.Nearest(keys[len(keys)-1], lastKeys)
	if !ok {
		return "", false
	}
	return s.paths[s.plain[slices.Index(lastKeys, key)]].String(), true
}
