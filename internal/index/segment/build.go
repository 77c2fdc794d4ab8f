package segment

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/prefetch"
)

// A builder holds what making one segment needs. Keys and columns get numbers
// of their own here, so that its arrays are no larger than the segment.
type builder struct {
	segment *Segment
	records []Record
	// In plans, keys and columns are replaced by those numbers.
	plans   plan.Unpacked
	keys    numbering
	columns numbering
	// familyOf goes by key.
	familyOf []uint32
	// filings goes by conjunction, and rowCounts and slotOf by record.
	filings   []filing
	rowCounts []uint32
	slotOf    []uint32
	// codeLengths goes by record too, and is 0 past maxNearCode.
	codeLengths []uint8
	hashes      []uint64
	// rows holds the conjunctions in the order of the tables.
	rows    []uint32
	layouts []layout
	// layoutColumns holds the columns of all layouts.
	layoutColumns []uint32

	censuses []census
	// censusOf goes by column, and is one more than the index of its census and its scale.
	censusOf []uint32
	// distinct goes by bound, and is its number in its census.
	distinct []uint32
	// columnScratch goes by column, and is all 0 between uses.
	columnScratch []uint32
	slots         int

	tableWriter
	scratch prefetch.Scratch
}

// Small segments are built all the time while subscriptions change. Fresh memory
// for each would push what the readers need out of the processor's cache.
var builders = sync.Pool{New: func() any { return new(builder) }}

const mostRecycledItems = 1 << 19

func (b *builder) recycle() {
	if b.scratch.Free() || len(b.plans.Keys)+len(b.plans.Bounds)+len(b.records) > mostRecycledItems {
		return
	}
	b.plans.Reset()
	b.keys.reset()
	b.columns.reset()
	b.segment, b.records, b.censuses, b.slots = nil, nil, nil, 0
	b.filings, b.layouts, b.layoutColumns = b.filings[:0], b.layouts[:0], b.layoutColumns[:0]
	builders.Put(b)
}

// sized is resized for the arrays that grow with the segment.
func sized[T any](b *builder, list []T, length int) []T {
	return prefetch.Grow(&b.scratch, list[:0], length)[:length]
}

func zeroed[T any](list []T, length int) []T {
	list = resized(list, length)
	clear(list)
	return list
}

// A filing says where a conjunction goes.
type filing struct {
	record uint32
	// anchor is the index of the clause under whose keys it is filed, or noAnchor.
	anchor uint8
}

const noAnchor = math.MaxUint8

// Build indexes records whose plans the view serves.
func Build(records []Record, view *plan.View) *Segment {
	b := builders.Get().(*builder)
	defer b.recycle()
	b.segment, b.records = &Segment{Slots: make([]Slot, len(records)), ids: NewIDs(len(records))}, records
	b.unpack()
	b.chooseAnchors(view)
	b.shelve()
	b.makeScales()
	b.slotOf = zeroed(b.slotOf, len(records))
	b.writeTables()
	for record := range records {
		slot := b.slot(uint32(record))
		b.segment.Slots[slot].Set(records[record])
		b.segment.ids.Add(HashedID{hash: b.hashes[record]}, int(slot))
	}
	b.copyLooseCode()
	s := b.segment
	prefetch.HugePages(s.Slots)
	prefetch.HugePages(s.words)
	prefetch.HugePages(s.codes)
	prefetch.HugePages(s.shelves[0])
	prefetch.HugePages(s.nearStarts)
	prefetch.HugePages(intern.Bytes(s.nearCode))
	return b.segment
}

// Longer code is not worth a copy: evaluating it takes longer than fetching it.
const maxNearCode = 255

