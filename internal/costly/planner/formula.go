package planner

import "github.com/hark/hark/internal/pack"

// A Test numbers a test, or with the low bit its negation. Subscriptions share it. Planners index
// arrays by it, so the numbers should be small. One that is unused can be given to another test.
type Test uint32

// A Formula is a packed tree of AND (the minimum) and OR (the maximum) over tests. An AND of
// nothing is 1, and an OR of nothing 0. Several trees in a row are joined by AND.
type Formula = pack.Reader

// An item of a formula starts with a tag. That of an AND or OR is followed by a chunk of items.
const (
	andTag = iota
	orTag
	firstTestTag
)

// AppendTest appends a test to a formula.
func AppendTest(dst []byte, t Test) []byte { return pack.AppendUint(dst, uint32(t)+firstTestTag) }

// OpenAnd starts an AND of all that is appended until Close.
func OpenAnd(dst []byte) (grown []byte, start int) { return pack.OpenChunk(append(dst, andTag)) }

// OpenOr starts an OR of all that is appended until Close.
func OpenOr(dst []byte) (grown []byte, start int) { return pack.OpenChunk(append(dst, orTag)) }

// Close ends the AND or OR that was opened at start.
func Close(dst []byte, start int) []byte { return pack.CloseChunk(dst, start) }
