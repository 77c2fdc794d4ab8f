package gossip

import "slices"

// startRumours begins to spread the positions that have not had their turn.
func (n *Node) startRumours(g *generation, positions set, hops int) {
	if positions &^= g.rumoured; positions == 0 || hops < 1 || n.config.Style == Pull {
		return
	}
	for position := range positions.all() {
		g.slots[position].forwards = n.config.Forwards
	}
	g.rumoured |= positions
	g.hops = max(g.hops, min(hops, n.config.Hops))
	n.buffer.setActive(g, g.active|positions)
}

// rumours returns the oldest generations that are being spread.
func (n *Node) rumours() (oldest []*generation) {
	for element := n.buffer.rumours.Front(); element != nil && len(oldest) < maxRecords; element = element.Next() {
		oldest = append(oldest, element.Value.(*generation))
	}
	return oldest
}

func (n *Node) countForwards(g *generation, positions set) {
	for position := range positions.all() {
		if g.slots[position].forwards--; g.slots[position].forwards == 0 {
			n.buffer.setActive(g, g.active&^only(position))
		}
	}
}

// spreading returns every position that the rumours of a generation touch.
func (g *generation) spreading() set {
	positions := g.rumoured & g.held
	rows, _ := g.mixed()
	for _, row := range rows {
		positions |= support(row)
	}
	return positions
}

func (n *Node) push(peer string) {
	load := n.newLoad(peer)
	for _, g := range n.rumours() {
		if load.full() {
			break
		}
		choice := n.choose(g, g.spreading(), 0)
		choice.hops, choice.instead, choice.count = g.hops, g.active&g.held, g.active.count()
		parcels, combinations := load.add(choice)
		// A combination counts as a forward of any one rumour.
		others := slices.Collect((g.active &^ parcels).all())
		n.random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		for _, position := range others[:min(combinations, len(others))] {
			parcels |= only(position)
		}
		if combinations == 0 && !load.full() {
			parcels = g.active // The rest are combinations that cannot be sent, and must not wait for ever.
		}
		n.countForwards(g, parcels)
	}
	n.send(peer, message{packets: load.packets})
}

func (n *Node) offer(peer string) {
	var m message
	for _, g := range n.rumours() {
		m.offers = append(m.offers, offer{g.key, g.spreading()})
		n.countForwards(g, g.active)
	}
	n.send(peer, m)
}

// askFor asks for what is offered and not held.
func (n *Node) askFor(peer string, offers []offer) {
	var m message
	for _, offered := range offers {
		has := n.holding(offered.key)
		lacking := offered.positions &^ has.known
		if w := n.wants[offered.stream]; w != nil {
			lacking &= offered.from(w.next)
		}
		if lacking == 0 {
			continue
		}
		if n.config.Blind {
			lacking, has = offered.positions, holding{}
		}
		m.requests = append(m.requests, request{offer{offered.key, lacking}, has})
	}
	n.send(peer, m)
}