func (b *builder) copyLooseCode() {
	var starts []uint32
	for i, filing := range b.filings {
		if length := b.codeLengths[filing.record]; b.plans.Conjunctions[i].Loose && length > 0 {
			if starts == nil {
				starts = make([]uint32, len(b.records)+1)
			}
			starts[b.slotOf[filing.record]] = uint32(length)
		}
	}
	if starts == nil || len(b.records) > math.MaxUint32/maxNearCode {
		return
	}
	for slot := range b.records {
		starts[slot+1] += starts[slot]
	}
	var code strings.Builder
	code.Grow(int(starts[len(b.records)]))
	for slot := range b.records {
		if ahead := slot + prefetchAhead; ahead < len(b.records) && starts[ahead] < starts[ahead+1] {
			prefetch.Lines(b.segment.Slots[ahead].start, 2)
		}
		if record, _ := b.segment.Slots[slot].At(Latest); starts[slot] < starts[slot+1] {
			code.WriteString(string(record.Code()))
		}
	}
	b.segment.nearCode, b.segment.nearStarts = code.String(), starts
}

const prefetchAhead = 8

// unpack also hashes the ids, which is cheapest while each record is in the cache.
func (b *builder) unpack() {
	b.hashes, b.codeLengths = sized(b, b.hashes, len(b.records)), zeroed(b.codeLengths, len(b.records))
	sample := min(len(b.records), 64)
	for i, record := range b.records {
		if i == sample {
			b.reserve(len(b.records)/sample + len(b.records)/sample/4)
		}
		if ahead := i + prefetchAhead; ahead < len(b.records) {
			b.records[ahead].expect(3)
		}
		packed, _, _ := record.Parts()
		b.plans.Add(packed)
		for len(b.filings) < len(b.plans.Conjunctions) {
			b.filings = append(b.filings, filing{record: uint32(i)})
		}
		if length := len(record.Code()); length <= maxNearCode {
			b.codeLengths[i] = uint8(length)
		}
		b.hashes[i] = HashID(record.ID()).hash
	}
	b.keys.of(uint64(plan.Always))
	for i, key := range b.plans.Keys {
		b.plans.Keys[i] = b.keys.of(uint64(key))
	}
	for i := range b.plans.Bounds {
		bound := &b.plans.Bounds[i]
		bound.Column = plan.Column(b.columns.of(uint64(bound.Column)))
	}
	b.columnScratch = zeroed(b.columnScratch, len(b.columns.items))
}

// reserve makes room for as many times what is unpacked so far, within reason,
// as growing step by step would copy it all several times.
func (b *builder) reserve(times int) {
	room := func(length int) int { return min(length*times, 32*len(b.records)) }
	p := &b.plans
	p.Conjunctions, b.filings = prefetch.Grow(&b.scratch, p.Conjunctions, room(len(b.filings))), prefetch.Grow(&b.scratch, b.filings, room(len(b.filings)))
	p.Clauses, p.Keys = prefetch.Grow(&b.scratch, p.Clauses, room(len(p.Clauses))), prefetch.Grow(&b.scratch, p.Keys, room(len(p.Keys)))
	p.Bounds = prefetch.Grow(&b.scratch, p.Bounds, room(len(p.Bounds)))
}

// slot returns a record's slot. The first call for a record gives it the next free one.
func (b *builder) slot(record uint32) uint32 {
	if b.slotOf[record] == 0 {
		b.slots++
		b.slotOf[record] = uint32(b.slots)
	}
	return b.slotOf[record] - 1
}

// chances estimates how likely an event is to have each key. Events are taken to
// be like the subscriptions: a value is as common among its alternatives as in
// the queries, and a field that few queries use is rare, or at least has few rows.
func (b *builder) chances(view *plan.View) []float32 {
	chances := make([]float32, len(b.keys.items))
	for _, key := range b.plans.Keys {
		chances[key]++
	}
	var families numbering
	var mentions []float32
	familyOf, leastShares := make([]uint32, len(chances)), make([]float32, len(chances))
	b.familyOf = familyOf
	for number, key := range b.keys.items {
		var family uint32
		family, leastShares[number] = view.Family(plan.Key(key))
		if familyOf[number] = families.of(uint64(family)); len(mentions) < len(families.items) {
			mentions = append(mentions, 0)
		}
		mentions[familyOf[number]] += chances[number]
	}
	for number := range chances {
		total := max(mentions[familyOf[number]], 1)
		presence := min(1, 8*total/float32(len(b.filings)))
		chances[number] = max(chances[number]/total, leastShares[number]) * presence
	}
	return chances
}

