package coding

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/hark/hark/internal/site/coding"
	"github.com/hark/hark/internal/site/gossip"
)

// A variant is a way to choose what to send. It is plain if it has no field.
type variant struct {
	field   coding.Field
	isBlind bool
}

var variants = []variant{{0, true}, {coding.GF2, true}, {coding.GF16, true}, {coding.GF256, true}, {0, false}, {coding.GF256, false}}

func (v variant) String() string {
	name := "plain"
	if v.field != 0 {
		name = v.field.String()
	}
	if v.isBlind {
		return name + ", blind"
	}
	return name + ", digests"
}

// config has the textbook model: one peer a round, one packet a message, and nothing forgotten.
func (v variant) config(style gossip.Style) gossip.Config {
	config := gossip.DefaultConfig()
	config.Style, config.Coded, config.Field, config.Blind = style, v.field != 0, v.field, v.isBlind
	config.Fanout, config.MessageParcels, config.Multicast = 1, 1, true
	config.Forwards, config.Hops = math.MaxInt, 255
	config.Patience, config.Rest, config.Lifetime = 0, 0, mostRounds*config.Interval
	return config
}

const (
	mostRounds = 100_000
	stream     = "s"
)

// A GossipTrial carries a generation from one node to all others. Its figures are means over the runs.
type GossipTrial struct {
	Style   gossip.Style `json:"style"`
	Variant string       `json:"variant"`
	Loss    float64      `json:"loss"`
	Packets int          `json:"packets"`
	// Rounds is how long the last node took, and Latency the mean round in which a packet
	// could be read, in order.
	Rounds  float64 `json:"rounds"`
	Latency float64 `json:"latency"`
	// WireRatio is the bytes of all messages for each byte that a node needed.
	WireRatio float64 `json:"wire_ratio"`
	// Busiest is the most bytes that one node sent, over the mean.
	Busiest float64 `json:"busiest"`
}

// pulls has one node pull generations of growing size from one that has all.
func (b *bench) pulls(result *Result) error {
	for _, v := range variants {
		for packets := 1; packets < 2*b.Packets; packets *= 2 {
			trial := GossipTrial{Style: gossip.Pull, Packets: min(packets, b.Packets)}
			if err := b.disseminate(&trial, v, 2, 100*b.Runs); err != nil {
				return err
			}
			result.Pulls = append(result.Pulls, trial)
		}
	}
	return nil
}

func (b *bench) styles(result *Result) error {
	for _, style := range gossip.Styles() {
		for _, v := range variants {
			if style == gossip.Push && !v.isBlind {
				continue // A push has no digest to go by.
			}
			for _, loss := range b.Losses {
				trial := GossipTrial{Style: style, Loss: loss, Packets: b.Packets}
				if err := b.disseminate(&trial, v, b.Nodes, b.Runs); err != nil {
					return err
				}
				result.Gossip = append(result.Gossip, trial)
			}
		}
	}
	return nil
}

func (b *bench) disseminate(trial *GossipTrial, v variant, nodes, runs int) error {
	trial.Variant = v.String()
	for range runs {
		c, err := b.newCrowd(v.config(trial.Style), nodes, trial.Packets)
		if err != nil {
			return err
		}
		for c.loss = trial.Loss; c.finished < nodes-1; {
			if _, err := c.round(); err != nil {
				return err
			}
		}
		var total, most float64
		for _, node := range c.nodes {
			sent := float64(node.Stats().BytesSent)
			total, most = total+sent, max(most, sent)
		}
		needed, share := float64((nodes-1)*trial.Packets), 1/float64(runs)
		trial.Rounds += share * float64(c.rounds)
		trial.Latency += share * float64(c.waited) / needed
		trial.WireRatio += share * total / needed / float64(b.Size)
		trial.Busiest += share * most / total * float64(nodes)
	}
	return nil
}

// A ReachTrial pushes one packet until every node has forwarded it as often as it may.
type ReachTrial struct {
	Fanout   int `json:"fanout"`
	Forwards int `json:"forwards"`
	// Dead is the percentage of nodes that have failed, unknown to the others.
	Dead float64 `json:"dead"`
	// Reached is the percentage of the living that got the packet.
	Reached         float64 `json:"reached"`
	ReachedInTheory float64 `json:"reached_in_theory"`
	// Latency is the mean round in which they got it.
	Latency float64 `json:"latency"`
}

