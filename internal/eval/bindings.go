package eval

import (
	"slices"

	"github.com/hark/hark/internal/value"
)

type binding struct{ name, json string }

// AppendBindings appends a JSON object, unless the match of a query has no bindings.
func (e *Evaluator) AppendBindings(dst []byte, query Code) []byte {
	e.Cut(&query)
	e.bindings = e.bindings[:0]
	if e.collect(query); len(e.bindings) == 0 || e.calls.pending != 0 {
		return dst
	}
	separator := byte('{')
	for _, b := range e.bindings {
		dst, separator = append(append(value.AppendQuoted(append(dst, separator), b.name), ':'), b.json...), ','
	}
	return append(dst, '}')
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
		// A name can come again after an OR or an ANY. The later is the one that BY sees.
		json := e.fieldJSON(code.Uint())
		e.bindings = slices.DeleteFunc(e.bindings, func(b binding) bool { return b.name == string(code) })
		e.bindings = append(e.bindings, binding{string(code), json})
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

type branch struct {
	bounded
	code Code
}

// contenders returns the branches that may yet turn out to be the first of the best.
func (e *Evaluator) contenders(terms Code, branches []branch) []branch {
	leader := 0
	for terms != "" && (len(branches) == 0 || branches[leader].low < 1) {
		term := terms.Chunk()
		b := e.bounded(term, false).rounded()
		if branches = append(branches, branch{b, term}); b.low > branches[leader].low {
			leader = len(branches) - 1
		}
	}
	floor, kept := branches[leader].low, branches[:0]
	for i, b := range branches {
		if b.high > floor || b.high == floor && floor > 0 && i <= leader {
			kept = append(kept, b)
		}
	}
	return kept
}

// collectBestBranch needs no call to choose among branches without bindings.
func (e *Evaluator) collectBestBranch(terms Code) {
	branches := e.contenders(terms, make([]branch, 0, 8))
	if len(branches) == 1 {
		e.collect(branches[0].code)
	} else if slices.ContainsFunc(branches, func(b branch) bool { return hasBindings(b.code) }) {
		var rival bounded
		for _, b := range branches {
			if b.waitsFor != 0 && b.high > rival.high {
				rival = b.bounded
			}
		}
		e.settle(rival)
	}
}

func (e *Evaluator) collectBestElement(code Code) {
	s := e.sweep(code)
	if s == nil || len(s.ranked) == 0 {
		return
	}
	code.Uint()
	e.settle(s.ranked[0].bounded)
	e.inFrameOf(s.ranked[0].scope, func() { e.collect(code) })
}
