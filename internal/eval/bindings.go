package eval

import (
	"slices"

	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/value"
)

type binding struct{ name, json string }

// AppendBindings appends a JSON object, unless the match of a query has no bindings.
func (e *Evaluator) AppendBindings(dst []byte, query Code) []byte {
	e.Cut(&query)
	e.bindings = e.bindings[:0]
	e.collect(query)
	separator := byte('{')
	for _, b := range e.bindings {
		dst, separator = append(append(value.AppendQuoted(append(dst, separator), b.name), ':'), b.json...), ','
	}
	if len(e.bindings) > 0 {
		dst = append(dst, '}')
	}
	return dst
}

func hasBindings(code Code) bool {
	switch code[0] {
	case opIs:
		return hasBindings(code[1:])
	case opWaitingAnd, opWaitingOr, opWaitingAny:
		return code[1] != 0
	}
	return code[0] == opBind
}

// collect takes a condition whose degree is above 0.
func (e *Evaluator) collect(code Code) {
	if e.calls.pending != 0 || !hasBindings(code) {
		return
	}
	switch op := code.Byte(); op {
	case opIs:
		e.collect(code)
	case opBind:
		json := e.fieldJSON(code.Uint())
		if !slices.ContainsFunc(e.bindings, func(b binding) bool { return b.name == string(code) }) {
			e.bindings = append(e.bindings, binding{string(code), json})
		}
	case opWaitingAnd:
		for code.Byte(); code != ""; {
			e.collect(code.Chunk())
		}
	case opWaitingOr:
		e.collectBestBranch(code[1:])
	case opWaitingAny:
		e.collectBestElement(code[1:])
	}
}

// A branch is one of an OR, or an element of an ANY.
type branch struct {
	bounded
	code Code
}

// winner returns the first of the best branches, or -1 if a call must decide that.
// No call is needed to choose among branches without bindings.
func (e *Evaluator) winner(branches []branch) int {
	best := -1
	for i, b := range branches {
		if b.waitsFor == 0 && (best < 0 || fuzzy.Round(b.degree) > fuzzy.Round(branches[best].degree)) {
			best = i
		}
	}
	var rival bounded
	matters := best >= 0 && hasBindings(branches[best].code)
	for i, b := range branches {
		if b.waitsFor == 0 {
			continue
		}
		if best >= 0 {
			if lead := fuzzy.Round(b.degree) - fuzzy.Round(branches[best].degree); lead < 0 || lead == 0 && i > best {
				continue
			}
		}
		if matters = matters || hasBindings(b.code); rival.waitsFor == 0 {
			rival = b.bounded
		}
	}
	if rival.waitsFor != 0 && matters {
		e.settle(rival)
		return -1
	}
	return best
}

func (e *Evaluator) collectBestBranch(terms Code) {
	branches := make([]branch, 0, 8)
	for terms != "" {
		term := terms.Chunk()
		branches = append(branches, branch{e.bounded(term, false), term})
	}
	if best := e.winner(branches); best >= 0 {
		e.collect(branches[best].code)
	}
}

func (e *Evaluator) collectBestElement(code Code) {
	field, branches := code.Uint(), make([]branch, 0, 8)
	e.inElements(field, func(int) bool {
		b := e.bounded(code, false)
		branches = append(branches, branch{b, code})
		return b != bounded{degree: 1}
	})
	best := e.winner(branches)
	e.inElements(field, func(index int) bool {
		if index == best {
			e.collect(code)
		}
		return index < best
	})
}
