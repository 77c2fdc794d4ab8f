package costly

import (
	"crypto/sha256"
	"errors"

	"github.com/hark/hark/internal/wire"
)

// Answers are the outcomes of one event's calls. With them, the event can be
// matched again to the same result, and without a call.
type Answers struct {
	list []answer
	// recalled holds those from before this match. If isFinal, any other call has failed.
	recalled map[callName][]byte
	isFinal  bool
}

// A callName is a hash of a function's name and its arguments.
type callName [16]byte

type answer struct {
	name callName
	// result is nil for a failure.
	result []byte
}

func nameOf(function string, arguments []byte) callName {
	hash := sha256.Sum256(arguments)
	var room [128]byte
	hash = sha256.Sum256(append(append(room[:0], hash[:]...), function...))
	return callName(hash[:])
}

func (a *Answers) add(name callName, result []byte) { a.list = append(a.list, answer{name, result}) }

func (a *Answers) recallAll() {
	if len(a.list) > 0 {
		a.recalled = make(map[callName][]byte, len(a.list))
	}
	for _, known := range a.list {
		a.recalled[known.name] = known.result
	}
}

func (a *Answers) reset() {
	clear(a.list)
	*a = Answers{list: a.list[:0]}
}

const answersVersion = 1

// Append appends the answers in the form that Load reads, or nothing if there are none.
func (a *Answers) Append(dst []byte) []byte {
	if len(a.list) == 0 {
		return dst
	}
	e := wire.Encoder{Data: dst}
	e.Uint(answersVersion)
	for i := range a.list {
		e.Bytes(a.list[i].name[:])
		e.Bytes(a.list[i].result)
	}
	return e.Data
}

// Load makes stored answers the only ones that there are. It refers to data until the event ends.
func (a *Answers) Load(data []byte) error {
	d := wire.Decoder{Data: data}
	if a.isFinal = true; len(data) > 0 && d.Uint() != answersVersion {
		return errors.New("the answers of functions were stored in a newer format")
	}
	for len(d.Data) > 0 {
		name, result := d.Bytes(), d.Bytes()
		if len(result) == 0 {
			result = nil
		}
		if d.Check(len(name) == len(callName{})) {
			a.add(callName(name), result)
		}
	}
	return d.Err
}

// Result returns the stored result of a call, or nil.
func (a *Answers) Result(function string, arguments []byte) []byte {
	name := nameOf(function, arguments)
	for _, known := range a.list {
		if known.name == name {
			return known.result
		}
	}
	return nil
}
