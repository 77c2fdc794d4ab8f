package topics

import (
	"context"
	"strconv"
	"strings"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/published/topicindex"
)

// contender makes a fresh index for each run.
type contender struct {
	name string
	open func() (index, error)
}

type index interface {
	// subscribe files each pattern under its position. What the index keeps of the text is its own
	// copy, and so counts toward its memory.
	subscribe(patterns []string) error
	lookUp(name string) error
	// found gives the positions of the patterns that the last lookUp found.
	found() ([]uint32, error)
}

func bareStructure(name string) contender {
	return contender{name, func() (index, error) {
		return &structureIndex{inner: topicindex.New(name)}, nil
	}}
}

func cachedStructure(name string) contender {
	return contender{name + "+cache", func() (index, error) {
		return &structureIndex{inner: topicindex.Cached(topicindex.New(name))}, nil
	}}
}

type structureIndex struct {
	inner topicindex.Index
	ids   []uint32
}

func (s *structureIndex) subscribe(patterns []string) error {
	for id, pattern := range patterns {
		s.inner.Add(strings.Clone(pattern), uint32(id))
	}
	return nil
}

func (s *structureIndex) lookUp(name string) error {
	s.ids = s.inner.Match(name, s.ids[:0])
	return nil
}

func (s *structureIndex) found() ([]uint32, error) { return s.ids, nil }

var defaultEngine = contender{"default", func() (index, error) { return &engineIndex{engine: hark.New()}, nil }}

var emptyEvent = []byte("{}")

type engineIndex struct {
	engine *hark.Engine
	notes  []hark.Notification
}

func (e *engineIndex) subscribe(patterns []string) error {
	for id, pattern := range patterns {
		if err := e.engine.Subscribe(strconv.Itoa(id), "FROM "+pattern); err != nil {
			return err
		}
	}
	e.engine.Compact()
	return nil
}

func (e *engineIndex) lookUp(name string) (err error) {
	e.notes, err = e.engine.Publish(context.Background(), hark.Event{Topic: name, Data: emptyEvent}, e.notes[:0])
	return err
}

func (e *engineIndex) found() ([]uint32, error) {
	ids := make([]uint32, len(e.notes))
	for i := range e.notes {
		id, err := strconv.ParseUint(e.notes[i].Subscription, 10, 32)
		if err != nil {
			return nil, err
		}
		ids[i] = uint32(id)
	}
	return ids, nil
}
