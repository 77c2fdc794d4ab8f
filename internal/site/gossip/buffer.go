package gossip

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"math/bits"
	"time"

	"github.com/hark/hark/internal/site/coding"
	"github.com/hark/hark/internal/wire"
)

// A key names a generation.
type key struct {
	stream string
	index  uint64
}

func keyOf(id ID) key              { return key{id.Stream, id.Number / GenerationSize} }
func positionOf(number uint64) int { return int(number % GenerationSize) }
func (k key) id(position int) ID   { return ID{k.stream, k.index*GenerationSize + uint64(position)} }

// A set holds positions in a generation.
type set uint32

const everything = ^set(0)

func only(position int) set         { return 1 << position }
func (s set) has(position int) bool { return s&only(position) != 0 }
func (s set) count() int            { return bits.OnesCount32(uint32(s)) }

func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(bits.TrailingZeros32(uint32(rest))); {
			rest &= rest - 1
		}
	}
}

// from returns the positions in k whose numbers are at least first.
func (k key) from(first uint64) set {
	return everything << (max(first, k.id(0).Number) - k.id(0).Number)
}

// support returns the parcels that a combination is made of.
func support(packet coding.Packet) (positions set) {
	for position, coefficient := range packet.Coefficients {
		if coefficient != 0 {
			positions |= only(position)
		}
	}
	return positions
}

// generationOverhead is charged to the buffer for a generation's own memory,
// and again for its decoder's.
const generationOverhead = 2560

type generation struct {
	key
	held  set
	slots [GenerationSize]slot
	// decoder exists only while some combination is undecoded. It then has a
	// copy of every held parcel that is small enough to be coded.
	decoder *coding.Generation
	// heard has the positions that peers have sent anything of, rumoured those
	// that this node began to spread, and active those
	// with forwards left.
	heard, rumoured, active set
	hops                    int

	touched          time.Time
	bytes            int
	byAge, inRumours *list.Element
}

type slot struct {
	data     []byte
	since    time.Time
	forwards int
	// checksum is zero until the parcel is first coded.
	checksum uint64
}

// mixed returns the undecoded combinations, and the first position of each.
func (g *generation) mixed() (rows []coding.Packet, pivots set) {
	if g.decoder == nil {
		return nil, 0
	}
	for position := range GenerationSize {
		if row, held := g.decoder.Row(position); held && support(row) != only(position) {
			rows, pivots = append(rows, row), pivots|only(position)
		}
	}
	return rows, pivots
}

// A symbol is a parcel as it is coded: its length, a checksum, its bytes.
const (
	symbolHeading = 2 + 8
	maxSymbol     = symbolHeading + MaxCoded
)

// checksum must not be linear, as a CRC is, or wrong sums of right symbols would pass.
func checksum(id ID, data []byte) uint64 {
	var name wire.Encoder
	name.Text(id.Stream)
	name.Uint(id.Number)
	hash := sha256.New()
	hash.Write(name.Data)
	hash.Write(data)
	return binary.LittleEndian.Uint64(hash.Sum(nil))
}

func (g *generation) source(position int) coding.Packet {
	s := &g.slots[position]
	if s.checksum == 0 {
		s.checksum = checksum(g.id(position), s.data)
	}
	symbol := binary.LittleEndian.AppendUint16(make([]byte, 0, symbolHeading+len(s.data)), uint16(len(s.data)))
	symbol = append(binary.LittleEndian.AppendUint64(symbol, s.checksum), s.data...)
	return coding.Source(GenerationSize, position, symbol)
}

func parcelIn(symbol []byte, id ID) (data []byte, sound bool) {
	if len(symbol) < symbolHeading {
		return nil, false
	}
	end := symbolHeading + int(binary.LittleEndian.Uint16(symbol))
	if end > len(symbol) || binary.LittleEndian.Uint64(symbol[2:]) != checksum(id, symbol[symbolHeading:end]) {
		return nil, false
	}
	return bytes.Clone(symbol[symbolHeading:end]), true
}

// ErrInconsistent is the error for combinations that decode to no parcel, as
// when two sites hold different bytes under one ID. They are dropped.
var ErrInconsistent = errors.New("gossip combinations decoded to a parcel with a wrong checksum")

