package plan

import (
	"slices"
	"sync/atomic"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// A Planner makes plans, and keeps the keys that they use. Its methods must not
// run concurrently.
type Planner struct {
	formulas
	compiler  *eval.Compiler
	structure Structure
	table     *intern.Table[struct{}]
	// probes is indexed by field. An element is replaced, never changed, and may
	// list probes that are no longer needed.
	probes     []atomic.Pointer[[]fieldProbe]
	topicKinds uint32
	// computedKeys counts the keys of each source in computed. newComputed lists those that the query at hand adds.
	computed     []computedProbes
	computedKeys map[eval.SharedID]int
	newComputed  []eval.SharedID

	// MinDegree is the default cut to plan for. A plan also serves any higher one.
	MinDegree float64

	// threshold is the least degree, before rounding, that the condition at hand must have.
	threshold float64
	inElement bool
	// element is the field of the ANY at hand if that is the outermost, and else Root.
	element      event.Field
	hasCalls     bool
	packed       []byte
	bounds       []Bound
	boundTests   []int32
	released     Unpacked
	lastShared   lang.Node
	lastSharedID eval.SharedID
}

type fieldProbe struct {
	probe probe
	// lengths has a bit for each length of piece in use.
	lengths uint64
}

// NewPlanner returns a planner for the queries of a compiler. The structure may be nil.
func NewPlanner(compiler *eval.Compiler, structure Structure) *Planner {
	p := &Planner{compiler: compiler, structure: structure, table: intern.NewTable[struct{}](), MinDegree: eval.DefaultMinDegree}
	p.computedKeys = make(map[eval.SharedID]int)
	p.table.Acquire(topicSpaces, nil, nil) // Always
	return p
}

// Plan plans the query that the compiler compiled last. The result is valid
// until the next call.
func (p *Planner) Plan(query *lang.Query) (plan []byte, sieve Sieve) {
	if p.threshold = fuzzy.Threshold(p.MinDegree); query.HasMinDegree {
		p.threshold = fuzzy.Threshold(query.MinDegree)
	}
	whole := p.always()
	if filter := query.Filter(); filter != nil {
		p.hasCalls = query.Calls != nil
		whole = p.condition(filter, goal{})
	}
	if query.From != nil {
		whole = p.and(p.topics(query.From), whole)
	}
	p.packed, whole = p.packed[:0], p.bounded(whole)
	for _, c := range whole {
		p.pack(c)
	}
	sieve = p.sieve(whole)
	p.reset()
	p.lastShared, p.newComputed = nil, p.newComputed[:0]
	return p.packed, sieve
}

func (p *Planner) pack(c conjunction) {
	p.packed = append(p.packed, 0, 0)
	if c.loose {
		p.packed[len(p.packed)-2] = looseFlag
	}
	clauseCount, needsField := len(p.packed)-1, false
	p.bounds, p.boundTests = p.bounds[:0], p.boundTests[:0]
	for _, index := range c.atoms {
		if a := &p.atoms[index]; a.kind == bound {
			p.packed[clauseCount-1] |= p.addBound(a)
		} else {
			p.packClause(clauseCount, a.kind, a.keys)
			needsField = needsField || a.kind == anyKey && a.keys[0].space < topicSpaces
		}
	}
	if !needsField {
		p.packImplied(clauseCount, c)
	}
	p.packed = append(p.packed, byte(len(p.bounds)))
	for _, b := range p.bounds {
		p.packed = pack.AppendFloat(pack.AppendUint(p.packed, uint32(b.Column)), b.Least)
	}
}

// addBound returns splitFlag if another test has bounded the same number.
func (p *Planner) addBound(a *atom) (flags byte) {
	if a.node != nil && a.Column.source() == 0 {
		a.Column |= columnOf(p.share(a.node), 0)
	}
	for i := range p.bounds {
		if p.bounds[i].Column|upperEnd == a.Column|upperEnd && p.boundTests[i] != a.test {
			flags = splitFlag
		}
		if p.bounds[i].Column == a.Column {
			p.bounds[i].Least = max(p.bounds[i].Least, a.Least)
			return flags
		}
	}
	p.bounds, p.boundTests = append(p.bounds, a.Bound), append(p.boundTests, a.test)
	return flags
}

// share remembers its last answer, as the bounds on one node come in a row.
func (p *Planner) share(node lang.Node) eval.SharedID {
	if node != p.lastShared {
		switch n := node.(type) {
		case *eval.Place:
			p.lastSharedID = p.compiler.SharePlace(n)
		case *eval.Each:
			p.lastSharedID = p.compiler.ShareEach(n)
		case lang.Condition:
			p.lastSharedID = p.compiler.ShareCondition(n)
		case lang.Expression:
			p.lastSharedID = p.compiler.ShareExpression(n)
		}
		p.lastShared = node
	}
	return p.lastSharedID
}

// packClause adds a clause to the conjunction whose count of clauses is packed[count].
func (p *Planner) packClause(count int, kind atomKind, keys []wantedKey) {
	p.packed[count]++
	p.packed = pack.AppendUint(p.packed, uint32(len(keys))<<roleBits|uint32(kind))
	for i := range keys {
		p.packed = pack.AppendUint(p.packed, p.acquire(&keys[i]))
	}
}

func (p *Planner) acquire(key *wantedKey) Key {
	if key.id != 0 {
		p.table.Retain(key.id)
		return key.id
	}
	key.id = p.table.Acquire(key.space, key.text, nil)
	switch {
	case p.table.Uses(key.id) > 1:
	case isComputed(key.space):
		p.addComputedKey(key.space>>8&^computedSource, probe(key.space), len(key.text))
	case key.space < topicSpaces:
		p.addProbe(key.space>>8, probe(key.space), len(key.text))
	default:
		if p.topicKinds |= topicKind(key.space); key.space == patternSpace {
			p.structure.Add(string(key.text), key.id)
		}
	}
	return key.id
}

func (p *Planner) addProbe(field event.Field, wanted probe, length int) {
	if int(field) >= len(p.probes) {
		grown := make([]atomic.Pointer[[]fieldProbe], 2*field)
		for i := range p.probes {
			grown[i].Store(p.probes[i].Load())
		}
		p.probes = grown
	}
	var probes []fieldProbe
	if current := p.probes[field].Load(); current != nil {
		probes = *current
	}
	if probes, changed := withProbe(probes, wanted, length); changed {
		stored := probes // Only this copy goes to the heap.
		p.probes[field].Store(&stored)
	}
}

// withProbe returns a copy of the probes that also finds keys of some length, unless they do.
func withProbe(probes []fieldProbe, wanted probe, length int) (_ []fieldProbe, changed bool) {
	lengths := uint64(1)
	if wanted.kind() >= wordPrefixKey && wanted.kind() <= infixKey {
		lengths <<= length
	}
	at := slices.IndexFunc(probes, func(p fieldProbe) bool { return p.probe == wanted })
	if at >= 0 && probes[at].lengths&lengths != 0 {
		return probes, false
	}
	if probes = slices.Clone(probes); at < 0 {
		at, probes = len(probes), append(probes, fieldProbe{probe: wanted})
	}
	probes[at].lengths |= lengths
	return probes, true
}

// Release gives back the keys of a plan.
func (p *Planner) Release(plan Plan) {
	p.released.Reset()
	p.released.Add(plan)
	for _, key := range p.released.Keys {
		if p.table.Release(key); p.table.Uses(key) > 0 {
			continue
		}
		if space, text := p.table.Current().Entry(key); space == patternSpace {
			p.structure.Remove(string(text), key)
		} else if isComputed(space) {
			p.dropComputedKey(space >> 8 &^ computedSource)
		}
	}
}

// A View is the readers' side of a Planner. It serves all plans that were in
// use when it was taken, for as long as it is held.
type View struct {
	keys       *intern.Generation[struct{}]
	probes     []atomic.Pointer[[]fieldProbe]
	computed   []computedProbes
	structure  Structure
	topicKinds uint32
}

// View returns the view for the plans now in use.
func (p *Planner) View() View {
	return View{p.table.Current(), p.probes, p.computed, p.structure, p.topicKinds}
}

// Family returns what a key has in common with its alternatives, such as the
// other values of its field, and the least share of events that it can be
// expected to have among them.
func (v *View) Family(key Key) (family uint32, leastShare float32) {
	space, text := v.keys.Entry(key)
	switch p := probe(space); {
	case space >= topicSpaces:
	case p == equalKey|probe(value.AsBool) || p == equalKey|probe(value.AsStrictBool):
		return space, 0.5
	case p.kind() == infixKey:
		return space, min(1, 16/float32(uint64(1)<<(4*len(text))))
	case p.kind() == prefixKey && len(text) == 0:
		return space, 1
	}
	return space, 0
}
