package gossip

import (
	"slices"
	"time"

	"github.com/hark/hark/internal/site/coding"
)

// maxPadding bounds combinations to so many times the mean size of their
// parcels. Parcels that differ more go plain.
const maxPadding = 2

// answer sends a peer what it pulls or requests, lowest generation first.
func (n *Node) answer(now time.Time, peer string, m message) {
	load := n.newLoad(peer)
	for _, request := range m.requests {
		if g := n.buffer.generations[request.key]; g != nil && !load.full() {
			load.add(n.chooseFor(g, request.positions, request.holding))
		}
	}
	// One stream with much to repair must not always use up the load.
	n.random.Shuffle(len(m.pulls), func(i, j int) { m.pulls[i], m.pulls[j] = m.pulls[j], m.pulls[i] })
	for _, pull := range m.pulls {
		k := keyOf(pull.next)
		for offset := 0; offset < windowGenerations && !load.full(); offset, k.index = offset+1, k.index+1 {
			g := n.buffer.generations[k]
			if g == nil {
				continue
			}
			var has holding
			if offset < len(pull.holdings) {
				has = pull.holdings[offset]
			}
			load.add(n.chooseFor(g, k.from(pull.next.Number)&^has.known&^n.underWay(now, g), has))
		}
	}
	n.send(peer, message{packets: load.packets})
}

// underWay returns the parcels that a link may yet deliver.
func (n *Node) underWay(now time.Time, g *generation) (positions set) {
	for position := range (g.held &^ g.rumoured).all() {
		if now.Sub(g.slots[position].since) < n.config.Patience {
			positions |= only(position)
		}
	}
	return positions
}

// A choice is what could be sent of one generation.
type choice struct {
	*generation
	hops int
	// Either count combinations of parcels and rows go, or the parcels of instead.
	parcels, instead set
	rows             []coding.Packet
	count            int
}

// choose finds what is held that tells of wanted parcels, and involves no
// others but known ones.
func (n *Node) choose(g *generation, wanted, known set) choice {
	c := choice{generation: g, parcels: g.held & wanted}
	if n.config.Coded {
		rows, _ := g.mixed()
		c.rows = slices.DeleteFunc(rows, func(row coding.Packet) bool {
			return support(row)&wanted == 0 || support(row)&^(wanted|known) != 0
		})
	}
	return c
}

func (n *Node) chooseFor(g *generation, wanted set, has holding) choice {
	c := n.choose(g, wanted, has.known)
	touched := c.parcels
	for _, row := range c.rows {
		touched |= support(row)
	}
	// Each combination that the peer holds stands in for one parcel. Even if
	// they stand in for all, one more may be what unlocks them.
	c.count = min(c.parcels.count()+len(c.rows), max(1, (touched&^has.known&^has.mixed).count()))
	c.instead = c.parcels
	if touched&^g.spreading() == 0 {
		c.hops = g.hops
	}
	return c
}

// A load is the packets for one message, and the room that is left.
type load struct {
	node         *Node
	packets      []packet
	bytes, count int
}

func (n *Node) newLoad(peer string) load {
	if !n.isPeer(peer) {
		return load{}
	}
	return load{node: n, bytes: n.config.RoundBytes - n.owed[peer], count: n.config.MessageParcels}
}

func (l *load) full() bool { return l.bytes <= 0 || l.count == 0 }

// take adds a packet if there is room, which there always is for the first.
func (l *load) take(p packet) bool {
	size := packetHeading + len(p.stream) + len(p.Payload)
	if l.full() || len(l.packets) > 0 && size > l.bytes {
		l.count = 0
		return false
	}
	l.packets, l.bytes, l.count = append(l.packets, p), l.bytes-size, l.count-1
	return true
}

// add takes as much of a choice as fits, and says what that was.
func (l *load) add(c choice) (parcels set, combinations int) {
	var total, longest int
	for position := range c.parcels.all() {
		size := symbolHeading + len(c.slots[position].data)
		total, longest = total+size, max(longest, size)
	}
	number := c.parcels.count()
	allFit := number <= l.count && total+number*(packetHeading+len(c.stream)) <= l.bytes
	switch {
	case longest > maxSymbol || longest*number > maxPadding*total:
		// In order, as a buffer may have no room for large parcels that come early.
		return l.addPlain(c, false), 0
	case !l.node.config.Coded:
		return l.addPlain(c, !allFit), 0
	case len(c.rows) == 0 && (number <= 1 || allFit && c.count == number):
		// Combinations could only delay these, or turn out dependent.
		return l.addPlain(c, false), 0
	}
	return 0, l.addCombinations(c)
}

// addPlain shuffles so that the partial answers of several peers overlap less.
func (l *load) addPlain(c choice, shuffled bool) (sent set) {
	order := slices.Collect(c.instead.all())
	if shuffled {
		l.node.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	for _, position := range order {
		if !l.take(packet{c.key, c.hops, position, coding.Packet{Payload: c.slots[position].data}}) {
			break
		}
		sent |= only(position)
		l.node.stats.ParcelsSent++
	}
	return sent
}

func (l *load) addCombinations(c choice) (sent int) {
	sources := c.rows
	for position := range c.parcels.all() {
		sources = append(sources, c.source(position))
	}
	for sent < c.count && !l.full() {
		combination := coding.Combine(sources, l.node.config.Field, l.node.random)
		if support(combination) != 0 && l.take(packet{key: c.key, hops: c.hops, Packet: combination}) {
			sent++
			l.node.stats.CombinationsSent++
		}
	}
	return sent
}
