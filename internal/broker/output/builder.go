package output

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/grow"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// A Builder gathers a record. The zero value is ready.
type Builder struct {
	events, answers, erased wire.Encoder
	// offsets has the events that are in events already, by seq.
	offsets map[uint64]int
	lots    []lot
	notes   []pending
	// noteBytes is about what notes will take.
	noteBytes int

	keys, spare       []key
	section, sections wire.Encoder
}

// A lot is the notifications of one event, or those due at one moment.
type lot struct {
	step uint64
	time time.Time
	// event is nil for a moment. offset is where it is in events, or -1.
	event  *notice.Event
	offset int
}

type pending struct {
	notice.Notification
	lot, event int
	// best is the best degree of its subscription in its lot.
	best float64
}

// A key stands for a note while they are sorted.
type key struct {
	feed catalog.Feed
	at   int
}

// Begin starts a lot of notifications: those of an event, or with nil those due at a time.
func (b *Builder) Begin(step uint64, now time.Time, event *notice.Event) {
	b.lots = append(b.lots, lot{step, now, event, -1})
}

// Add adds a notification to the lot, in any order between subscriptions.
func (b *Builder) Add(feed catalog.Feed, n *notice.Notification) {
	current := &b.lots[len(b.lots)-1]
	offset := current.offset
	if n.Event != nil {
		offset = b.offsetOf(n.Event)
	} else if offset < 0 {
		offset = b.offsetOf(current.event)
		current.offset = offset
	}
	b.keys = grow.Append(b.keys, key{feed, len(b.notes)})
	b.notes = grow.Append(b.notes, pending{*n, len(b.lots) - 1, offset, n.Degree})
	b.noteBytes += 12 + len(n.Subscription) + len(n.Bindings)
}

func (b *Builder) offsetOf(event *notice.Event) int {
	offset, stored := b.offsets[event.Seq]
	if !stored {
		if b.offsets == nil {
			b.offsets = make(map[uint64]int)
		}
		offset = len(b.events.Data)
		b.offsets[event.Seq] = offset
		b.events.Uint(event.Seq)
		b.events.Time(event.Time)
		b.events.Text(event.Topic)
		b.events.Bytes(event.Data)
	}
	return offset
}

// Answers records what the functions said at a step.
func (b *Builder) Answers(step uint64, answers []byte) {
	if len(answers) > 0 {
		b.answers.Uint(step)
		b.answers.Bytes(answers)
	}
}

// Erase records that a channel was deleted.
func (b *Builder) Erase(feed catalog.Feed) { b.erased.Uint(uint64(feed)) }

// Len returns the number of notifications.
func (b *Builder) Len() int { return len(b.notes) }

// Size is about the record's size. It is 0 if there is nothing to store.
func (b *Builder) Size() int {
	return len(b.events.Data) + len(b.answers.Data) + len(b.erased.Data) + b.noteBytes
}

// Finish returns the record, and empties the Builder.
func (b *Builder) Finish(after, through uint64) []byte {
	b.sortByFeed()
	b.sections.Data = b.sections.Data[:0]
	var previous catalog.Feed
	for keys := range runs(b.keys, func(x, y key) bool { return x.feed == y.feed }) {
		last := b.encodeSection(keys, after)
		b.sections.Uint(uint64(keys[0].feed - previous))
		b.sections.Uint(last.Step - after)
		b.sections.Uint(last.Ordinal)
		b.sections.Bytes(b.section.Data)
		previous = keys[0].feed
	}
	record := wire.Encoder{Data: make([]byte, 0, b.Size()-b.noteBytes+len(b.sections.Data)+64)}
	record.Uint(after)
	record.Uint(through)
	for _, part := range []*wire.Encoder{&b.events, &b.answers, &b.erased, &b.sections} {
		record.Bytes(part.Data)
	}
	b.Reset()
	return record.Data
}

// Drain visits the notes feed by feed, just as a reader of the record would, and empties the Builder.
func (b *Builder) Drain(visit func(*Note)) error {
	if b.Len() == 0 {
		b.Reset()
		return nil
	}
	record, err := Decode(b.Finish(0, 0))
	if err != nil {
		return err
	}
	failure := record.Sections(func(s Section) {
		err = cmp.Or(err, record.Notes(s.Offset, Place{}, func(n *Note) bool {
			visit(n)
			return true
		}))
	})
	return cmp.Or(failure, err)
}

