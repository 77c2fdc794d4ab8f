package catalog

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/wire"
)

// Exports are the patterns of the topics that may leave the site, as they were set in the course of the log.
type Exports []exportSetting

type exportSetting struct {
	step     uint64
	patterns []string
}

// Exports returns all that were ever set.
func (s *State) Exports() Exports {
	return slices.Collect(scan(s, exportKeys, "", func(d *wire.Decoder, key string) exportSetting {
		return exportSetting{binary.BigEndian.Uint64(intern.Bytes(key)), decodeExports(d)}
	}))
}

// SetExports changes the patterns for the events after it.
func (d *Draft) SetExports(patterns []string) {
	d.put(Change{Kind: SetExports, Exports: patterns}, true, slices.Equal(patterns, d.Exports().current()))
}

func (e Exports) current() []string {
	if len(e) == 0 {
		return nil
	}
	return e[len(e)-1].patterns
}

// Cover reports whether a topic is exported now.
func (e Exports) Cover(name string) bool {
	return slices.ContainsFunc(e.current(), func(pattern string) bool { return topic.Fits(pattern, name) })
}

// Allow reports whether the event at a step may leave: its topic was exported then, and still is.
func (e Exports) Allow(step uint64, name string) bool {
	then := e[:sort.Search(len(e), func(i int) bool { return e[i].step > step })]
	return e.Cover(name) && (len(then) == len(e) || then.Cover(name))
}

func encodeExports(e *wire.Encoder, patterns []string) {
	e.Count(len(patterns))
	for _, pattern := range patterns {
		e.Text(pattern)
	}
}

func decodeExports(d *wire.Decoder) (patterns []string) {
	for range d.Count() {
		patterns = append(patterns, d.Text())
	}
	return patterns
}
