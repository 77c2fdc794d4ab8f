package eval

import (
	"crypto/sha256"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/value"
)

// Tests go through an array or a text from end to end. Where that is long and many do so, it is
// sorted or indexed, so that an event costs its length plus its tests, and not their product.
const (
	longArray           = 16
	longText            = 1024
	readsBeforeIndexing = 8
	// Queries can spell any number of expressions, and each might take as much memory as the event.
	mostComputed = 32
)

// A site names the values of a subject, as one reading sees them.
type site struct {
	// within is the field of the ANY in whose elements the subject is read, or Root.
	within event.Field
	// The subject is a field if it has no Code.
	field   event.Field
	subject Code
	reading value.Reading
	folded  bool
}

// longValues is what has been made of an event's long arrays and texts.
type longValues struct {
	// reads counts the tests that have gone through a site.
	reads     map[site]int
	orderings shelf[ordering]
	haystacks shelf[haystack]
	// elements holds those of a field, for its ANYs.
	elements shelf[[]event.Scope]
	runs     []run
	// computed counts the expressions that have been given an ordering, or may get a haystack.
	computed int
	// hashedKeys holds those of ONCE PER, DISTINCT and LATEST that are long.
	hashedKeys map[SharedID][sha256.Size]byte
	// work counts the bytes that patterns and keys have read, and the elements that ANYs have tried.
	work int
}

// noteRead counts a test of a site, and returns how many have come before it.
func (l *longValues) noteRead(at site) int {
	if l.reads == nil {
		l.reads = make(map[site]int)
	}
	l.reads[at]++
	return l.reads[at] - 1
}

// makeRoom reports whether a subject may be sorted or indexed. A field always may.
func (l *longValues) makeRoom(subject Code) bool {
	if subject == "" || subject[0] == opField {
		return true
	}
	l.computed++
	return l.computed <= mostComputed
}

func (l *longValues) reset() {
	l.computed = 0
	clear(l.reads)
	clear(l.hashedKeys)
	l.orderings.reset()
	l.haystacks.reset()
	l.elements.reset()
}

// isUsed reports whether there is anything to reset.
func (l *longValues) isUsed() bool { return len(l.reads)+len(l.elements.bySite)+len(l.hashedKeys) > 0 }

// A shelf keeps items by their site for one event, and their memory for the next.
type shelf[T any] struct {
	bySite map[site]*T
	items  []*T
}

// get returns the item of a site. A new one holds whatever it did before.
func (s *shelf[T]) get(at site) (item *T, isNew bool) {
	if item = s.bySite[at]; item != nil {
		return item, false
	}
	if s.bySite == nil {
		s.bySite = make(map[site]*T)
	}
	if len(s.bySite) == len(s.items) {
		s.items = append(s.items, new(T))
	}
	item = s.items[len(s.bySite)]
	s.bySite[at] = item
	return item, true
}

func (s *shelf[T]) reset() {
	const mostKept = 16
	if clear(s.bySite); len(s.items) > mostKept {
		clear(s.items[mostKept:])
		s.items = s.items[:mostKept]
	}
}

// isLong reports whether a field of the event has so many values that it may be worth an ordering.
func (e *Evaluator) isLong(field event.Field, values []value.Value) bool {
	return len(values) >= longArray && e.scope == event.Whole && field < inResult && !e.Plain
}

func (e *Evaluator) isLongField(subject Code) bool {
	if subject[0] != opField || e.scope != event.Whole {
		return false
	}
	field := fieldOf(subject)
	return field < inResult && e.isLong(field, e.values(field))
}
