package gossip

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"
)

// eagerPulls is how many pulls in a row may yield nothing before they slow down.
const eagerPulls = 8

type want struct {
	stream string
	// next is the owner's word. Parcels from there up to handed were given to
	// it at handedAt, and it has yet to confirm them.
	next, handed uint64
	handedAt     time.Time
	due          time.Time
	fruitless    int
}

// Want says that this site has everything of a stream below next, and needs
// the rest. It is cheap enough to call for every parcel.
func (n *Node) Want(now time.Time, stream string, next uint64) error {
	if err := (ID{stream, next}).check(); err != nil {
		return err
	}
	w := n.wants[stream]
	if w == nil && len(n.wants) == MaxWants {
		return fmt.Errorf("gossip repairs at most %d streams", MaxWants)
	}
	if w == nil {
		w = &want{stream: stream}
		n.wants[stream] = w
	} else if w.next <= next && next <= w.handed {
		// If the stream has moved, then by gossip, which should carry on.
		w.next = next
		return nil
	}
	w.next, w.handed = next, next
	w.due, w.fruitless = now.Add(n.config.Patience), 0
	return nil
}

// Forget undoes Want.
func (n *Node) Forget(stream string) { delete(n.wants, stream) }

// dueWants hands over what it can, and returns the wants whose time to be
// pulled has come, the most overdue first.
func (n *Node) dueWants(now time.Time) (due []*want) {
	var ready []*want
	for _, w := range n.wants {
		if w.handed > w.next && now.Sub(w.handedAt) > n.config.Patience {
			w.handed = w.next
		}
		if _, held := n.find(ID{w.stream, w.handed}); held {
			ready = append(ready, w)
		}
		if n.config.Style != Push && !now.Before(w.due) {
			due = append(due, w)
		}
	}
	// The order of a map must not show in the output.
	byDue := func(a, b *want) int { return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.stream, b.stream)) }
	slices.SortFunc(ready, byDue)
	slices.SortFunc(due, byDue)
	for _, w := range ready {
		n.handOver(now, w)
	}
	return due
}

func (n *Node) find(id ID) (data []byte, held bool) {
	g, position := n.buffer.generations[keyOf(id)], positionOf(id.Number)
	if g == nil || !g.held.has(position) {
		return nil, false
	}
	return g.slots[position].data, true
}

func (n *Node) handOver(now time.Time, w *want) {
	for {
		data, held := n.find(ID{w.stream, w.handed})
		if !held {
			return
		}
		n.hand(now, w, data)
	}
}

func (n *Node) hand(now time.Time, w *want, data []byte) {
	n.output.Recovered = append(n.output.Recovered, Parcel{ID{w.stream, w.handed}, data})
	w.handed++
	w.handedAt = now
}

// digest returns this round's pull, and sets the time of each want's next.
func (n *Node) digest(now time.Time, due []*want) (m message) {
	if len(n.peers) == 0 {
		return m
	}
	for _, w := range due[:min(len(due), maxRecords)] {
		pull := pull{next: ID{w.stream, w.next}}
		for k := keyOf(pull.next); !n.config.Blind && len(pull.holdings) < windowGenerations; k.index++ {
			pull.holdings = append(pull.holdings, n.holding(k))
		}
		for len(pull.holdings) > 0 && pull.holdings[len(pull.holdings)-1] == (holding{}) {
			pull.holdings = pull.holdings[:len(pull.holdings)-1]
		}
		m.pulls = append(m.pulls, pull)

		w.due = now
		if w.fruitless++; w.fruitless > eagerPulls {
			w.due = now.Add(min(n.config.Rest, n.config.Interval*time.Duration(w.fruitless-eagerPulls)))
		}
	}
	return m
}

func (n *Node) holding(k key) holding {
	g := n.buffer.generations[k]
	if g == nil {
		return holding{}
	}
	_, pivots := g.mixed()
	return holding{known: g.held, mixed: pivots}
}

// takeIn stores a received parcel or combination, and hands over what it frees.
func (n *Node) takeIn(now time.Time, p packet) (err error) {
	w := n.wants[p.stream]
	useful := false
	switch parcel := (Parcel{p.id(p.position), p.Payload}); {
	case w == nil && p.hops == 0:
		// The answer to a pull for a stream that has since been forgotten.
	case w != nil && !n.config.Multicast && p.parts()&p.from(w.next) == 0:
		// The link was faster.
	case p.Coefficients == nil && !n.fits(parcel):
		if useful = w != nil && w.handed == parcel.Number; useful {
			n.hand(now, w, bytes.Clone(p.Payload))
		}
	default:
		g := n.buffer.open(now, p.key)
		if p.Coefficients == nil {
			useful, err = n.buffer.put(now, g, p.position, bytes.Clone(p.Payload))
		} else {
			useful, err = n.buffer.mix(now, g, p.Packet)
		}
		if w == nil || n.config.Multicast {
			_, pivots := g.mixed()
			// A combination can also reveal, or shift to, positions that it does not name.
			n.startRumours(g, pivots|g.held&(p.parts()|g.heard), p.hops-1)
			g.heard |= p.parts()
		}
	}
	if !useful {
		n.stats.Useless++
		return err
	}
	n.stats.Useful++
	if w != nil {
		w.due, w.fruitless = now, 0
		n.handOver(now, w)
	}
	return err
}
