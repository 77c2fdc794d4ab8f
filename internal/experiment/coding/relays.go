package coding

import (
	"errors"
	"slices"

	"github.com/hark/hark/internal/site/coding"
)

// A RelayTrial is one way to use a small network, at one loss.
type RelayTrial struct {
	Method string  `json:"method"`
	Loss   float64 `json:"loss"`
	// Mean is in steps for the chain, transmissions for the swap, and packets a step for the butterfly.
	Mean float64 `json:"mean"`
}

// An edge carries one packet a step. Node 0 is the source.
type edge struct{ from, to int }

type node struct {
	*coding.Generation
	// latest is what came in the last step.
	latest *coding.Packet
}

// A method chooses what an edge carries in a step, if anything.
type method struct {
	name   string
	choose func(e edge, nodes []node) *coding.Packet
}

// carry counts the steps until every sink has decoded a generation.
func (b *bench) carry(packets sources, edges []edge, sinks []int, m method, loss float64) (steps int, err error) {
	nodes := make([]node, slices.Max(sinks)+1)
	for i := range nodes {
		nodes[i].Generation = coding.NewGeneration(len(packets))
	}
	for _, packet := range packets {
		nodes[0].Add(packet)
	}
	carried := make([]*coding.Packet, len(edges))
	for ; slices.ContainsFunc(sinks, func(sink int) bool { return nodes[sink].Rank() < len(packets) }); steps++ {
		for i, e := range edges {
			if carried[i] = m.choose(e, nodes); b.loses(loss) {
				carried[i] = nil
			}
		}
		for i, e := range edges {
			if nodes[e.to].latest = carried[i]; carried[i] != nil {
				nodes[e.to].Add(*carried[i])
			}
		}
	}
	for _, sink := range sinks {
		err = errors.Join(err, packets.checkAll(nodes[sink].Generation))
	}
	return steps, err
}

// recoding sends a fresh combination from each node that has at least some rank.
func (b *bench) recoding(name string, field coding.Field, rank int) method {
	return method{name, func(e edge, nodes []node) *coding.Packet {
		if nodes[e.from].Rank() < rank {
			return nil
		}
		return new(nodes[e.from].Recode(field, b.random))
	}}
}

// routing sends the first packet that is routed over an edge and lacking at its end. It has
// acknowledgements that are instant, certain and free.
func routing(name string, packets int, isRouted func(e edge, index int) bool) method {
	return method{name, func(e edge, nodes []node) *coding.Packet {
		for index := range packets {
			packet, isHeld := nodes[e.from].Row(index)
			if _, hasCome := nodes[e.to].Row(index); isHeld && !hasCome && isRouted(e, index) {
				return &packet
			}
		}
		return nil
	}}
}

// tabulate gives the mean of a figure for each method at each loss.
func (b *bench) tabulate(methods []method, runs int, figure func(m method, loss float64) (float64, error)) (trials []RelayTrial, err error) {
	for _, m := range methods {
		for _, loss := range b.Losses {
			var sum float64
			for range runs {
				value, err := figure(m, loss)
				if err != nil {
					return nil, err
				}
				sum += value
			}
			trials = append(trials, RelayTrial{m.name, loss, sum / float64(runs)})
		}
	}
	return trials, nil
}

const chainLinks = 4

func (b *bench) chains(result *Result) (err error) {
	var edges []edge
	for from := range chainLinks {
		edges = append(edges, edge{from, from + 1})
	}
	packets, recode := b.newSources(b.Packets), b.recoding("recode, GF(256)", coding.GF256, 1)
	passOn := method{"code at the source only", func(e edge, nodes []node) *coding.Packet {
		if e.from == 0 {
			return recode.choose(e, nodes)
		}
		return nodes[e.from].latest
	}}
	methods := []method{
		routing("plain, each link acknowledged", b.Packets, func(edge, int) bool { return true }), passOn,
		b.recoding("decode at each relay", coding.GF256, b.Packets), b.recoding("recode, GF(2)", coding.GF2, 1), recode,
	}
	result.Chains, err = b.tabulate(methods, 20*b.Runs, func(m method, loss float64) (float64, error) {
		steps, err := b.carry(packets, edges, []int{chainLinks}, m, loss)
		return float64(steps), err
	})
	return err
}

// butterflyPackets is large, so that the three steps to fill the network count for little.
const butterflyPackets = 192

func (b *bench) butterflies(result *Result) (err error) {
	const source, left, right, join, fork, leftSink, rightSink = 0, 1, 2, 3, 4, 5, 6
	edges := []edge{
		{source, left}, {source, right}, {left, leftSink}, {right, rightSink},
		{left, join}, {right, join}, {join, fork}, {fork, leftSink}, {fork, rightSink},
	}
	// The best routing: of three packets one goes left, one right and one both ways. The first
	// two also take the middle, to reach the far sink.
	isRouted := func(e edge, index int) bool {
		goesLeft, goesRight := index%3 != 1, index%3 != 0
		switch e {
		case edge{source, left}:
			return goesLeft
		case edge{source, right}:
			return goesRight
		case edge{left, join}, edge{fork, rightSink}:
			return !goesRight
		case edge{right, join}, edge{fork, leftSink}:
			return !goesLeft
		}
		return true
	}
	packets := b.newSources(butterflyPackets)
	methods := []method{
		routing("plain, the best routing", butterflyPackets, isRouted),
		b.recoding("recode, GF(2)", coding.GF2, 1), b.recoding("recode, GF(256)", coding.GF256, 1),
	}
	result.Butterflies, err = b.tabulate(methods, b.Runs, func(m method, loss float64) (float64, error) {
		steps, err := b.carry(packets, edges, []int{leftSink, rightSink}, m, loss)
		return butterflyPackets / float64(steps), err
	})
	return err
}

// swaps has two nodes exchange a packet each through a relay that both can hear. Every
// transmission is repeated until those who need it have it.
func (b *bench) swaps(result *Result) (err error) {
	const plain, xor = "plain", "XOR"
	packets := b.newSources(2)
	result.Swaps, err = b.tabulate([]method{{name: plain}, {name: xor}}, 1000*b.Runs, func(m method, loss float64) (float64, error) {
		transmissions := 0
		transmit := func(packet coding.Packet, listeners ...*coding.Generation) {
			for ; len(listeners) > 0; transmissions++ {
				listeners = slices.DeleteFunc(listeners, func(listener *coding.Generation) bool {
					hears := !b.loses(loss)
					if hears {
						listener.Add(packet)
					}
					return hears
				})
			}
		}
		relay, ends := coding.NewGeneration(2), []*coding.Generation{coding.NewGeneration(2), coding.NewGeneration(2)}
		sum := coding.Packet{Coefficients: make([]byte, 2)}
		for i, end := range ends {
			end.Add(packets[i])
			transmit(packets[i], relay)
			heard, _ := relay.Row(i)
			if sum.AddScaled(heard, 1); m.name == plain {
				transmit(heard, ends[1-i])
			}
		}
		if m.name == xor {
			transmit(sum, ends[0], ends[1])
		}
		return float64(transmissions), errors.Join(packets.checkAll(ends[0]), packets.checkAll(ends[1]))
	})
	return err
}
