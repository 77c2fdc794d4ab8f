package shelf

import (
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

// A Book lists, in order, the events that any of its windows has matched, with their
// keys. Serials number them from 1, and those from first up to next are live.
type Book struct {
	// Owner is the caller's.
	Owner uint32

	// These are rings of one length, a power of two. The keys are apart, as all windows read them.
	keys  []float64
	pages []page

	first, next uint32
	// No page before unread has waiters.
	unread uint32
	// woken holds the waiters of the pages that have expired, until Settle.
	woken []uint32
	// spare holds lists of waiters for reuse.
	spare [][]uint32

	windows []uint32
	// The book is rewritten, without the events that no window needs, past so many events or bytes.
	bytes, mostEvents, mostBytes int
}

type page struct {
	event   *window.Kept
	expires uint64
	// waiters lists the windows that want a step when the event expires, and perhaps others.
	waiters []uint32
}

// NewBook returns a book without windows.
func NewBook() *Book { return &Book{first: 1, next: 1, unread: 1} }

// IsEmpty reports whether the book has no windows.
func (b *Book) IsEmpty() bool { return len(b.windows) == 0 }

func (b *Book) key(serial uint32) float64 { return b.keys[int(serial)&(len(b.keys)-1)] }

func (b *Book) page(serial uint32) *page { return &b.pages[int(serial)&(len(b.pages)-1)] }

func (b *Book) len() int { return int(b.next - b.first) }

// Add lists an arrival, after Pass, for Shelf.Offer.
func (b *Book) Add(entry *window.Entry) {
	if b.len() == len(b.pages) {
		b.resize(max(2*b.len(), 16))
	}
	b.keys[int(b.next)&(len(b.keys)-1)], *b.page(b.next) = entry.Key, page{event: entry.Event, expires: entry.Expires}
	b.next, b.bytes = b.next+1, b.bytes+len(entry.Event.Data)
}

func (b *Book) resize(capacity int) {
	keys, pages := make([]float64, capacity), make([]page, capacity)
	for serial := b.first; serial < b.next; serial++ {
		keys[int(serial)&(capacity-1)], pages[int(serial)&(capacity-1)] = b.key(serial), *b.page(serial)
	}
	b.keys, b.pages = keys, pages
}

// Pass lets the events expire that do so by now.
func (b *Book) Pass(now uint64) {
	const mostSpare = 64
	for ; b.first < b.next && b.page(b.first).expires <= now; b.first++ {
		p := b.page(b.first)
		b.woken, b.bytes = append(b.woken, p.waiters...), b.bytes-len(p.event.Data)
		if p.waiters != nil && len(b.spare) < mostSpare {
			b.spare = append(b.spare, p.waiters[:0])
		}
		*p = page{}
	}
	b.unread = max(b.unread, b.first)
}

// Due returns when the next Pass and Settle are needed.
func (b *Book) Due() uint64 {
	for ; b.unread < b.next; b.unread++ {
		if p := b.page(b.unread); len(p.waiters) > 0 {
			return p.expires
		}
	}
	return window.Never
}

func (b *Book) addWaiter(serial, number uint32) {
	p := b.page(serial)
	if last := len(b.spare) - 1; p.waiters == nil && last >= 0 {
		p.waiters, b.spare = b.spare[last], slices.Delete(b.spare, last, last+1)
	}
	p.waiters, b.unread = append(p.waiters, number), min(b.unread, serial)
}