// Reset empties the Builder.
func (b *Builder) Reset() {
	const keptBytes = 4 << 20
	if b.Size() > keptBytes {
		*b = Builder{}
	}
	clear(b.offsets)
	clear(b.lots)
	clear(b.notes)
	b.events.Data, b.answers.Data, b.erased.Data = b.events.Data[:0], b.answers.Data[:0], b.erased.Data[:0]
	b.lots, b.notes, b.keys, b.noteBytes = b.lots[:0], b.notes[:0], b.keys[:0], 0
}

// runs yields each longest stretch of keys that are alike.
func runs(keys []key, alike func(x, y key) bool) func(func([]key) bool) {
	return func(yield func([]key) bool) {
		for from, to := 0, 1; from < len(keys); from, to = to, to+1 {
			for to < len(keys) && alike(keys[from], keys[to]) {
				to++
			}
			if !yield(keys[from:to]) {
				return
			}
		}
	}
}

// sortByFeed is stable.
func (b *Builder) sortByFeed() {
	const few = 64
	if len(b.keys) <= few {
		slices.SortStableFunc(b.keys, func(x, y key) int { return cmp.Compare(x.feed, y.feed) })
		return
	}
	var differing catalog.Feed
	for _, k := range b.keys {
		differing |= k.feed ^ b.keys[0].feed
	}
	b.spare = slices.Grow(b.spare[:0], len(b.keys))[:len(b.keys)]
	for shift := bits.TrailingZeros64(uint64(differing)); shift < bits.Len64(uint64(differing)); shift += 8 {
		var starts [256]int
		for _, k := range b.keys {
			starts[byte(k.feed>>shift)]++
		}
		total := 0
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, k := range b.keys {
			start := &starts[byte(k.feed>>shift)]
			b.spare[*start] = k
			*start++
		}
		b.keys, b.spare = b.spare, b.keys
	}
}

// sortLot puts what falls due in order of id and rank, and an event's own
// notifications best degree first and then by id, each subscription's together.
func (b *Builder) sortLot(keys []key) {
	slices.SortFunc(keys, func(x, y key) int {
		return cmp.Or(strings.Compare(b.notes[x.at].Subscription, b.notes[y.at].Subscription), x.at-y.at)
	})
	if b.lots[b.notes[keys[0].at].lot].event == nil {
		return
	}
	for together := range runs(keys, func(x, y key) bool { return b.notes[x.at].Subscription == b.notes[y.at].Subscription }) {
		best := 0.0
		for _, k := range together {
			best = max(best, b.notes[k.at].Degree)
		}
		for _, k := range together {
			b.notes[k.at].best = best
		}
	}
	slices.SortStableFunc(keys, func(x, y key) int { return cmp.Compare(b.notes[y.at].best, b.notes[x.at].best) })
}

func (b *Builder) encodeSection(keys []key, after uint64) (last Place) {
	for lot := range runs(keys, func(x, y key) bool { return b.notes[x.at].lot == b.notes[y.at].lot }) {
		if len(lot) > 1 {
			b.sortLot(lot)
		}
	}
	e := &b.section
	e.Data, last = e.Data[:0], Place{Step: after}
	subscription := ""
	for _, k := range keys {
		n := &b.notes[k.at]
		lot := &b.lots[n.lot]
		if e.Uint(lot.step - last.Step); lot.step > last.Step {
			last = Place{Step: lot.step}
		}
		last.Ordinal++
		flags := flag(hasSubscription, n.Subscription != subscription) | flag(hasDegree, n.Degree != 1) | flag(hasRank, n.Rank > 0) |
			flag(hasBindings, n.Bindings != "") | flag(hasTime, n.Event != nil) | flag(isCleared, n.Cleared)
		e.Uint(flags)
		e.Uint(uint64(n.event))
		if subscription = n.Subscription; flags&hasSubscription != 0 {
			e.Text(subscription)
		}
		if flags&hasDegree != 0 {
			e.Float(n.Degree)
		}
		if flags&hasRank != 0 {
			e.Uint(uint64(n.Rank))
			e.Float(n.Score)
		}
		if flags&hasBindings != 0 {
			e.Text(n.Bindings)
		}
		if flags&hasTime != 0 {
			e.Time(lot.time)
		}
	}
	return last
}

func flag(bit uint64, set bool) uint64 {
	if set {
		return bit
	}
	return 0
}
