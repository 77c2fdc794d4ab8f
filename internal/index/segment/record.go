package segment

import (
	"strings"
	"sync/atomic"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/pack"
)

// A Record is everything about one subscription, in one allocation without
// pointers: its id, chunks of code, plan and claims, and its text.
type Record struct {
	packed   string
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
	size := len(id) + len(text)
	for _, part := range parts {
		size += len(part)
	}
	var packed strings.Builder
	packed.Grow(size)
	packed.WriteString(id)
	for _, part := range parts {
		packed.Write(part)
	}
	packed.WriteString(text)
	return Record{packed.String(), uint8(len(id)), topicOnly}
}

// ID returns the subscription's id.
func (r Record) ID() string { return r.packed[:r.idLength] }

// TopicOnly reports whether the event's topic alone decides.
func (r Record) TopicOnly() bool { return r.topicOnly }

// Code returns the compiled query.
func (r Record) Code() eval.Code {
	rest := pack.Reader(r.packed[r.idLength:])
	return rest.Chunk()
}

// Parts returns the rest of the record.
func (r Record) Parts() (_ plan.Plan, claims pack.Reader, text string) {
	rest := pack.Reader(r.packed[r.idLength:])
	rest.Chunk()
	packed, claims := rest.Chunk(), rest.Chunk()
	return plan.Plan(packed), claims, string(rest)
}

// A Slot holds a Record, and the version of the index in which it was removed.
// A reader of an earlier version still sees it, which makes replacing atomic.
type Slot struct {
	packed string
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
	s.packed = r.packed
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
	return Record{s.packed, uint8(state), state&topicOnlyBit != 0}, state>>versionShift-1 >= version
}
