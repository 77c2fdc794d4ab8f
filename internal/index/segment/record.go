package segment

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/prefetch"
)

// A Record is everything about one subscription, in one allocation without
// pointers: its id, the size of the rest, chunks of code, plan and claims, and its text.
type Record struct {
	// A bare pointer makes a Slot a third smaller, and matching mostly waits for slots.
	start    *byte
	idLength uint8
	// topicOnly says that the event's topic alone decides.
	topicOnly bool
}

// NewRecord copies its arguments.
func NewRecord(id, text string, code, plan, claims []byte, topicOnly bool) Record {
	var lengths [3][5]byte
	parts := [...][]byte{
		pack.AppendUint(lengths[0][:0], uint32(len(code))), code,
		pack.AppendUint(lengths[1][:0], uint32(len(plan))), plan,
		pack.AppendUint(lengths[2][:0], uint32(len(claims))), claims,
	}
	size := len(text)
	for _, part := range parts {
		size += len(part)
	}
	packed := binary.LittleEndian.AppendUint32(append(make([]byte, 0, len(id)+sizeBytes+size), id...), uint32(size))
	for _, part := range parts {
		packed = append(packed, part...)
	}
	return Record{&append(packed, text...)[0], uint8(len(id)), topicOnly}
}

const sizeBytes = 4

func (r Record) rest() pack.Reader {
	head := int(r.idLength) + sizeBytes
	size := binary.LittleEndian.Uint32(unsafe.Slice(r.start, head)[r.idLength:])
	return pack.Reader(unsafe.String(r.start, head+int(size))[head:])
}

// expect starts to fetch the record's first cache lines.
func (r Record) expect(lines int) { prefetch.Lines(r.start, lines) }

// ID returns the subscription's id.
func (r Record) ID() string { return unsafe.String(r.start, r.idLength) }

// TopicOnly reports whether the event's topic alone decides.
func (r Record) TopicOnly() bool { return r.topicOnly }

// Code returns the compiled query.
func (r Record) Code() eval.Code {
	rest := r.rest()
	return rest.Chunk()
}

// Parts returns the rest of the record.
func (r Record) Parts() (_ plan.Plan, claims pack.Reader, text string) {
	rest := r.rest()
	rest.Chunk()
	packed, claims := rest.Chunk(), rest.Chunk()
	return plan.Plan(packed), claims, string(rest)
}

// A Slot holds a Record, and the version of the index in which it was removed.
// A reader of an earlier version still sees it, which makes replacing atomic.
type Slot struct {
	start *byte
	// state holds the version, or 0, above topicOnly and the id's length.
	state atomic.Uint64
}

const (
	topicOnlyBit = 1 << 8
	versionShift = 9
)

// Set fills a slot that no reader can see yet.
func (s *Slot) Set(r Record) {
	state := uint64(r.idLength)
	if r.topicOnly {
		state |= topicOnlyBit
	}
	s.start = r.start
	s.state.Store(state)
}

// Remove hides the record from a version on. Only one goroutine may call it.
func (s *Slot) Remove(version uint64) { s.state.Store(s.state.Load() | version<<versionShift) }

// Latest is later than every version.
const Latest = 1<<(64-versionShift) - 1

// At returns the record, and whether a version of the index has it.
func (s *Slot) At(version uint64) (Record, bool) {
	state := s.state.Load()
	// The 0 of a record that was never removed wraps round to the greatest number.
	return Record{s.start, uint8(state), state&topicOnlyBit != 0}, state>>versionShift-1 >= version
}
