package plan

import (
	"slices"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// These keep a formula's size in step with its query's. Past them it becomes a
// necessary condition, and the evaluator decides.
const (
	maxProduct      = 32
	maxConjunctions = 1024
	maxAtoms        = 32
)

// A formula holds if any of its conjunctions does.
type formula []conjunction

// A conjunction holds if all of its atoms do. If it is loose that is only
// necessary for a match, and else it is enough.
type conjunction struct {
	atoms []int32
	loose bool
}

type atomKind uint8

const (
	anyKey atomKind = iota
	noKey
	// impliedKey is an anyKey that the other atoms imply. It only offers a place to file under.
	impliedKey
	bound
)

type atom struct {
	kind atomKind
	// test is the same for two bounds that one value must pass.
	test int32
	keys []wantedKey
	// A bound's column lacks its source until its node, if any, has been shared.
	Bound
	node lang.Node
}

// A wantedKey is a key that gets its id only if it stays in the formula.
type wantedKey struct {
	space uint32
	id    Key
	text  []byte
}

// formulas makes formulas in memory that one query after another reuses.
type formulas struct {
	atoms        []atom
	keys         []wantedKey
	texts        []byte
	lists        []int32
	conjunctions []conjunction
}

func (f *formulas) reset() {
	// The nodes and texts would keep the source of the query alive.
	clear(f.atoms)
	clear(f.keys)
	*f = formulas{f.atoms[:0], f.keys[:0], f.texts[:0], f.lists[:0], f.conjunctions[:0]}
}

// from returns the end of an arena, safe from what is appended later.
func from[T any](arena []T, start int) []T { return arena[start:len(arena):len(arena)] }

func (f *formulas) of(c conjunction) formula {
	f.conjunctions = append(f.conjunctions, c)
	return from(f.conjunctions, len(f.conjunctions)-1)
}

func (f *formulas) always() formula { return f.of(conjunction{}) }

func (f *formulas) perhaps() formula { return f.of(conjunction{loose: true}) }

func (f *formulas) atom(a atom) formula {
	f.lists = append(f.lists, int32(len(f.atoms)))
	f.atoms = append(f.atoms, a)
	return f.of(conjunction{atoms: from(f.lists, len(f.lists)-1)})
}

func (f *formulas) key(space uint32, text []byte) []wantedKey {
	f.keys = append(f.keys, wantedKey{space: space, text: text})
	return from(f.keys, len(f.keys)-1)
}

func (f *formulas) numberKey(space uint32, n value.Number) []wantedKey {
	start := len(f.texts)
	f.texts = appendNumberKey(f.texts, n)
	return f.key(space, from(f.texts, start))
}

func (f formula) setLoose(loose bool) formula {
	for i := range f {
		f[i].loose = loose
	}
	return f
}

func (f *formulas) and(a, b formula) formula {
	if len(a) > 1 && len(b) > 1 && len(a)*len(b) > maxProduct {
		b = f.weakened(b)
	}
	// A wide formula is not copied for a term that adds nothing to it.
	if len(b) == 1 && len(b[0].atoms) == 0 && !b[0].loose {
		return a
	}
	if len(b) == 1 && (len(b[0].atoms) == 0 || !slices.ContainsFunc(a, func(c conjunction) bool { return len(c.atoms) < maxAtoms })) {
		return a.setLoose(true)
	}
	start := len(f.conjunctions)
	for _, left := range a {
		for _, right := range b {
			first, room := len(f.lists), max(0, maxAtoms-len(left.atoms))
			f.lists = append(append(f.lists, left.atoms...), right.atoms[:min(room, len(right.atoms))]...)
			f.conjunctions = append(f.conjunctions, conjunction{from(f.lists, first), left.loose || right.loose || len(right.atoms) > room})
		}
	}
	return from(f.conjunctions, start)
}

// or joins the branches that are nothing but keys into one.
func (f *formulas) or(branches ...formula) formula {
	firstKey, start := len(f.keys), len(f.conjunctions)
	for _, branch := range branches {
		for _, c := range branch {
			switch {
			case len(c.atoms) == 0 && !c.loose:
				return f.always()
			case len(c.atoms) == 0:
				return f.perhaps()
			case len(c.atoms) == 1 && !c.loose && f.atoms[c.atoms[0]].kind == anyKey:
				f.keys = append(f.keys, f.atoms[c.atoms[0]].keys...)
			default:
				f.conjunctions = append(f.conjunctions, c)
			}
		}
	}
	if len(f.keys) > firstKey {
		f.atom(atom{keys: from(f.keys, firstKey)})
	}
	joined := formula(from(f.conjunctions, start))
	if len(joined) > maxConjunctions {
		return f.weakened(joined)
	}
	return joined
}

// weakened returns one conjunction that the formula implies: some key from each of its own.
func (f *formulas) weakened(wide formula) formula {
	chosen := make([]int32, len(wide))
	for i, c := range wide {
		if chosen[i] = f.narrowest(c); chosen[i] < 0 {
			return f.perhaps()
		}
	}
	slices.Sort(chosen)
	start := len(f.keys)
	for _, index := range slices.Compact(chosen) {
		f.keys = append(f.keys, f.atoms[index].keys...)
	}
	return f.atom(atom{keys: from(f.keys, start)}).setLoose(true)
}

// narrowest returns the first atom that asks for a value, or else any that asks for a key, or -1.
func (f *formulas) narrowest(c conjunction) int32 {
	found := int32(-1)
	for _, index := range c.atoms {
		if a := &f.atoms[index]; a.kind == anyKey && len(a.keys[0].text) > 0 {
			return index
		} else if a.kind == anyKey {
			found = index
		}
	}
	return found
}

// bounded weakens a formula whose conjunctions repeat long lists of keys too often.
func (f *formulas) bounded(wide formula) formula {
	if len(wide) <= maxProduct {
		return wide
	}
	keys := 0
	for _, c := range wide {
		for _, index := range c.atoms {
			keys += len(f.atoms[index].keys)
		}
	}
	if keys > maxProduct*(len(f.keys)+len(wide)) {
		return f.weakened(wide)
	}
	return wide
}