func (b *bench) reaches(result *Result) error {
	runs := 30 * b.Runs
	for _, dead := range []int{0, b.Nodes / 4} {
		for _, trial := range []ReachTrial{{Fanout: 1, Forwards: 2}, {Fanout: 1, Forwards: 4}, {Fanout: 2, Forwards: 4}, {Fanout: 4, Forwards: 4}, {Fanout: 2, Forwards: 8}} {
			config := variant{isBlind: true}.config(gossip.Push)
			config.Fanout, config.Forwards = trial.Fanout, trial.Forwards
			var reached, waited int
			for range runs {
				c, err := b.newCrowd(config, b.Nodes, 1)
				if err != nil {
					return err
				}
				c.nodes = c.nodes[:b.Nodes-dead]
				for isActive := true; isActive; {
					if isActive, err = c.round(); err != nil {
						return err
					}
				}
				reached, waited = reached+c.finished, waited+c.waited
			}
			trial.Dead = 100 * float64(dead) / float64(b.Nodes)
			trial.Reached = 100 * float64(reached) / float64(runs*(b.Nodes-dead-1))
			trial.Latency = float64(waited) / float64(max(reached, 1))
			// The share r of a large epidemic solves r = 1 − exp(−r × forwards that find a living node).
			share := 1.0
			for range 1000 {
				share = 1 - math.Exp(-share*float64(trial.Forwards)*(1-trial.Dead/100))
			}
			trial.ReachedInTheory = 100 * share
			result.Reaches = append(result.Reaches, trial)
		}
	}
	return nil
}

// A crowd is nodes that all know each other. The first has a generation, and the others want it.
type crowd struct {
	*bench
	nodes    []*gossip.Node
	packets  sources
	interval time.Duration
	loss     float64
	// read is how many packets each node has, and waited the sum of the rounds in which they came.
	read                     []int
	rounds, finished, waited int
}

func (b *bench) newCrowd(config gossip.Config, nodes, packets int) (*crowd, error) {
	c := &crowd{bench: b, packets: b.newSources(packets), interval: config.Interval, read: make([]int, nodes)}
	names := make([]string, nodes)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	var failures []error
	for i := range nodes {
		node, err := gossip.New(config, b.random)
		if err != nil {
			return nil, err
		}
		node.SetPeers(slices.Concat(names[:i], names[i+1:]))
		if c.nodes = append(c.nodes, node); i > 0 {
			// The want stays at 0 to the end, or even a blind digest would tell what has come.
			failures = append(failures, node.Want(c.now(), stream, 0))
		}
	}
	for number, packet := range c.packets {
		failures = append(failures, c.nodes[0].Spread(c.now(), gossip.ID{Stream: stream, Number: uint64(number)}, packet.Payload))
	}
	return c, errors.Join(failures...)
}

func (c *crowd) now() time.Time { return time.Unix(0, 0).Add(time.Duration(c.rounds) * c.interval) }

type letter struct {
	from int
	gossip.Message
}

// round ticks every node and carries the messages, then the answers to those, and so on.
// It reports whether there were any.
func (c *crowd) round() (bool, error) {
	if c.rounds++; c.rounds == mostRounds {
		return false, fmt.Errorf("gossip goes on after %d rounds", mostRounds)
	}
	var (
		letters []letter
		failure error
	)
	act := func(node int, output gossip.Output, err error) {
		for _, message := range output.Messages {
			letters = append(letters, letter{node, message})
		}
		failure = errors.Join(failure, err, c.take(node, output.Recovered))
	}
	for i, node := range c.nodes {
		act(i, node.Tick(c.now()), nil)
	}
	isActive := len(letters) > 0
	for ; len(letters) > 0; letters = letters[1:] {
		l := letters[0]
		if to, err := strconv.Atoi(l.To); err == nil && to < len(c.nodes) && !c.loses(c.loss) {
			output, err := c.nodes[to].Receive(c.now(), strconv.Itoa(l.from), l.Data)
			act(to, output, err)
		}
	}
	return isActive, failure
}

func (c *crowd) take(node int, recovered []gossip.Parcel) error {
	for _, parcel := range recovered {
		if err := c.packets.check(int(parcel.Number), parcel.Data); err != nil {
			return err
		}
		if int(parcel.Number) != c.read[node] {
			continue
		}
		c.waited += c.rounds
		if c.read[node]++; c.read[node] == len(c.packets) {
			c.finished++
			c.nodes[node].Forget(stream)
		}
	}
	return nil
}
