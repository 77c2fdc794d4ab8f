package window

import (
	"cmp"
	"slices"
)

// A Digest holds what may be among the k best when a period ends.
type Digest struct {
	rules      DigestRules
	candidates []Candidate
	// Once hasBar, k picks are certain among the candidates up to bar.
	bar    Merit
	hasBar bool
	growth growth
	// places says where each key's event is, under LATEST.
	places map[string]int
}

// DigestRules say how the k are picked.
type DigestRules struct {
	K int
	// Key is that of DISTINCT or LATEST, and Repeat that of ONCE PER. Either may be zero.
	Key, Repeat KeyName
	Latest      bool
}

// HeldBack reports whether ONCE PER now holds back a key.
type HeldBack func(key string) bool

// NewDigest returns an empty digest.
func NewDigest(rules DigestRules) *Digest { return &Digest{rules: rules} }

// Wants reports whether an arrival could be picked.
func (w *Digest) Wants(merit Merit) bool { return !w.hasBar || merit.Compare(w.bar) < 0 }

// Has reports whether, under LATEST, the digest holds an event with a key.
func (w *Digest) Has(key string) bool {
	_, found := w.places[key]
	return found
}

// EachKey calls visit for each key that Has.
func (w *Digest) EachKey(visit func(key string)) {
	for key := range w.places {
		visit(key)
	}
}

// Add takes an arrival, whose event has its keys.
func (w *Digest) Add(arrival *Candidate, heldBack HeldBack, limits *Limits) {
	if w.rules.Latest {
		w.Remove(arrival.Event.Key(w.rules.Key))
	}
	w.append(arrival)
	if w.growth.add(arrival); !w.growth.isDue(len(w.candidates), w.rules.K+3, limits) {
		return
	}
	if slices.SortFunc(w.candidates, olderFirst); !w.rules.Latest {
		w.prune(heldBack)
	}
	if reserve := w.candidates[min(w.rules.K, len(w.candidates)):]; len(reserve) > 0 {
		fitting := limits.Fitting(len(reserve), func(i int) *Kept { return reserve[i].Event })
		w.candidates = slices.Delete(w.candidates, w.rules.K+fitting, len(w.candidates))
	}
	w.growth = growth{pruneAt: len(w.candidates)*3/2 + 3}
	clear(w.places)
	for at := range w.candidates {
		w.notePlace(at)
	}
}

func (w *Digest) append(c *Candidate) {
	w.candidates = append(w.candidates, *c)
	w.notePlace(len(w.candidates) - 1)
}

func (w *Digest) notePlace(at int) {
	if !w.rules.Latest {
		return
	}
	if w.places == nil {
		w.places = make(map[string]int)
	}
	w.places[w.candidates[at].Event.Key(w.rules.Key)] = at
}

// Remove drops the event with a key, under LATEST.
func (w *Digest) Remove(key string) {
	if at, found := w.places[key]; found {
		last := len(w.candidates) - 1
		w.candidates[at] = w.candidates[last]
		w.notePlace(at)
		w.candidates = slices.Delete(w.candidates, last, last+1)
		delete(w.places, key)
	}
}

func olderFirst(a, b Candidate) int {
	return cmp.Or(a.Merit.Compare(b.Merit), cmp.Compare(a.Event.Ordinal, b.Event.Ordinal))
}

// A picker goes through candidates in order.
type picker struct {
	rules    *DigestRules
	heldBack HeldBack
	used     map[label]bool
}

func (p *picker) keysOf(c *Candidate) (key, repeat label) {
	// Where both clauses name the same paths, the keys still count apart.
	return label{key: c.Event.Key(p.rules.Key)}, label{p.rules.Repeat, c.Event.Key(p.rules.Repeat)}
}

func (p *picker) picks(c *Candidate) bool {
	key, repeat := p.keysOf(c)
	if p.used[key] || p.used[repeat] || repeat.key != "" && p.heldBack(repeat.key) {
		return false
	}
	for _, l := range [...]label{key, repeat} {
		if l.key != "" {
			if p.used == nil {
				p.used = make(map[label]bool)
			}
			p.used[l] = true
		}
	}
	return true
}

// prune takes sorted candidates. A key that is free stays free until the period
// ends, but one that is held back may not stay so.
func (w *Digest) prune(heldBack HeldBack) {
	p, wanted := picker{rules: &w.rules, heldBack: heldBack}, w.rules.K
	if w.rules.Key != (KeyName{}) && w.rules.Repeat != (KeyName{}) {
		wanted *= 2 // A better event can rule out two of these picks, one by each key.
	}
	var seen map[[2]string]bool
	kept := 0
	for i := 0; i < len(w.candidates) && wanted > 0; i++ {
		c := &w.candidates[i]
		if key, repeat := p.keysOf(c); key.key != "" || repeat.key != "" {
			pair := [2]string{key.key, repeat.key}
			if seen[pair] {
				continue
			}
			if seen == nil {
				seen = make(map[[2]string]bool)
			}
			seen[pair] = true
		}
		if p.picks(c) {
			wanted--
		}
		w.candidates[kept], kept = *c, kept+1
	}
	if w.candidates = slices.Delete(w.candidates, kept, len(w.candidates)); wanted == 0 {
		w.bar, w.hasBar = w.candidates[kept-1].Merit, true
	}
}

// Pick appends what the period would deliver if it ended now.
func (w *Digest) Pick(owner uint32, heldBack HeldBack, picked []Delivery) []Delivery {
	slices.SortFunc(w.candidates, olderFirst)
	p, rank := picker{rules: &w.rules, heldBack: heldBack}, 0
	for at := range w.candidates {
		if w.notePlace(at); rank < w.rules.K && p.picks(&w.candidates[at]) {
			rank++
			picked = append(picked, w.candidates[at].Delivery(owner, rank))
		}
	}
	return picked
}

// Clear starts the next period.
func (w *Digest) Clear() { *w = Digest{rules: w.rules} }

// Save writes the digest.
func (w *Digest) Save(e *Encoder) {
	e.Count(len(w.candidates))
	for i := range w.candidates {
		e.Candidate(&w.candidates[i])
	}
	e.merit(w.bar)
	e.Bool(w.hasBar)
	e.growth(w.growth)
}

// Restore fills an empty digest.
func (w *Digest) Restore(d *Decoder) {
	for range d.Count() {
		c := d.Candidate()
		if !d.Check(!w.rules.Latest || !w.Has(c.Event.Key(w.rules.Key))) {
			return
		}
		w.append(&c)
	}
	w.bar, w.hasBar, w.growth = d.merit(), d.Bool(), d.growth()
}