func (b *builder) chooseAnchors(view *plan.View) {
	chances := b.chances(view)
	for i := range b.filings {
		anchor, least := uint8(noAnchor), float32(math.MaxFloat32)
		for index, clause := range b.plans.ClausesOf(&b.plans.Conjunctions[i]) {
			if clause.Role == plan.NoKey {
				continue
			}
			// Each further key makes a further row, which must earn its memory.
			var chance float32
			for _, key := range b.plans.KeysOf(clause) {
				chance += chances[key] + 1e-5
			}
			if chance < least {
				anchor, least = uint8(index), chance
			}
		}
		b.filings[i].anchor = anchor
	}
}

// The number of plan.Always.
var alwaysKeys = []plan.Key{0}

func (b *builder) anchorKeys(conjunction uint32) []plan.Key {
	anchor := b.filings[conjunction].anchor
	if anchor == noAnchor {
		return alwaysKeys
	}
	return b.plans.KeysOf(b.plans.ClausesOf(&b.plans.Conjunctions[conjunction])[anchor])
}

// shelve sorts the rows by key and shelf, and lays out the tables of each.
func (b *builder) shelve() {
	place := func(conjunction int, key plan.Key) int {
		return 2*int(key) + shelfOf(b.records[b.filings[conjunction].record].TopicOnly())
	}
	starts := make([]uint32, 2*len(b.keys.items)+1)
	b.rowCounts = zeroed(b.rowCounts, len(b.records))
	for i, filing := range b.filings {
		keys := b.anchorKeys(uint32(i))
		b.rowCounts[filing.record] += uint32(len(keys))
		for _, key := range keys {
			starts[place(i, key)]++
		}
	}
	var total uint32
	var filled [2]int
	for at, count := range starts {
		total += count
		starts[at], filled[at%2] = total, filled[at%2]+int(min(count, 1))
	}
	b.rows = sized(b, b.rows, int(total))
	for i := len(b.filings) - 1; i >= 0; i-- {
		for _, key := range b.anchorKeys(uint32(i)) {
			at := place(i, key)
			starts[at]--
			b.rows[starts[at]] = uint32(i)
		}
	}
	for shelf, count := range filled {
		b.segment.shelves[shelf] = make(directory, directorySizeFor(count))
	}
	b.layouts = slices.Grow(b.layouts, filled[0]+filled[1])
	for at := range len(starts) - 1 {
		if rows := b.rows[starts[at]:starts[at+1]]; len(rows) > 0 {
			b.layOut(rows, plan.Key(b.keys.items[at/2]), uint8(at%2))
		}
	}
}

// makeScales gives codes to the bounds of the columns that some table has.
func (b *builder) makeScales() {
	b.censusOf = make([]uint32, len(b.columns.items))
	byColumn := make(map[plan.Column]int)
	for _, number := range b.layoutColumns {
		if b.censusOf[number] == 0 {
			column := plan.Column(b.columns.items[number])
			byColumn[column] = len(b.censuses)
			b.censuses = append(b.censuses, census{column: column})
			b.censusOf[number] = uint32(len(b.censuses))
		}
	}
	b.distinct = sized(b, b.distinct, len(b.plans.Bounds))
	for i, bound := range b.plans.Bounds {
		if census := b.censusOf[bound.Column]; census != 0 {
			b.distinct[i] = b.censuses[census-1].count(bound.Least)
		}
	}
	scales := make([]scale, len(b.censuses))
	for i := range scales {
		scales[i] = b.censuses[i].scale()
	}
	for i := range scales {
		if opposite, ok := byColumn[scales[i].column.Opposite()]; ok {
			b.censuses[i].estimate(&scales[i], &b.censuses[opposite], &scales[opposite])
		} else {
			b.censuses[i].estimate(&scales[i], nil, nil)
		}
	}
	b.segment.scales = scales
}
