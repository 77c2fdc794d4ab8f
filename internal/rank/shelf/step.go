package shelf

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/window"
)

// Ahead is how many turns before a window is needed it should be fetched.
const Ahead = 16

// Expect starts to fetch a window.
func (l *Shelf) Expect(number uint32) { prefetch.Start(l.windows[number:number+1], 2) }

// ExpectArrival starts to fetch where a window that has been fetched would put an arrival.
func (l *Shelf) ExpectArrival(number uint32) {
	if w := &l.windows[number]; w.class > 0 {
		block := l.arena.block(w.block, w.class)
		if int(w.held) < len(block) {
			block = block[w.held:][:1]
		}
		prefetch.Start(block, 16)
	}
}

// Offer makes a window's step with the last event of its book. It reports whether the window has
// outgrown the shelf, as under a long fall in scores: then each promotion would be a long search.
func (l *Shelf) Offer(number uint32) (outgrown bool) {
	w := &l.windows[number]
	b := w.book
	if w.oldest < b.first {
		w.dropExpired()
	}
	switch arrival := mark(b.next-1) << 1; {
	case w.members == w.k && b.key(b.next-1) < w.bar:
		w.members--
		displaced := w.marks[w.members]
		// One that is older than all who beat it is gone for good.
		if l.admit(number, w, arrival); displaced.serial() > w.oldest {
			l.hold(w, displaced)
		}
	case w.members < w.k && w.held == 0:
		l.admit(number, w, arrival)
	default:
		l.hold(w, arrival)
	}
	l.endStep(number, w)
	return w.class > largestClass
}

// Settle makes the steps of the windows whose members have expired in a book's Pass.
func (l *Shelf) Settle(b *Book) {
	woken := b.woken
	for i := -Ahead; i < len(woken); i++ {
		if i+Ahead < len(woken) {
			l.Expect(woken[i+Ahead])
		}
		if next := i + Ahead/2; next >= 0 && next < len(woken) {
			if w := &l.windows[woken[next]]; w.class > 0 && w.oldest < b.first {
				prefetch.Start(l.reserve(w), 16)
			}
		}
		if i < 0 {
			continue
		}
		if w := &l.windows[woken[i]]; w.book == b {
			if w.oldest < b.first {
				w.dropExpired()
			}
			l.endStep(woken[i], w)
		}
	}
	b.woken = woken[:0]
}

func (l *Shelf) endStep(number uint32, w *Window) {
	for w.held > 0 && w.members < w.k {
		l.promote(number, w)
	}
	// Without a reserve, an expiry changes nothing that the next arrival cannot catch up on.
	if w.held > 0 && (w.waitsFor < w.book.first || w.waitsFor > w.oldest) {
		w.waitsFor, l.waits = w.oldest, append(l.waits, wait{number, w.oldest})
	}
}

// Finish follows some calls of Offer, or a Settle, and appends their notifications.
func (l *Shelf) Finish(notes []notice.Notification) []notice.Notification {
	for _, w := range l.waits {
		prefetch.One(l.windows[w.number].book.page(w.serial))
	}
	start := len(notes)
	notes = slices.Grow(notes, len(l.deliveries))[:start+len(l.deliveries)]
	for i, d := range l.deliveries {
		w := &l.windows[d.number]
		note := &notes[start+i]
		note.Set(w.ID, 1)
		note.Score, note.Event, note.Rank = window.Score(w.book.key(d.serial), w.Descending), w.book.page(d.serial).event.Plain(), d.rank
	}
	for _, w := range l.waits {
		l.windows[w.number].book.addWaiter(w.serial, w.number)
	}
	l.deliveries, l.waits = l.deliveries[:0], l.waits[:0]
	return notes
}

