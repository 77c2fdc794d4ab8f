package lang

import (
	"sync"

	"github.com/hark/hark/internal/event"
)

// A slab hands out nodes from its spare capacity, and then from the heap.
type slab[T any] []T

func (s *slab[T]) add(node T) *T {
	if len(*s) == cap(*s) {
		return new(node)
	}
	*s = append(*s, node)
	return &(*s)[len(*s)-1]
}

func (s *slab[T]) empty() {
	clear(*s)
	*s = (*s)[:0]
}

// slabs hold the commonest nodes. The zero value leaves them all to the heap.
type slabs struct {
	fields    slab[fieldAndStep]
	constants slab[Constant]
	compares  slab[Compare]
	betweens  slab[Between]
	ands      slab[withTerms[And]]
	ors       slab[withTerms[Or]]
	nots      slab[Not]
}

// withTerms has room for the terms of most conditions.
type withTerms[T And | Or] struct {
	node  T
	terms [5]Condition
}

// Most paths have one step, which then needs no allocation of its own.
type fieldAndStep struct {
	Field
	first [1]event.Step
}

var lenders = sync.Pool{New: func() any {
	const nodes = 32
	return &parser{slabs: slabs{
		make(slab[fieldAndStep], 0, nodes), make(slab[Constant], 0, nodes), make(slab[Compare], 0, nodes), make(slab[Between], 0, nodes),
		make(slab[withTerms[And]], 0, nodes), make(slab[withTerms[Or]], 0, nodes), make(slab[Not], 0, nodes),
	}}
}}

// LendQuery is ParseQuery for a caller that needs the tree only during use, and
// makes far less garbage. It returns the error of either.
func LendQuery(text string, declared Declared, use func(*Query) error) error {
	p := lenders.Get().(*parser)
	p.start(text)
	p.declared = declared
	query, err := p.wholeQuery()
	if err == nil {
		err = use(query)
	}
	p.fields.empty()
	p.constants.empty()
	p.compares.empty()
	p.betweens.empty()
	p.ands.empty()
	p.ors.empty()
	p.nots.empty()
	p.start("")
	p.declared = nil
	lenders.Put(p)
	return err
}
