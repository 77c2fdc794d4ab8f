package rank

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/rank/shelf"
	"github.com/hark/hark/internal/rank/window"
)

// onShelf marks the handle of a record as the number of a window on the shelf, so
// that an event need not touch the subscription's slot.
const onShelf = 1 << 30

// slotOf turns the handle of a record into that of its slot.
func (s *Stage) slotOf(handle uint32) uint32 {
	if handle&onShelf != 0 {
		return s.shelf.Window(handle &^ onShelf).Owner
	}
	return handle
}

// A bookName is what the windows of a book have in common. The book has a slot, for its timer.
type bookName struct {
	score                     eval.SharedID
	descending, onlyAboveZero bool
	length                    uint64
	counter                   *lane
}

func (at *slot) bookName() bookName {
	return bookName{at.score, at.descending, at.onlyAboveZero, at.length, at.counter}
}

// suitsShelf takes a query with a sliding window of its own. The choice never changes a result.
func (s *Stage) suitsShelf(text string, query *lang.Query) bool {
	r := query.Ranking
	return r.K <= shelf.MaxK && r.By != nil && !query.Graded && query.Repeats == nil && query.Calls == nil &&
		s.windows.Events >= shelf.MostHeld && s.windows.Bytes >= shelf.MostHeld<<20 && s.scores.isCommon(text[r.By.Extent().Start:r.End])
}

// enterShelf moves the empty window of a slot to the shelf.
func (s *Stage) enterShelf(handle uint32) {
	name := s.slots[handle].bookName()
	book := s.books[name]
	if book == 0 {
		book = s.newHandle()
		s.books[name], s.slots[book] = book, slot{
			kind: bookKind, due: window.Never, score: name.score, descending: name.descending, onlyAboveZero: name.onlyAboveZero,
			length: name.length, counter: name.counter, more: &more{book: shelf.NewBook()},
		}
		if s.slots[book].more.book.Owner = book; name.counter != nil {
			name.counter.uses++
		}
	}
	at := &s.slots[handle]
	w := s.shelf.Window(at.onShelf)
	at.kind, w.ID, w.Owner, w.Descending = shelfKind, at.id, handle, at.descending
	s.shelf.Attach(at.onShelf, s.slots[book].more.book)
}

// leaveShelf detaches a window, and drops its book if that was the last.
func (s *Stage) leaveShelf(number uint32) {
	book := s.shelf.Window(number).Book()
	if s.shelf.Detach(number); book.IsEmpty() {
		delete(s.books, s.slots[book.Owner].bookName())
		s.Release(book.Owner)
	}
}

// outgrow goes on with the window in a slot, in place of its own on the shelf.
func (s *Stage) outgrow(handle uint32) {
	at := &s.slots[handle]
	at.kind = slidingKind
	s.wake(handle, at.sliding.Due())
	s.leaveShelf(at.onShelf)
}

// hitShelf takes the hits that are on the shelf, and returns the others.
func (s *Stage) hitShelf(hits []index.Hit) []index.Hit {
	numbers, others := s.owners[:0], hits[:0]
	for _, hit := range hits {
		if hit.Handle&onShelf != 0 {
			numbers = append(numbers, hit.Handle&^onShelf)
		} else {
			others = append(others, hit)
		}
	}
	var book *shelf.Book
	var isScored bool
	for i := -shelf.Ahead; i < len(numbers) && len(numbers) > 0; i++ {
		if i+shelf.Ahead < len(numbers) {
			s.shelf.Expect(numbers[i+shelf.Ahead])
		}
		if next := i + shelf.Ahead/2; next >= 0 && next < len(numbers) {
			s.shelf.ExpectArrival(numbers[next])
		}
		if i < 0 {
			continue
		}
		w := s.shelf.Window(numbers[i])
		if w.Book() == nil {
			others = append(others, index.Hit{Handle: w.Owner, Degree: 1})
			continue
		}
		if w.Book() != book {
			book, isScored = w.Book(), s.open(w.Book())
		}
		if isScored && s.shelf.Offer(numbers[i]) {
			s.outgrown = append(s.outgrown, w.Owner)
		}
	}
	s.owners = numbers
	s.notes = s.shelf.Finish(s.notes)
	return others
}

// open lists the event in a book, unless it is there, and reports whether it has a score.
func (s *Stage) open(book *shelf.Book) bool {
	at := &s.slots[book.Owner]
	key, ok := s.keyOf(at, 1)
	if ok && at.more.touched != s.source.Ordinal() {
		now := s.position(at)
		at.more.touched, s.opened = s.source.Ordinal(), append(s.opened, book.Owner)
		book.Pass(now)
		book.Add(&window.Entry{Key: key, Event: s.source.Keep(), Expires: now + at.length})
	}
	return ok
}

// closeBooks ends an event, after all of its steps.
func (s *Stage) closeBooks() {
	for _, handle := range s.outgrown {
		at := &s.slots[handle]
		at.sliding = s.shelf.Export(at.onShelf, s.position(at))
		s.outgrow(handle)
	}
	for _, handle := range s.opened {
		if s.slots[handle].kind == bookKind {
			s.tidyBook(handle)
		}
	}
	s.outgrown, s.opened = s.outgrown[:0], s.opened[:0]
}

func (s *Stage) tidyBook(handle uint32) {
	at := &s.slots[handle]
	s.shelf.Tidy(at.more.book, s.position(at))
	s.wake(handle, at.more.book.Due())
}

func (s *Stage) stepBook(handle uint32, now uint64) {
	book := s.slots[handle].more.book
	book.Pass(now)
	s.shelf.Settle(book)
	s.notes = s.shelf.Finish(s.notes)
	s.wake(handle, book.Due())
}

// restoreBooks moves back to the shelf the windows that were read into their slots.
func (s *Stage) restoreBooks() {
	for handle := range s.slots {
		if at := &s.slots[handle]; at.kind == shelfKind && at.sliding.Reserve() > shelf.MostHeld {
			s.outgrow(uint32(handle))
		}
	}
	for _, handle := range s.books {
		book := s.slots[handle].more.book
		s.shelf.Rewrite(book, func(number uint32) (saved window.Sliding) {
			at := &s.slots[s.shelf.Window(number).Owner]
			saved, at.sliding = at.sliding, window.Sliding{}
			return saved
		})
		s.wake(handle, book.Due())
	}
}
