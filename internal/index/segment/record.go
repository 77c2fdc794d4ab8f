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
// pointers: its id, the size of the rest, its Role, chunks of code, plan and claims, and its text.
type Record struct {
	// A bare pointer makes a Slot a third smaller, and matching mostly waits for slots.
	start    *byte
	idLength uint8
	kind     Kind
	// handle is 0 where it must be read from the bytes.
	handle uint32
}

// A Kind says what is done with a record that an event finds.
type Kind uint8

// The kinds. A record of none matches as its code says.
const (
	// TopicOnly says that the event's topic alone decides.
	TopicOnly Kind = 1 << iota
	// Stateful says that a match goes to the record's handle.
	Stateful
	// Planned says that a planner decides.
	Planned

	kindBits = 3
)

// A Role is what the owner of the index notes about a record.
type Role struct {
	// Handle, unless 0, numbers the record's state.
	Handle uint32
	// A Hidden record is no subscription, but finds events for several. The handle of one
	// that is Measured asks for the subject of the score, and not for the score.
	Hidden, Measured bool
	// No event finds a record that is Paused, or that is Grouped behind a hidden one.
	Paused, Grouped bool
}

func (r Role) flags() (flags byte) {
	for bit, set := range [...]bool{r.Hidden, r.Measured, r.Paused, r.Grouped} {
		if set {
			flags |= 1 << bit
		}
	}
	return flags
}

// NewRecord copies its arguments.
func NewRecord(id, text string, code, plan, claims []byte, kind Kind, role Role) Record {
	head := [6]byte{role.flags()}
	var lengths [3][5]byte
	parts := [...][]byte{
		pack.AppendUint(head[:1], role.Handle),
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
	return Record{&append(packed, text...)[0], uint8(len(id)), kind, role.Handle}
}

const sizeBytes = 4

// rest starts at the code.
func (r Record) rest() pack.Reader {
	rest := r.fromRole()[1:]
	rest.Uint()
	return rest
}

// Role returns what the record was made with.
func (r Record) Role() Role {
	rest := r.fromRole()
	flags := rest.Byte()
	return Role{rest.Uint(), flags&1 != 0, flags&2 != 0, flags&4 != 0, flags&8 != 0}
}

// Handle returns that of a Stateful record.
func (r Record) Handle() uint32 {
	if r.handle == 0 && r.kind&Stateful != 0 {
		return r.Role().Handle
	}
	return r.handle
}

// Kind returns what the record was made with.
func (r Record) Kind() Kind { return r.kind }

// Is reports whether two values stand for one record.
func (r Record) Is(other Record) bool { return r.start == other.start }

func (r Record) fromRole() pack.Reader {
	head := int(r.idLength) + sizeBytes
	size := binary.LittleEndian.Uint32(unsafe.Slice(r.start, head)[r.idLength:])
	return pack.Reader(unsafe.String(r.start, head+int(size))[head:])
}

// expect starts to fetch the record's first cache lines.
func (r Record) expect(lines int) { prefetch.Lines(r.start, lines) }

// ID returns the subscription's id.
func (r Record) ID() string { return unsafe.String(r.start, r.idLength) }

// TopicOnly reports whether the event's topic alone decides.
func (r Record) TopicOnly() bool { return r.kind&TopicOnly != 0 }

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
	// state holds a version above the kind and the id's length. Until the record is removed,
	// that version is beyond Latest and holds the handle, which spares a look at the record.
	state atomic.Uint64
}

const (
	kindShift    = 8
	versionShift = kindShift + kindBits
	neverRemoved = 1 << (63 - versionShift)
)

// Latest is later than every version in which something was removed.
const Latest = neverRemoved - 1

// Set fills a slot that no reader can see yet.
func (s *Slot) Set(r Record) {
	s.start = r.start
	s.state.Store((neverRemoved|uint64(r.Handle()))<<versionShift | uint64(r.kind)<<kindShift | uint64(r.idLength))
}

// Remove hides the record from a version on. Only one goroutine may call it.
func (s *Slot) Remove(version uint64) {
	s.state.Store(s.state.Load()&(1<<versionShift-1) | version<<versionShift)
}

// At returns the record, and whether a version of the index has it.
func (s *Slot) At(version uint64) (Record, bool) {
	state := s.state.Load()
	handle := uint32(state>>versionShift) & uint32(int64(state)>>63)
	return Record{s.start, uint8(state), Kind(state>>kindShift) & (1<<kindBits - 1), handle}, state>>versionShift > version
}
