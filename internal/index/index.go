// Package index finds the subscriptions that an event matches, while others are
// added and removed. It only ever skips what the evaluator would reject.
//
// Readers take a view, which is immutable but for the versioned removal of its
// slots, and so never wait. A new subscription goes to a short tail. Tails become
// segments, and segments are merged into larger ones.
package index

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/lang"
)

// An Index is safe for concurrent use.
type Index struct {
	view atomic.Pointer[view]
	// structure is not nil if topics go through a plan.Structure. That has no
	// versions, so it is changed only while no reader is between taking a view and asking it.
	structure *sync.RWMutex
	matchers  sync.Pool
	// Readers add to effort now and then, and start upkeep once it is due.
	effort, due atomic.Int64

	// The padding keeps a writer from dirtying the cache line that readers share.
	_ [64]byte

	// cutMutex lets one change of the default cut run at a time. It is taken first.
	cutMutex sync.Mutex
	// mutex guards the rest, and is taken before structure.
	mutex    sync.Mutex
	merged   *sync.Cond
	catalog  *eval.Catalog
	compiler *eval.Compiler
	planner  *plan.Planner
	counts   counts
	tail     tail
	parts    []*part
	segments []*segment.Segment
	// While there are waiters for the running merges to end, no others start in the background.
	merges, waiters int
}

// counts describe one version of the index.
type counts struct {
	version uint64
	// topicVersion is the last version that changed a subscription that the topic alone decides.
	topicVersion            uint64
	topicOnly, conditionals int
	// stateVersion is the last version that put or deleted a record with a handle.
	stateVersion uint64
	// deferred counts the records whose matches are not yet notifications.
	stateful, deferred, hidden int
}

// A view is one version of the index.
type view struct {
	counts
	segments []*segment.Segment
	tail     []segment.Slot
	sieves   []plan.Sieve
	catalog  eval.View
	plans    plan.View
}

// New returns an empty index. The structure may be nil.
func New(structure plan.Structure) *Index {
	x := &Index{catalog: eval.NewCatalog()}
	x.merged = sync.NewCond(&x.mutex)
	x.compiler = eval.NewCompiler(x.catalog)
	x.planner = plan.NewPlanner(x.compiler, structure)
	if structure != nil {
		x.structure = new(sync.RWMutex)
	}
	// A new matcher makes up for the effort that a dropped one never told of.
	x.matchers.New = func() any { return &Matcher{effort: effortLot} }
	x.due.Store(math.MaxInt64)
	x.publish()
	return x
}

func (x *Index) publish() {
	x.view.Store(&view{x.counts, x.segments, x.tail.slots, x.tail.sieves, x.catalog.View(), x.planner.View()})
}

// A Role is what the caller notes about a record.
type Role = segment.Role

// Put adds a subscription, or replaces the one with its id: every event sees the old one or
// the new one. It copies the id and the text. An unknown term or function is a *lang.Diagnostic.
func (x *Index) Put(id, text string, query *lang.Query, role Role) (stored Stored, err error) {
	x.change(func() {
		names := x.catalog.View()
		if err = cmp.Or(x.catalog.CheckRoom(), names.CheckNames(text, query)); err != nil {
			return
		}
		hashed, stateful := segment.HashID(id), x.counts.stateful
		record, sieve := x.replace(hashed, id, text, query, role)
		x.tail.add(hashed, record, sieve, x.effort.Load())
		if stored = (Stored{record.ID(), x.compiler.Parts()}); role.Handle != 0 || x.counts.stateful != stateful {
			x.counts.stateVersion = x.counts.version
		}
	})
	return stored, err
}

// Stored is what Put has made of a subscription.
type Stored struct {
	// ID is the index's own copy.
	ID string
	// Parts means nothing for a record that is Grouped.
	Parts eval.Parts
}

// replace removes the subscription with the id, if any, and returns the new one
// for the caller to place before the version is published.
func (x *Index) replace(hashed segment.HashedID, id, text string, query *lang.Query, role Role) (segment.Record, plan.Sieve) {
	// By the time that the query is compiled, the places to look for the id are in the cache.
	for _, s := range x.segments {
		s.Expect(hashed)
	}
	record, sieve := x.compile(id, text, query, role)
	x.remove(hashed)
	x.counts.add(record, 1)
	return record, sieve
}

func (x *Index) compile(id, text string, query *lang.Query, role Role) (segment.Record, plan.Sieve) {
	var kind segment.Kind
	if role.Handle != 0 {
		kind = segment.Stateful
	}
	if role.Grouped { // The hidden record holds all that it needs.
		return segment.NewRecord(id, text, eval.Nothing, nil, nil, kind, role), plan.Sieve{}
	}
	var subject lang.Expression
	if role.Measured {
		subject = query.Ranking.Measure().Subject
	}
	code := x.compiler.Compile(query, subject)
	switch {
	case role.Paused:
		return segment.NewRecord(id, text, eval.Nothing, nil, x.compiler.Claims(), kind, role), plan.Sieve{}
	case eval.IsPlanned(eval.Code(code[:1])):
		kind |= segment.Planned
	case query.Where == nil && kind == 0:
		kind = segment.TopicOnly
	}
	packed, sieve := x.planner.Plan(query)
	return segment.NewRecord(id, text, code, packed, x.compiler.Claims(), kind, role), sieve
}

// Delete removes a subscription, and reports whether it was there.
func (x *Index) Delete(id string) (found bool) {
	x.change(func() {
		stateful := x.counts.stateful
		if found = x.remove(segment.HashID(id)); x.counts.stateful != stateful {
			x.counts.stateVersion = x.counts.version
		}
	})
	return found
}

func (x *Index) change(apply func()) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	// Writers wait for merges that have fallen behind; readers never do.
	for len(x.parts) > maxParts && x.merges > 0 {
		x.merged.Wait()
	}
	if x.structure != nil {
		x.structure.Lock()
	}
	x.counts.version++
	apply()
	x.publish()
	if x.structure != nil {
		x.structure.Unlock()
	}
	x.afterChange()
}

func (c *counts) add(record segment.Record, change int) {
	if record.TopicOnly() {
		c.topicOnly, c.topicVersion = c.topicOnly+change, c.version
	} else {
		c.conditionals += change
	}
	if record.Kind()&(segment.Stateful|segment.Planned) != 0 {
		c.deferred += change
	}
	if record.Kind()&segment.Stateful != 0 {
		if c.stateful += change; record.Role().Hidden {
			c.hidden += change
		}
	}
}

// find returns the slot of a subscription, and its part unless it is in the tail.
func (x *Index) find(id segment.HashedID) (*segment.Slot, *part) {
	if slot := x.tail.find(id); slot != nil {
		return slot, nil
	}
	for _, p := range x.parts {
		if slot := p.segment.Find(id); slot != nil {
			return slot, p
		}
	}
	return nil, nil
}

func (x *Index) remove(id segment.HashedID) bool {
	slot, p := x.find(id)
	if slot == nil {
		return false
	}
	record, _ := slot.At(segment.Latest)
	slot.Remove(x.counts.version)
	packed, claims, _ := record.Parts()
	x.planner.Release(packed)
	x.catalog.ReleaseNames(claims)
	if p != nil {
		p.removed = append(p.removed, record)
	} else {
		x.catalog.Release(claims)
	}
	x.counts.add(record, -1)
	return true
}

// Len returns the number of subscriptions.
func (x *Index) Len() int {
	v := x.view.Load()
	return v.topicOnly + v.conditionals - v.hidden
}

// Stateful reports whether some record has a handle.
func (x *Index) Stateful() bool { return x.view.Load().stateful > 0 }
