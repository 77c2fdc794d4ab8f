// Package crowdtest checks a ranker against sorting the whole window at each step,
// on random streams with ties, rises, falls, bursts and gaps, while subscriptions
// come and go and the ranker is saved and restored.
package crowdtest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hark/hark/internal/rank/crowds"
)

// A Script is a random history of one crowd, with the right answers.
type Script struct {
	seed  uint64
	spec  crowds.Spec
	turns []turn
}

// A turn is what happens up to a position, in the order of its fields.
type turn struct {
	removed []uint32
	added   []*plain
	// isRestored puts a copy in the ranker's place.
	isRestored bool
	now        uint64
	// point is nil if only the position moves. Then the ranker need make no step, unless isForced.
	point    []float64
	isForced bool
	// deliveries go by position, then by owner.
	deliveries []outcome
	// members are those of one subscription.
	inspected *plain
	members   []outcome
}

// NewScript returns the history that a seed gives, with the answers of an exact ranker.
func NewScript(seed uint64) *Script {
	return NewBoundedScript(seed, func(crowds.Spec, int) int { return math.MaxInt })
}

// NewBoundedScript has the answers of a ranker that keeps only so many of a subscription's best events.
func NewBoundedScript(seed uint64, capacity func(spec crowds.Spec, k int) int) *Script {
	random := rand.New(rand.NewPCG(seed, 0))
	w := writer{stream: newStream(random), capacity: capacity, now: oneOf[uint64](random, 0, 1000, 1<<62)}
	w.most = oneOf(random, 1, 1, 3, 10, 10, 20, 20, 140)
	restoreOdds := oneOf(random, 5, 60, 60, math.MaxInt)
	script := &Script{seed: seed, spec: w.spec}
	for i := range min(900, 20_000/w.most) {
		t := turn{isRestored: random.IntN(restoreOdds) == 0, isForced: random.IntN(2) == 0}
		w.comeAndGo(&t, i == 0)
		w.advance(&t)
		if len(w.subscriptions) > 0 {
			t.inspected = oneOf(random, w.subscriptions...)
			t.members = t.inspected.members(t.now)
		}
		script.turns = append(script.turns, t)
	}
	return script
}

// Spec is that of the crowd, without its limits.
func (s *Script) Spec() crowds.Spec { return s.spec }

type writer struct {
	*stream
	capacity func(crowds.Spec, int) int
	// most is the number of owners, and subscriptions has those in use, in order.
	most          int
	subscriptions []*plain
	now, events   uint64
	// expiries has those that are yet to come.
	expiries []uint64
}

func (w *writer) comeAndGo(t *turn, isFirst bool) {
	if !isFirst && w.random.IntN(40) != 0 {
		return
	}
	leaving, coming := oneOf(w.random, 0, 0, 0, 0.1, 0.1, 0.5, 1), oneOf(w.random, 0.1, 0.5, 1)
	w.subscriptions = slices.DeleteFunc(w.subscriptions, func(p *plain) bool {
		leaves := w.random.Float64() < leaving
		if leaves {
			t.removed = append(t.removed, p.owner)
		}
		return leaves
	})
	for owner := range uint32(w.most) {
		at, isTaken := slices.BinarySearchFunc(w.subscriptions, owner, func(p *plain, owner uint32) int { return cmp.Compare(p.owner, owner) })
		if !isTaken && (w.random.Float64() < coming || len(w.subscriptions) == 0) {
			k := oneOf(w.random, 1, 1, 1, 2, 2, 3, 3, 5, 9, 9, 40, 10_000)
			added := &plain{owner: owner, k: k, capacity: w.capacity(w.spec, k), centre: w.centre()}
			w.subscriptions, t.added = slices.Insert(w.subscriptions, at, added), append(t.added, added)
		}
	}
}

func (w *writer) advance(t *turn) {
	w.now += w.wait()
	t.now = w.now
	if w.random.IntN(15) != 0 {
		t.point = w.point()
	}
	for len(w.expiries) > 0 && w.expiries[0] <= w.now {
		if moment := w.expiries[0]; moment < w.now || !w.spec.IsCount || t.point == nil {
			w.step(t, moment, nil)
		}
		w.expiries = w.expiries[1:]
	}
	if t.point != nil {
		w.events++
		w.expiries = slices.Compact(append(w.expiries, w.now+w.spec.Length))
		w.step(t, w.now, t.point)
	}
}

func (w *writer) step(t *turn, now uint64, point []float64) {
	for _, p := range w.subscriptions {
		var arrival *held
		if point != nil {
			if key, ok := w.spec.Metric.Key(point, p.centre); ok {
				arrival = &held{key: key, event: w.events, expires: now + w.spec.Length}
			}
		}
		t.deliveries = p.step(now, arrival, t.deliveries)
	}
}
