// Package gossip repairs what a link missed from other sites, chosen at random.
//
// A Node is a state machine without clock, socket or randomness of its own.
// Its owner calls Hold for each parcel that it sends or relays, Want whenever
// a stream for this site moves on, and Spread for what a dying link had not
// got through. It calls Tick at least once a round and Receive for each
// message, and acts on their Output. Messages may be lost, repeated or
// reordered.
//
// While streams move, gossip sends nothing. A stream that stands still costs
// a digest of some tens of bytes each Config.Rest. A parcel crosses a link
// only to a site that lacks it for longer than Config.Patience, or after
// Spread. Gossip promises nothing: a parcel that has left every buffer must
// come from its origin's log.
package gossip

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// An ID names a parcel. The numbers of a stream rise by one, and one ID must
// always stand for the same bytes.
type ID struct {
	Stream string
	Number uint64
}

// A Parcel is what gossip repairs. Nobody may change its Data.
type Parcel struct {
	ID
	Data []byte
}

// A Message is for the Receive of a peer.
type Message struct {
	To   string
	Data []byte
}

// Output is the work that a call leaves to the node's owner.
type Output struct {
	Messages []Message
	// Recovered continues wanted streams from their next number, in order and
	// without gaps. A parcel comes again if Want has not passed it after
	// Config.Patience.
	Recovered []Parcel
}

// Stats counts what a node has done, and what it holds now.
type Stats struct {
	MessagesSent, BytesSent       uint64
	ParcelsSent, CombinationsSent uint64
	// Useful and Useless count received parcels and combinations by whether
	// they told anything new.
	Useful, Useless uint64
	Recovered       uint64
	HeldParcels     int
	HeldBytes       int
}

// A Node is one site's part in gossip. It is not safe for concurrent use.
type Node struct {
	config Config
	random *rand.Rand
	buffer buffer
	wants  map[string]*want
	// peers is sorted, and shuffled has the same in the order of the last round.
	peers, shuffled []string
	// owed is what peers were sent beyond the rounds that have passed.
	owed      map[string]int
	nextRound time.Time
	stats     Stats
	output    Output
}

// New returns a node without peers.
func New(config Config, random *rand.Rand) (*Node, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	return &Node{config: config, random: random, buffer: newBuffer(), wants: map[string]*want{}, owed: map[string]int{}}, nil
}

// SetPeers names the sites that can be reached now. Others get no answers.
func (n *Node) SetPeers(peers []string) {
	n.peers = slices.Compact(slices.Sorted(slices.Values(peers)))
	n.shuffled = slices.Clone(n.peers)
}

func (n *Node) isPeer(name string) bool {
	_, found := slices.BinarySearch(n.peers, name)
	return found
}

// Hold keeps a parcel, without copying it, for sites that turn out to lack it.
func (n *Node) Hold(now time.Time, id ID, data []byte) error {
	return n.hold(now, Parcel{id, data}, 0)
}

// Spread holds a parcel that is known not to have got through, and pushes or
// offers it from the next round on. In the Pull style it is only held.
func (n *Node) Spread(now time.Time, id ID, data []byte) error {
	return n.hold(now, Parcel{id, data}, n.config.Hops)
}

func (n *Node) hold(now time.Time, parcel Parcel, hops int) error {
	if err := parcel.check(); err != nil {
		return err
	}
	if len(parcel.Data) > MaxParcel {
		return fmt.Errorf("a parcel of %d bytes is over gossip's limit of %d", len(parcel.Data), MaxParcel)
	}
	if !n.fits(parcel) {
		return nil
	}
	g, position := n.buffer.open(now, keyOf(parcel.ID)), positionOf(parcel.Number)
	_, err := n.buffer.put(now, g, position, parcel.Data)
	n.startRumours(g, only(position), hops)
	n.trim(now)
	return err
}

func (id ID) check() error {
	if len(id.Stream) > MaxStream || id.Number > maxNumber {
		return fmt.Errorf("gossip takes streams with names of up to %d bytes and numbers below 2^63", MaxStream)
	}
	return nil
}

// fits reports whether the buffer could keep a parcel if it held nothing else.
func (n *Node) fits(parcel Parcel) bool {
	return len(parcel.Data)+len(parcel.Stream)+generationOverhead <= n.config.BufferBytes
}

func (n *Node) trim(now time.Time) {
	n.buffer.trim(n.config.BufferBytes, n.config.BufferParcels, now.Add(-n.config.Lifetime))
}

// Tick runs a round if one is due, and hands over parcels that Want has
// brought within reach.
func (n *Node) Tick(now time.Time) Output {
	due := n.dueWants(now)
	if !now.Before(n.nextRound) {
		// Keeping the beat lets a ticker with jitter run a round on nearly every tick.
		if n.nextRound = n.nextRound.Add(n.config.Interval); !n.nextRound.After(now) {
			n.nextRound = now.Add(n.config.Interval)
		}
		n.round(now, due)
	}
	n.trim(now)
	return n.takeOutput()
}

func (n *Node) round(now time.Time, due []*want) {
	for peer, owed := range n.owed {
		if n.owed[peer] = owed - n.config.RoundBytes; owed <= n.config.RoundBytes {
			delete(n.owed, peer)
		}
	}
	digest := n.digest(now, due)
	// The first steps of a shuffle choose without repeats.
	for i := range min(n.config.Fanout, len(n.peers)) {
		j := i + n.random.IntN(len(n.peers)-i)
		n.shuffled[i], n.shuffled[j] = n.shuffled[j], n.shuffled[i]
		peer := n.shuffled[i]
		n.send(peer, digest)
		switch n.config.Style {
		case Push:
			n.push(peer)
		case PushPull:
			n.offer(peer)
		}
	}
}

// Receive takes in a message, and keeps no reference to it. One that cannot
// be read changes nothing. The Output counts even beside an error.
func (n *Node) Receive(now time.Time, from string, data []byte) (Output, error) {
	received, err := decode(data)
	if err != nil {
		return Output{}, err
	}
	n.answer(now, from, received)
	n.askFor(from, received.offers)
	for _, packet := range received.packets {
		if failure := n.takeIn(now, packet); failure != nil {
			err = failure
		}
		n.trim(now)
	}
	return n.takeOutput(), err
}

func (n *Node) send(peer string, m message) {
	if m.empty() || !n.isPeer(peer) {
		return
	}
	data := m.encode()
	if len(m.packets) > 0 {
		n.owed[peer] += len(data)
	}
	n.stats.MessagesSent++
	n.stats.BytesSent += uint64(len(data))
	n.output.Messages = append(n.output.Messages, Message{peer, data})
}

func (n *Node) takeOutput() Output {
	output := n.output
	n.output = Output{}
	n.stats.Recovered += uint64(len(output.Recovered))
	return output
}

// Stats returns the node's counters.
func (n *Node) Stats() Stats {
	stats := n.stats
	stats.HeldParcels, stats.HeldBytes = n.buffer.parcels, n.buffer.bytes
	return stats
}