func (w *Window) dropExpired() {
	kept, oldest, first := uint8(0), uint32(math.MaxUint32), w.book.first
	for _, m := range w.marks[:w.members] {
		if w.marks[kept] = m; m.serial() >= first {
			kept, oldest = kept+1, min(oldest, m.serial())
		}
	}
	w.members, w.oldest = kept, oldest
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// admit makes a member, for which there is room. Its rank is behind those of equal score.
func (l *Shelf) admit(number uint32, w *Window, m mark) {
	b, members := w.book, w.marks[:w.members]
	key, oldest, ahead := b.key(m.serial()), m, len(members)
	for _, member := range members {
		oldest = min(oldest, member)
	}
	// A promoted event goes last, and is seen to do so at once.
	for ahead > 0 && b.key(members[ahead-1].serial()) > key {
		ahead--
	}
	at := ahead
	for at > 0 && b.key(members[at-1].serial()) == key && members[at-1] < m {
		at--
	}
	if m&delivered == 0 {
		l.deliveries = append(l.deliveries, delivery{number, m.serial(), int32(ahead + 1)})
	}
	copy(w.marks[at+1:w.members+1], w.marks[at:])
	w.marks[at], w.members, w.oldest = m|delivered, w.members+1, oldest.serial()
	w.bar = b.key(w.marks[w.members-1].serial())
}

// promote admits the best of the reserve, unless all of it has expired.
func (l *Shelf) promote(number uint32, w *Window) {
	b, reserve := w.book, l.dropExpiredReserve(w)
	if len(reserve) > 0 {
		best := bestOf(reserve, b.keys)
		l.admit(number, w, reserve[best])
		copy(reserve[best:], reserve[best+1:])
		w.held--
	}
	if w.held == 0 {
		l.arena.give(w.block, w.class)
		w.class = 0
	}
}

// bestOf finds the least key without a branch, which would wait for each in turn.
func bestOf(reserve []mark, keys []float64) (best int) {
	least, newest := math.Inf(1), mark(0)
	for _, m := range reserve {
		least = min(least, keys[int(m.serial())&(len(keys)-1)])
	}
	for i, m := range reserve {
		if keys[int(m.serial())&(len(keys)-1)] == least && m > newest {
			best, newest = i, m
		}
	}
	return best
}

func (l *Shelf) room(w *Window) []mark {
	if w.class == 0 {
		return w.marks[w.k:]
	}
	return l.arena.block(w.block, w.class)
}

func (l *Shelf) reserve(w *Window) []mark { return l.room(w)[:w.held] }

func (l *Shelf) dropExpiredReserve(w *Window) []mark {
	reserve, kept, first := l.reserve(w), 0, mark(w.book.first)<<1
	for _, m := range reserve {
		reserve[kept] = m
		kept += one(m >= first)
	}
	w.held = uint16(kept)
	return reserve[:kept]
}

func (l *Shelf) hold(w *Window, m mark) {
	room := l.room(w)
	if int(w.held) == len(room) {
		if l.dropExpiredReserve(w); int(w.held) >= 4*int(w.k)+8 {
			l.prune(w)
		}
		if 4*int(w.held) > 3*len(room) {
			l.enlarge(w)
		}
		room = l.room(w)
	}
	room[w.held] = m
	w.held++
}

func (l *Shelf) enlarge(w *Window) {
	at := l.arena.take(w.class + 1)
	copy(l.arena.block(at, w.class+1), l.reserve(w))
	l.arena.give(w.block, w.class)
	w.block, w.class = at, w.class+1
}

// prune drops what k newer events in reserve beat or equal. Those that were never
// members stand in order of arrival, and a displaced one stands before all that came later.
func (l *Shelf) prune(w *Window) {
	var room [MaxK]float64
	best := room[:w.k]
	for i := range best {
		best[i] = math.Inf(1)
	}
	reserve := l.reserve(w)
	start := len(reserve)
	for i := start - 1; i >= 0; i-- {
		m := reserve[i]
		key, at := w.book.key(m.serial()), len(best)-1
		if key >= best[at] {
			continue
		}
		start--
		if reserve[start] = m; m&delivered != 0 {
			continue
		}
		for ; at > 0 && best[at-1] > key; at-- {
			best[at] = best[at-1]
		}
		best[at] = key
	}
	w.held = uint16(copy(reserve, reserve[start:]))
}
