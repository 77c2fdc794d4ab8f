package index

import (
	"hash/maphash"
	"slices"
)

const (
	hotSets = 1024
	hotWays = 4
	// maxHotMatches bounds the matches that one matcher's cache holds, and so its memory.
	maxHotMatches = 1 << 20
)

// hotTopics remembers, for topics that come often, the subscriptions that the
// topic alone decides. Each matcher has its own, so it needs no lock.
type hotTopics struct {
	sets *[hotSets]hotSet
	// The entries are those of version. Any change empties the cache, cheaply: it
	// only counts from a new epoch.
	version uint64
	epoch   uint32
	// names and matches hold the entries of this epoch.
	names   []byte
	matches []Match
	// hash is that of the topic last looked for.
	hash uint64
}

type hotSet struct {
	tags [hotWays]uint32
	// candidate is the tag of the last topic that found the set full. One gets in by
	// coming twice in a row, so a stream of ever new topics costs little.
	candidate uint32
	next      uint8
	entries   [hotWays]hotTopic
}

type hotTopic struct {
	epoch   uint32
	name    []byte
	matches []Match
}

var hotSeed = maphash.MakeSeed()

func (h *hotTopics) find(name string, version uint64) *hotTopic {
	if h.sets == nil {
		h.sets = new([hotSets]hotSet)
	}
	if h.version != version {
		h.version = version
		h.empty()
	}
	h.hash = maphash.String(hotSeed, name)
	set := &h.sets[h.hash%hotSets]
	for way, tag := range set.tags {
		if entry := &set.entries[way]; tag == uint32(h.hash>>32) && entry.epoch == h.epoch && string(entry.name) == name {
			return entry
		}
	}
	return nil
}

func (h *hotTopics) empty() {
	if h.epoch++; h.epoch == 0 {
		*h.sets, h.epoch = [hotSets]hotSet{}, 1
	}
	h.names, h.matches = h.names[:0], h.matches[:0]
}

// offer follows a find that found nothing.
func (h *hotTopics) offer(name string, matches []Match) {
	set, tag := &h.sets[h.hash%hotSets], uint32(h.hash>>32)
	way := slices.Index(set.tags[:], tag)
	if way < 0 && set.candidate != tag && set.entries[set.next].epoch == h.epoch || len(matches) > maxHotMatches/16 {
		set.candidate = tag
		return
	}
	if len(h.matches)+len(matches) > maxHotMatches || len(h.names) > maxHotMatches {
		h.empty()
	}
	if way < 0 {
		way, set.next = int(set.next), (set.next+1)%hotWays
	}
	h.names, h.matches = append(h.names, name...), append(h.matches, matches...)
	set.tags[way] = tag
	set.entries[way] = hotTopic{h.epoch, h.names[len(h.names)-len(name):], h.matches[len(h.matches)-len(matches):]}
}
