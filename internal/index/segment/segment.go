// Package segment is an immutable index over some subscriptions.
//
// Each conjunction is a row, filed under its most selective key. The rows of one
// key form a table, in which bitmaps check their other keys, and columns of
// 16-bit codes their bounds.
package segment

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index/kernel"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/prefetch"
)

// A Segment is safe for concurrent use. Only the removal of its slots changes.
type Segment struct {
	// Slots are in the order of the rows, so that an event's matches lie close together.
	Slots []Slot
	ids   IDs
	// shelves finds the words of a key's first table: [0] among subscriptions with a condition,
	// and [1] among those that the topic alone decides.
	shelves [2]directory
	scales  []scale
	words   []uint32
	codes   []uint16
	// nearCode copies, slot after slot, the code of those that always need
	// evaluating, so that an event's candidates share pages as their rows do.
	// nearStarts goes by slot, and is nil if there are none.
	nearCode   string
	nearStarts []uint32
}

// Code returns the code of a slot's record, which is given.
func (s *Segment) Code(slot uint32, record Record) eval.Code {
	if near := s.near(slot); near != "" {
		return near
	}
	return record.Code()
}

// ExpectCode starts to fetch what Code will return.
func (s *Segment) ExpectCode(slot uint32, record Record) {
	if near := s.near(slot); near != "" {
		prefetch.Text(string(near), 3)
	} else {
		record.expect(2)
	}
}

func (s *Segment) near(slot uint32) eval.Code {
	if s.nearStarts == nil {
		return ""
	}
	return eval.Code(s.nearCode[s.nearStarts[slot]:s.nearStarts[slot+1]])
}

// ExpectSlots starts to fetch the slots of rows.
func (s *Segment) ExpectSlots(rows []Row) {
	prefetch.Each(s.Slots, 1, rows, SlotMask)
	prefetch.Each(s.nearStarts, 1, rows, SlotMask)
}

// Find returns the slot that holds the id and is not removed, or nil.
func (s *Segment) Find(id HashedID) *Slot { return s.ids.Find(id, s.Slots) }

// Expect starts to fetch what Find will read.
func (s *Segment) Expect(id HashedID) { prefetch.One(&s.ids.entries[s.ids.start(id)]) }

// A Row is the index of a slot, and two flags.
type Row = uint32

const (
	// Unsure marks a row whose subscription must still be evaluated.
	Unsure Row = 1 << 31
	// Repeated marks a row whose subscription has other rows.
	Repeated Row = 1 << 30
	// SlotMask takes the flags off.
	SlotMask = Repeated - 1
)

// A table's words are, in this order:
//
//	this header
//	the index of a scale for each column
//	for each group, a bitmap of the rows that have no clause in it
//	a directory from key and group to posting
//	a Row for each row
//	if there are several blocks and any row is split, a bitmap of those that are
//	the postings
//
// Each of a row's other clauses is in a group of its own, and the row passes a group
// if it has no clause in it or is in a posting of one of the event's keys. The postings of
// vetoGroup rule rows out instead.
//
// In a table of one block, a posting is the bitmap itself. Otherwise it is an
// offset from the first posting, above a bit that marks it as sparse. A sparse one
// is a count, and that many pairs of a block and its bits.
//
// Its codes are the blocks of rows, and then levels of summaries, in which a lane
// holds the least codes of a block of the level below.
type table struct {
	rows, columns, groups, directorySize int
	// codes is the offset of its codes, and next that of the words of the key's next table, or 0.
	codes, next uint32
	// someSure is 1 if any row can match without the evaluator.
	someSure int
	// someSplit is 1 if there is a bitmap of split rows.
	someSplit int
	// lastKey is the highest key in the directory. Common keys are numbered early,
	// so it spares most lookups of an event's rare ones.
	lastKey plan.Key
}

const headerWords = 6

func (t table) header() [headerWords]uint32 {
	return [...]uint32{uint32(t.rows), uint32(t.someSplit<<17 | t.someSure<<16 | t.columns<<8 | t.groups), uint32(t.directorySize), t.codes, t.next, t.lastKey}
}

func tableOf(h *[headerWords]uint32) table {
	return table{int(h[0]), int(h[1] >> 8 & 0xff), int(h[1] & 0xff), int(h[2]), h[3], h[4], int(h[1] >> 16 & 1), int(h[1] >> 17), h[5]}
}

// tableWords are the parts of a table's words after its header.
type tableWords struct {
	scales, free []uint32
	directory    directory
	rows         []Row
	splitRows    []uint32
	postings     []uint32
}

func (w *tableWords) split(t *table, words []uint32) {
	w.scales, words = words[headerWords:headerWords+t.columns], words[headerWords+t.columns:]
	free := t.groups * blocksFor(t.rows)
	w.free, words = words[:free], words[free:]
	w.directory, words = words[:t.directorySize], words[t.directorySize:]
	w.rows, words = words[:t.rows], words[t.rows:]
	split := t.someSplit * blocksFor(t.rows)
	w.splitRows, w.postings = words[:split], words[split:]
}

const (
	lanes      = kernel.Lanes
	maxColumns = 16
	maxGroups  = 8
	vetoGroup  = maxGroups
	groupBits  = 4
	// Enough levels for 2³⁰ rows.
	maxLevels = 6
)

func blocksFor(rows int) int { return (rows + lanes - 1) / lanes }

// firstLanes is the mask of the rows in a table's last block.
func firstLanes(rows int) uint32 { return ^uint32(0) >> (-rows & (lanes - 1)) }

// A directory is a hash table of pairs: a label, which is a key above a group,
// and a value. Labels with one key lie in one run, and 0 is no label.
type directory []uint32

// directorySizeFor returns the number of words for some labels.
func directorySizeFor(labels int) int {
	if labels == 0 {
		return 0
	}
	return 2 * (labels*5/2 + 1)
}

func (d directory) start(key plan.Key) int {
	return 2 * int(uint64(key*0x9e3779b1)*uint64(len(d)/2)>>32)
}

func (d directory) after(at int) int {
	if at+2 == len(d) {
		return 0
	}
	return at + 2
}

func (d directory) add(label, value uint32) {
	at := d.start(label >> groupBits)
	for d[at] != 0 {
		at = d.after(at)
	}
	d[at], d[at+1] = label, value
}

type entry struct{ label, value uint32 }

// find appends the entries of the event's keys, which lie from first to last.
func (d directory) find(found []entry, facts *plan.Facts, first, last plan.Key) []entry {
	if len(d)/2 <= 2*len(facts.Keys) {
		for at := 0; at < len(d); at += 2 {
			if facts.Has(d[at] >> groupBits) {
				found = append(found, entry{d[at], d[at+1]})
			}
		}
		return found
	}
	for _, key := range facts.Keys {
		if key-first <= last-first {
			prefetch.One(&d[d.start(key)])
		}
	}
	for _, key := range facts.Keys {
		if key-first > last-first {
			continue
		}
		for at := d.start(key); d[at] != 0; at = d.after(at) {
			if d[at]>>groupBits == key {
				found = append(found, entry{d[at], d[at+1]})
			}
		}
	}
	return found
}