// A buffer holds generations, the longest untouched first.
type buffer struct {
	generations    map[key]*generation
	byAge, rumours *list.List
	parcels, bytes int
}

func newBuffer() buffer {
	return buffer{generations: map[key]*generation{}, byAge: list.New(), rumours: list.New()}
}

func (b *buffer) open(now time.Time, k key) *generation {
	g := b.generations[k]
	if g == nil {
		g = &generation{key: k, touched: now}
		g.byAge = b.byAge.PushBack(g)
		b.generations[k] = g
		b.charge(g, generationOverhead+len(k.stream))
	}
	return g
}

func (b *buffer) charge(g *generation, bytes int) {
	g.bytes += bytes
	b.bytes += bytes
}

func (b *buffer) touch(now time.Time, g *generation) {
	g.touched = now
	b.byAge.MoveToBack(g.byAge)
}

// put adds a parcel, and reports whether it was new.
func (b *buffer) put(now time.Time, g *generation, position int, data []byte) (bool, error) {
	if g.held.has(position) {
		return false, nil
	}
	b.fill(now, g, position, data)
	if g.decoder == nil || len(data) > MaxCoded {
		return true, nil
	}
	_, err := b.mix(now, g, g.source(position))
	return true, err
}

func (b *buffer) fill(now time.Time, g *generation, position int, data []byte) {
	g.held |= only(position)
	g.slots[position].data, g.slots[position].since = data, now
	b.parcels++
	b.charge(g, len(data))
	b.touch(now, g)
}

// mix adds a combination, holds the parcels that it reveals, and reports
// whether it was new.
func (b *buffer) mix(now time.Time, g *generation, packet coding.Packet) (bool, error) {
	if g.decoder == nil {
		if support(packet)&^g.held == 0 {
			return false, nil
		}
		g.decoder = coding.NewGeneration(GenerationSize)
		for position := range g.held.all() {
			if len(g.slots[position].data) <= MaxCoded {
				g.decoder.Add(g.source(position))
			}
		}
		b.charge(g, generationOverhead+g.decoder.Bytes())
	}
	before := g.decoder.Bytes()
	if !g.decoder.Add(packet) {
		return false, nil
	}
	b.charge(g, g.decoder.Bytes()-before)
	b.touch(now, g)
	for position := range (^g.held).all() {
		if symbol, decoded := g.decoder.Decoded(position); decoded {
			data, sound := parcelIn(symbol, g.id(position))
			if !sound {
				b.dropDecoder(g)
				return false, ErrInconsistent
			}
			b.fill(now, g, position, data)
		}
	}
	if _, pivots := g.mixed(); pivots == 0 {
		b.dropDecoder(g)
	}
	return true, nil
}

func (b *buffer) dropDecoder(g *generation) {
	if g.decoder != nil {
		b.charge(g, -generationOverhead-g.decoder.Bytes())
		g.decoder = nil
	}
}

// setActive changes which positions have forwards left.
func (b *buffer) setActive(g *generation, active set) {
	switch g.active = active; {
	case active != 0 && g.inRumours == nil:
		g.inRumours = b.rumours.PushBack(g)
	case active == 0 && g.inRumours != nil:
		b.rumours.Remove(g.inRumours)
		g.inRumours = nil
	}
}

// trim drops the oldest parcels until the limits hold, and all that was last
// touched before the horizon.
func (b *buffer) trim(maxBytes, maxParcels int, horizon time.Time) {
	for b.byAge.Len() > 0 {
		g := b.byAge.Front().Value.(*generation)
		if b.bytes <= maxBytes && b.parcels <= maxParcels && !g.touched.Before(horizon) {
			return
		}
		b.dropDecoder(g)
		if g.held != 0 {
			position := bits.TrailingZeros32(uint32(g.held))
			b.charge(g, -len(g.slots[position].data))
			b.parcels--
			g.held &^= only(position)
			g.slots[position] = slot{}
		}
		b.setActive(g, g.active&g.held)
		if g.held == 0 {
			b.bytes -= g.bytes
			b.byAge.Remove(g.byAge)
			delete(b.generations, g.key)
		}
	}
}
