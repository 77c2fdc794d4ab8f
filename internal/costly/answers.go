package costly

import (
	"errors"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/wire"
)

// Answers are the outcomes of one event's calls. With them, the event can be
// matched again to the same result, and without a call.
type Answers struct {
	list []answer
	// recalled holds those from before this match. If isFinal, any other call has failed.
	recalled map[eval.CallName][]byte
	isFinal  bool
}

type answer struct {
	name eval.CallName
	// result is nil for a failure.
	result []byte
}

func (a *Answers) add(name eval.CallName, result []byte) {
	a.list = append(a.list, answer{name, result})
}

func (a *Answers) recallAll() {
	if len(a.list) > 0 {
		a.recalled = make(map[eval.CallName][]byte, len(a.list))
	}
	for _, known := range a.list {
		a.recalled[known.name] = known.result
	}
}

func (a *Answers) reset() {
	clear(a.list)
	*a = Answers{list: a.list[:0]}
}

// AnswersFormat is the version of stored answers.
const AnswersFormat = 1

// Append appends the answers in the form that Load reads, or nothing if there are none.
func (a *Answers) Append(dst []byte) []byte {
	if len(a.list) == 0 {
		return dst
	}
	e := wire.Encoder{Data: dst}
	e.Uint(AnswersFormat)
	for i := range a.list {
		e.Bytes(a.list[i].name[:])
		e.Bytes(a.list[i].result)
	}
	return e.Data
}

// Load makes stored answers the only ones that there are. It refers to data until the event ends.
func (a *Answers) Load(data []byte) error {
	d := wire.Decoder{Data: data}
	if a.isFinal = true; len(data) > 0 && d.Uint() != AnswersFormat {
		return errors.New("the answers of functions were stored in a newer format")
	}
	for len(d.Data) > 0 {
		name, result := d.Bytes(), d.Bytes()
		if len(result) == 0 {
			result = nil
		}
		if d.Check(len(name) == len(eval.CallName{})) {
			a.add(eval.CallName(name), result)
		}
	}
	return d.Err
}

// Result returns the stored result of a call, or nil.
func (a *Answers) Result(name eval.CallName) []byte {
	if a.recalled == nil {
		a.recallAll()
	}
	return a.recalled[name]
}
