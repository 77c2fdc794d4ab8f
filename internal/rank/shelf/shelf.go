// Package shelf keeps the sliding windows of many subscriptions that have exact
// filters of their own, and one score and length of window: saved searches.
//
// With a million of them, the cost is in the cache lines that an event touches. So each
// event and its key are listed once, in a book, and a window holds only 4-byte serials:
// most fit in two lines. It behaves as a window.Sliding does, and becomes one if it grows large.
package shelf

import (
	"cmp"
	"math"
	"slices"

	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/window"
)

const (
	// MaxK is the greatest k that a window can have.
	MaxK = 16
	// MostHeld bounds the reserve of a window that has not outgrown the shelf.
	MostHeld = unit << largestClass
	// whole is the degree of an exact match.
	whole = 1e6
)

// A Shelf numbers its windows from 1. The zero value is ready.
type Shelf struct {
	// Steps leave these to Finish, where the cache misses of one need not wait for those of another.
	deliveries []delivery
	waits      []wait

	windows []Window
	// places says where each window is in its book's list.
	places, free []uint32
	arena        arena
}

type delivery struct {
	number, serial uint32
	rank           int32
}

type wait struct{ number, serial uint32 }

// A mark is a serial above a bit.
type mark uint32

const delivered mark = 1

func (m mark) serial() uint32 { return uint32(m >> 1) }

// A Window fills two cache lines.
type Window struct {
	// ID and Owner are the caller's.
	ID    string
	Owner uint32
	// block is the reserve's place in the arena, unless class is 0.
	block uint32

	// book is nil unless the shelf keeps the window.
	book *Book
	// bar is the key of the last member.
	bar float64
	// oldest is the least serial among the members. The window is a waiter of waitsFor.
	oldest, waitsFor  uint32
	held              uint16
	k, members, class uint8
	// Descending says that keys are negated scores.
	Descending bool
	// marks holds the members in order and, from index k on, a short reserve.
	marks [18]mark
}

// Book returns nil for a window that has been detached.
func (w *Window) Book() *Book { return w.book }

// Window returns a window, until the next New.
func (l *Shelf) Window(number uint32) *Window { return &l.windows[number] }

// New returns the number of a detached window.
func (l *Shelf) New(k int) (number uint32) {
	if len(l.free) == 0 {
		added := max(1, 2-len(l.windows))
		l.windows, l.places = prefetch.Extend(l.windows, added), append(l.places, make([]uint32, added)...)
		l.free = append(l.free, uint32(len(l.windows)-1))
	}
	number, l.free = l.free[len(l.free)-1], l.free[:len(l.free)-1]
	l.windows[number] = Window{k: uint8(k)}
	return number
}

// Free takes back the number of a detached window.
func (l *Shelf) Free(number uint32) { l.windows[number], l.free = Window{}, append(l.free, number) }

// Attach starts an empty window in a book.
func (l *Shelf) Attach(number uint32, b *Book) {
	w := &l.windows[number]
	l.places[number], b.windows = uint32(len(b.windows)), append(b.windows, number)
	l.empty(w)
	w.book = b
}

func (l *Shelf) empty(w *Window) {
	l.arena.give(w.block, w.class)
	w.oldest, w.waitsFor, w.held, w.members, w.class = math.MaxUint32, 0, 0, 0, 0
}

// Detach takes a window out of its book.
func (l *Shelf) Detach(number uint32) {
	w := &l.windows[number]
	b, place := w.book, l.places[number]
	last := b.windows[len(b.windows)-1]
	b.windows[place], l.places[last] = last, place
	b.windows, w.book = b.windows[:len(b.windows)-1], nil
	l.empty(w)
}

// Export returns a window as it stands at a position up to which no step is due.
func (l *Shelf) Export(number uint32, now uint64) window.Sliding {
	w := &l.windows[number]
	entries := make([]window.Entry, 0, int(w.members)+int(w.held))
	for _, marks := range [...][]mark{w.marks[:w.members], l.reserve(w)} {
		for _, m := range marks {
			if serial := m.serial(); serial >= w.book.first && w.book.page(serial).expires > now {
				p := w.book.page(serial)
				entries = append(entries, window.Entry{Key: w.book.key(serial), Event: p.event, Expires: p.expires, Degree: whole, Delivered: m&delivered != 0})
			}
		}
	}
	return window.SlidingOf(int(w.k), entries)
}

// Rewrite fills a book and its windows anew, from what contents returns for each.
// None may have a reserve of more than MostHeld.
func (l *Shelf) Rewrite(b *Book, contents func(number uint32) window.Sliding) {
	all, serials := make([]window.Sliding, len(b.windows)), make(map[*window.Kept]uint32)
	var events []*window.Entry
	for i, number := range b.windows {
		all[i] = contents(number)
		entries := all[i].Entries()
		for j := range entries {
			if e := &entries[j]; serials[e.Event] == 0 {
				serials[e.Event], events = 1, append(events, e)
			}
		}
	}
	slices.SortFunc(events, func(a, b *window.Entry) int { return cmp.Compare(a.Event.Ordinal, b.Event.Ordinal) })
	*b = Book{Owner: b.Owner, first: 1, next: 1, unread: 1, windows: b.windows}
	for _, e := range events {
		serials[e.Event] = b.next
		b.Add(e)
	}
	b.mostEvents, b.mostBytes = 2*b.len(), 2*b.bytes
	for i, number := range b.windows {
		l.refill(number, all[i].Entries(), serials)
	}
	l.Finish(nil)
}

func (l *Shelf) refill(number uint32, entries []window.Entry, serials map[*window.Kept]uint32) {
	w := &l.windows[number]
	l.empty(w)
	for len(l.room(w)) < len(entries)-int(w.k) {
		l.enlarge(w)
	}
	for i, e := range entries {
		m := mark(serials[e.Event])<<1 | mark(one(e.Delivered))
		if i < int(w.k) {
			w.marks[i], w.members, w.bar, w.oldest = m, w.members+1, e.Key, min(w.oldest, m.serial())
		} else {
			l.room(w)[w.held] = m
			w.held++
		}
	}
	slices.Sort(l.reserve(w))
	l.endStep(number, w)
}

// Tidy comes between steps. It frees the events that no window needs, once those must be the most.
func (l *Shelf) Tidy(b *Book, now uint64) {
	const lastSerial = 1 << 30
	if b.Pass(now); b.len() > b.mostEvents+4*len(b.windows)+4096 || b.bytes > b.mostBytes+1024*len(b.windows)+32<<20 || b.next > lastSerial {
		l.Rewrite(b, func(number uint32) window.Sliding { return l.Export(number, now) })
	}
}
