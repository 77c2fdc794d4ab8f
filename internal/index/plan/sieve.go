package plan

import "slices"

// A Sieve is a quick test that turns away most events that cannot pass a plan,
// for subscriptions that are in no segment yet.
type Sieve struct {
	// all has the bit of each key that every conjunction needs.
	all uint64
	// oneOf holds a clause from each conjunction, or else Always. The rest is 0, which is no key.
	oneOf [6]Key
}

func signatureOf(key Key) uint64 { return 1 << (key & 63) }

// Passes reports whether the event may pass the plan.
func (s *Sieve) Passes(f *Facts) bool {
	return s.all&^f.signature == 0 && slices.ContainsFunc(s.oneOf[:], f.Has)
}

// sieve takes a formula whose keys have their ids.
func (f *formulas) sieve(whole formula) Sieve {
	s := Sieve{all: ^uint64(0)}
	keys := s.oneOf[:0]
	for _, c := range whole {
		var needed uint64
		for _, index := range c.atoms {
			if a := &f.atoms[index]; a.kind == anyKey && len(a.keys) == 1 {
				needed |= signatureOf(a.keys[0].id)
			}
		}
		s.all &= needed
		clause := []wantedKey{{id: Always}}
		if index := f.narrowest(c); index >= 0 {
			clause = f.atoms[index].keys
		}
		for _, key := range clause {
			if len(keys) == cap(keys) {
				keys[0] = Always
				break
			} else if !slices.Contains(keys, key.id) {
				keys = append(keys, key.id)
			}
		}
	}
	return s
}
