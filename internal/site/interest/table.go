package interest

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/hark/hark/internal/wire"
)

// A table holds the conjunctions of one shape. Each is a row: the hash of its keys, and the least number for each column.
type table struct {
	shape
	// mask has the bits of a hash that still count.
	mask uint32
	// runs are sorted, and each is several times as long as the next. fresh rows are in none yet.
	runs  []*run
	fresh rows
	count int
}

type rows struct {
	hashes []uint32
	bounds []float32
}

func (r *rows) extend(more rows) {
	r.hashes, r.bounds = append(r.hashes, more.hashes...), append(r.bounds, more.bounds...)
}

func newTable(s shape) *table { return &table{shape: s, mask: math.MaxUint32} }

func (t *table) rowBytes() int {
	if t.isKeyed() || len(t.columns) == 0 {
		return 4 + 4*len(t.columns)
	}
	return 4 * len(t.columns)
}

func (t *table) bytes() int { return t.count * t.rowBytes() }

// passes reports whether some row has a hash, and no bound above a point.
func (t *table) passes(hash uint64, point []float32) bool {
	short := uint32(hash) & t.mask
	for _, r := range t.runs {
		if r.passes(short, point) {
			return true
		}
	}
	for i, other := range t.fresh.hashes {
		if other == short && reaches(point, t.fresh.bounds[i*len(point):]) {
			return true
		}
	}
	return false
}

func (t *table) add(more rows) {
	const mostFresh, growth = 32, 4
	t.count += len(more.hashes)
	if t.fresh.extend(more); len(t.fresh.hashes) <= mostFresh {
		return
	}
	keep, length := len(t.runs), len(t.fresh.hashes)
	for keep > 0 && len(t.runs[keep-1].hashes) <= growth*length {
		keep--
		length += len(t.runs[keep].hashes)
	}
	t.sortAfter(keep)
}

// sortAfter makes one run of all rows but those of the first few runs.
func (t *table) sortAfter(keep int) {
	all := t.fresh
	for _, r := range t.runs[keep:] {
		all.extend(r.rows)
	}
	t.runs, t.fresh = append(slices.Delete(t.runs, keep, len(t.runs)), newRun(all, len(t.columns))), rows{}
}

// coarsen takes away an eighth to a quarter of two or more rows. It merges the neighbours
// of one hash that differ least, and shortens the hashes until there are enough of those.
func (t *table) coarsen() {
	t.sortAfter(0)
	all, width := t.runs[0].rows, len(t.columns)
	row := func(i int) []float32 { return all.bounds[i*width:][:width] }
	spreads := make([]float64, width)
	for column := range spreads {
		marks := quantiles(all, width, column)
		spreads[column] = max(float64(marks[len(marks)*9/10])-float64(marks[len(marks)/10]), math.SmallestNonzeroFloat32)
	}
	gap := func(i int) (sum float64) {
		for column, least := range row(i) {
			if other := row(i - 1)[column]; other != least {
				sum += math.Abs(float64(least)-float64(other)) / spreads[column]
			}
		}
		return sum
	}
	var gaps []float64
	for ; ; t.mask <<= 1 {
		gaps = gaps[:0]
		for i := 1; i < t.count; i++ {
			if (all.hashes[i]^all.hashes[i-1])&t.mask == 0 {
				gaps = append(gaps, gap(i))
			}
		}
		if len(gaps) > t.count/8 {
			break
		}
	}
	slices.Sort(gaps)
	merges := min(len(gaps), t.count/4+1)
	widest := gaps[merges-1]
	var kept rows
	for i, hash := range all.hashes {
		if hash &= t.mask; i == 0 || hash != all.hashes[i-1]&t.mask || gap(i) > widest || merges <= 0 && gap(i) > 0 {
			kept.extend(rows{[]uint32{hash}, row(i)})
			continue
		}
		merges--
		lower(kept.bounds[len(kept.bounds)-width:], row(i))
	}
	t.runs, t.count = []*run{newRun(kept, width)}, len(kept.hashes)
}

func (t *table) encodeHead(e *wire.Encoder) {
	e.Uint(addTable)
	t.encode(e)
	e.Uint(uint64(t.mask))
}

func decodeTable(d *wire.Decoder) *table {
	return &table{shape: decodeShape(d), mask: uint32(d.Uint())}
}

func (t *table) encodeRows(e *wire.Encoder, number int, some rows) {
	e.Uint(addRows)
	e.Count(number)
	e.Count(len(some.hashes))
	if t.rowBytes() > 4*len(t.columns) {
		for _, hash := range some.hashes {
			e.Data = binary.LittleEndian.AppendUint32(e.Data, hash)
		}
	}
	for _, least := range some.bounds {
		e.Data = binary.LittleEndian.AppendUint32(e.Data, math.Float32bits(least))
	}
}

// decodeRows reads what follows the table's number.
func (t *table) decodeRows(d *wire.Decoder) rows {
	count := d.Count()
	if !d.Check(count*t.rowBytes() <= len(d.Data)) {
		return rows{}
	}
	next := func() (word uint32) {
		word, d.Data = binary.LittleEndian.Uint32(d.Data), d.Data[4:]
		return word
	}
	some := rows{make([]uint32, count), make([]float32, count*len(t.columns))}
	if t.rowBytes() > 4*len(t.columns) {
		for i := range some.hashes {
			some.hashes[i] = next()
		}
	}
	for i := range some.bounds {
		some.bounds[i] = math.Float32frombits(next())
	}
	d.Check(!slices.ContainsFunc(some.bounds, func(least float32) bool { return math.IsNaN(float64(least)) }))
	return some
}
