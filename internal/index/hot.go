package index

import (
	"hash/maphash"
	"slices"

	"github.com/hark/hark/internal/notice"
)

const (
	hotSets = 1024
	hotWays = 3
	// maxHotMatches bounds the matches that one matcher's cache holds, and so its memory.
	maxHotMatches = 1 << 20
)

// hotTopics remembers, for topics that come often, the subscriptions that the
// topic alone decides. Each matcher has its own, so it needs no lock.
type hotTopics struct {
	sets *[hotSets]hotSet
	// The entries are those of version. Any change empties the cache, cheaply: it
	// only starts a new epoch.
	version, epoch uint64
	// names and matches hold the entries of this epoch.
	names   []byte
	matches []string
	// hash is that of the topic last looked for.
	hash uint64
}

// A hotSet fills one cache line.
type hotSet struct {
	epoch uint64
	// candidate is the tag of the last topic that found the set full. One gets in by
	// coming twice in a row, so a stream of ever new topics costs little.
	candidate uint32
	// added counts up to hotWays, and from there goes round. filled has a bit for each entry of the epoch.
	added, filled uint8
	entries       [hotWays]hotEntry
}

type hotEntry struct {
	// tag is never 0.
	tag, name, firstMatch uint32
	nameLength, matches   uint16
}

var hotSeed = maphash.MakeSeed()

func (h *hotTopics) place() (set *hotSet, tag uint32) {
	return &h.sets[h.hash%hotSets], uint32(h.hash>>32) | 1
}

func (h *hotTopics) find(name string, version uint64) (ids []string, found bool) {
	if h.sets == nil {
		h.sets = new([hotSets]hotSet)
	}
	if h.version != version {
		h.version = version
		h.empty()
	}
	h.hash = maphash.String(hotSeed, name)
	set, tag := h.place()
	for way := range set.entries {
		if e := &set.entries[way]; e.tag == tag && set.epoch == h.epoch && set.filled>>way&1 != 0 && string(h.names[e.name:][:e.nameLength]) == name {
			return h.matches[e.firstMatch:][:e.matches], true
		}
	}
	return nil, false
}

func (h *hotTopics) empty() { h.epoch, h.names, h.matches = h.epoch+1, h.names[:0], h.matches[:0] }

// offer follows a find that found nothing.
func (h *hotTopics) offer(name string, matches []notice.Notification) {
	if len(h.matches) > maxHotMatches || len(h.names) > maxHotMatches {
		h.empty()
	}
	set, tag := h.place()
	// A topic keeps its place across epochs, so that changes do not let every topic in.
	way := slices.IndexFunc(set.entries[:], func(e hotEntry) bool { return e.tag == tag })
	if way < 0 && set.added >= hotWays && set.candidate != tag || len(matches) != int(uint16(len(matches))) {
		set.candidate = tag
		return
	}
	if set.epoch != h.epoch {
		set.epoch, set.filled = h.epoch, 0
	}
	if way < 0 {
		way = int(set.added % hotWays)
		set.added = hotWays*min(1, set.added/hotWays) + uint8(way) + 1
	}
	set.filled |= 1 << way
	set.entries[way] = hotEntry{tag, uint32(len(h.names)), uint32(len(h.matches)), uint16(len(name)), uint16(len(matches))}
	h.names = append(h.names, name...)
	for i := range matches {
		h.matches = append(h.matches, matches[i].Subscription)
	}
}

func appendKnown(matches []notice.Notification, ids []string) []notice.Notification {
	start := len(matches)
	matches = slices.Grow(matches, len(ids))[:start+len(ids)]
	for i, id := range ids {
		matches[start+i].Set(id, 1)
	}
	return matches
}
