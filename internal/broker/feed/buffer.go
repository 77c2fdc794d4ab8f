package feed

import (
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
)

// These bound what a start reads again after a crash, and how far back a reader may have to walk.
const (
	bufferRecords = 8 << 10
	bufferBytes   = 128 << 20
)

// A buffer has the entries of a stretch of one partition's output. Gathering them lets the
// database take one key for all of a feed's, which costs it far less than a key for each.
type buffer struct {
	// The stretch is that of the steps later than from, up to the record at position.
	from, position uint64
	blind          uint64
	records, bytes int

	// newest has, for each feed, 1 + the index of its last link.
	newest map[catalog.Feed]uint32
	links  []link
	erased map[catalog.Feed]bool
}

// A link is an entry, and 1 + the index of its feed's previous one.
type link struct {
	step, position  uint64
	ordinal, offset uint32
	previous        uint32
}

func (l *link) last() output.Place { return output.Place{Step: l.step, Ordinal: uint64(l.ordinal)} }

func (b *buffer) add(entries []entry, erased []catalog.Feed) {
	for _, e := range entries {
		b.links = append(b.links, link{e.last.Step, e.position, uint32(e.last.Ordinal), uint32(e.offset), b.newest[e.feed]})
		b.newest[e.feed] = uint32(len(b.links))
	}
	for _, feed := range erased {
		delete(b.newest, feed)
		b.erased[feed] = true
	}
}

// appendAfter appends a feed's entries that end after a place, in order. The buffer may be nil.
func (b *buffer) appendAfter(entries []entry, feed catalog.Feed, after output.Place) []entry {
	if b == nil {
		return entries
	}
	had := len(entries)
	for at := b.newest[feed]; at > 0 && after.Before(b.links[at-1].last()); at = b.links[at-1].previous {
		l := &b.links[at-1]
		entries = append(entries, entry{feed, l.last(), l.position, uint64(l.offset)})
	}
	slices.Reverse(entries[had:])
	return entries
}

func (b *buffer) hasErased(feed catalog.Feed) bool { return b != nil && b.erased[feed] }

// buffered returns the entries after a place that are in memory, and whether the database can have no others.
func (p *partition) buffered(feed catalog.Feed, after output.Place) (entries []entry, all bool) {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	if p.filling.hasErased(feed) || p.writing.hasErased(feed) {
		return nil, true
	}
	oldest := p.writing
	if oldest == nil {
		oldest = p.filling
	}
	return p.filling.appendAfter(p.writing.appendAfter(nil, feed, after), feed, after), oldest != nil && !after.Before(output.EndOf(oldest.from))
}
