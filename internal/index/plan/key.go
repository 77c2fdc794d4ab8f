// Package plan reduces a query, and an event, to the two things that the index
// knows: keys and bounds. The two sides live together because they must agree.
package plan

import (
	"encoding/binary"
	"math"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/value"
)

// A Key numbers a fact that an event has or lacks, such as "city is Oslo" or
// "the third word of the topic is air". It stands for a text within a space.
type Key = intern.ID

// Always is the key that every event has.
const Always Key = 1

// A probe is one way of getting keys from a source: a kind above a form.
type probe uint8

// A form is a value.Reading, or one of these changes to text.
type form = value.Reading

const (
	foldedForm form = 12 + iota
	strictFoldedForm
	addressForm
	formBits = 4
)

func foldedFormOf(reading value.Reading) form {
	if reading == value.AsStrictText {
		return strictFoldedForm
	}
	return foldedForm
}

// The kinds of probe. Those from existsKey on have no form.
const (
	equalKey probe = iota << formBits
	wordKey
	// The keys of these four are pieces of text, of the lengths that are in use.
	wordPrefixKey
	prefixKey
	suffixKey
	infixKey
	// readableKey says that some value can be read, or that the field holds an empty array.
	readableKey
	existsKey
	valueKey
	nullKey
	ownEmptyKey
	nestedEmptyKey
)

func (p probe) kind() probe { return p >> formBits << formBits }
func (p probe) form() form  { return form(p - p.kind()) }

// The greatest lengths, in bytes, of a prefix or suffix key, and of an infix key.
// One pass over a text finds all of the latter, with a lookup for each length in use.
const (
	maxAffix = 63
	maxInfix = 8
)

func fieldSpace(from source, p probe) uint32 { return from<<8 | uint32(p) }

// The spaces of topics lie above those of fields.
const (
	topicSpaces uint32 = 1<<31 + iota<<16
	wholeTopicSpace
	// fixedWordSpace is for patterns of one length, which it holds above the word's position.
	fixedWordSpace
	// openWordSpace is for patterns that end in > or #.
	openWordSpace
	lengthSpace
	leastLengthSpace
	// patternSpace is for whole patterns, which a Structure looks up.
	patternSpace
)

func topicKind(space uint32) uint32 { return 1 << ((space - topicSpaces) >> 16) }

func appendNumberKey(dst []byte, n value.Number) []byte {
	if n.Float == 0 {
		n.Float = 0 // Drops the sign.
	}
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, math.Float64bits(n.Float)), uint32(n.Rest))
}

// A Column is a number that an event has, or may lack. A Bound passes if it is
// at most that number, so an upper end is kept negated in a column of its own.
//
// From the top, it holds a field or shared id, a reading, and two flags.
type Column uint32

const (
	upperEnd Column = 1 << iota
	// negatedTest marks the bounds of a negation, which an empty array passes.
	negatedTest
	readingShift = iota
	sourceShift  = readingShift + formBits

	// These take the place of a reading where the source is a shared id.
	elementNumber value.Reading = 11
	sharedNumber  value.Reading = 12
	sharedDegree  value.Reading = 13
	latitude      value.Reading = 14
	longitude     value.Reading = 15
)

func columnOf(source uint32, reading value.Reading) Column {
	return Column(source)<<sourceShift | Column(reading)<<readingShift
}

func (c Column) source() uint32 { return uint32(c >> sourceShift) }

func (c Column) reading() value.Reading {
	return value.Reading(c >> readingShift & (1<<formBits - 1))
}

// Opposite returns the column of the other end of the same intervals.
func (c Column) Opposite() Column { return c ^ upperEnd }

// IsLowerEnd reports whether the column holds lower ends, other than those of negations.
func (c Column) IsLowerEnd() bool { return c&(upperEnd|negatedTest) == 0 }

// IsComputed reports whether the event's number takes more than reading a field.
func (c Column) IsComputed() bool { return c.reading() >= elementNumber }

// A Bound asks that an event's number in Column is at least Least.
type Bound struct {
	Column Column
	Least  float64
}

// orderedBytes is how many bytes textOrder takes whole.
const orderedBytes = 7

// textOrder maps text to a number that never falls as the text rises.
func textOrder(text []byte) float64 {
	var start [8]byte
	copy(start[:], text)
	return math.Float64frombits(binary.BigEndian.Uint64(start[:]) >> 2)
}

func above(f float64) float64 { return math.Nextafter(f, math.Inf(1)) }
func below(f float64) float64 { return math.Nextafter(f, math.Inf(-1)) }
