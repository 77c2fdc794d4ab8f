package gossip

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/site/coding"
)

const stream = "lisbon/7/oslo"

// A network runs nodes named "0", "1"… and is the plain model of their owners:
// it knows every parcel, and fails a test that recovers a wrong one or skips one.
type network struct {
	t       *testing.T
	random  *rand.Rand
	config  Config
	now     time.Time
	nodes   map[string]*Node
	names   []string
	parcels [][]byte
	next    map[string]uint64
	loss    float64
}

func newNetwork(t *testing.T, config Config, size int, seed uint64) *network {
	w := &network{t: t, random: rand.New(rand.NewPCG(seed, 1)), config: config, now: time.Unix(1e9, 0),
		nodes: map[string]*Node{}, next: map[string]uint64{}}
	for i := range size {
		node, err := New(config, w.random)
		w.check(err)
		w.names = append(w.names, fmt.Sprint(i))
		w.nodes[fmt.Sprint(i)] = node
	}
	for i, name := range w.names {
		w.nodes[name].SetPeers(slices.Delete(slices.Clone(w.names), i, i+1))
	}
	return w
}

func (w *network) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *network) line() {
	for i, name := range w.names {
		w.nodes[name].SetPeers(slices.Concat(w.names[max(0, i-1):i], w.names[i+1:min(i+2, len(w.names))]))
	}
}

func (w *network) newParcel(size int) (ID, []byte) {
	data := make([]byte, size)
	for i := range min(size, 2000) {
		data[i] = byte(w.random.Uint32())
	}
	w.parcels = append(w.parcels, data)
	return ID{stream, uint64(len(w.parcels) - 1)}, data
}

func (w *network) hold(size int, holders ...string) {
	id, data := w.newParcel(size)
	for _, name := range holders {
		w.check(w.nodes[name].Hold(w.now, id, data))
	}
}

func (w *network) spread(size int, name string) {
	id, data := w.newParcel(size)
	w.check(w.nodes[name].Spread(w.now, id, data))
}

func (w *network) want(name string, next uint64) {
	w.next[name] = next
	w.check(w.nodes[name].Want(w.now, stream, next))
}

func (w *network) act(name string, output Output) {
	for _, parcel := range output.Recovered {
		if parcel.ID != (ID{stream, w.next[name]}) || !bytes.Equal(parcel.Data, w.parcels[parcel.Number]) {
			w.t.Fatalf("%s needs parcel %d, and got %v or wrong bytes", name, w.next[name], parcel.ID)
		}
		w.want(name, parcel.Number+1)
	}
	checkBuffer(w.t, w.nodes[name])
	for _, message := range output.Messages {
		// A message is repeated as often as it is lost.
		for copies := 0; copies == 0 || w.random.Float64() < w.loss; copies++ {
			if w.random.Float64() >= w.loss {
				answer, err := w.nodes[message.To].Receive(w.now, name, message.Data)
				w.check(err)
				w.act(message.To, answer)
			}
		}
	}
}

func (w *network) run(rounds int) {
	for range rounds {
		w.now = w.now.Add(w.config.Interval)
		for _, name := range w.names {
			w.act(name, w.nodes[name].Tick(w.now))
		}
	}
}

func (w *network) expect(name string, next int) {
	w.t.Helper()
	if w.next[name] != uint64(next) {
		w.t.Fatalf("%s has reached parcel %d, want %d; settings %+v", name, w.next[name], next, w.config)
	}
}

func (w *network) total() (sum Stats) {
	for _, node := range w.nodes {
		stats := node.Stats()
		sum.BytesSent += stats.BytesSent
		sum.ParcelsSent += stats.ParcelsSent
		sum.CombinationsSent += stats.CombinationsSent
	}
	return sum
}

// checkBuffer counts afresh what a node holds.
func checkBuffer(t *testing.T, n *Node) {
	var parcels, size, rumours int
	for _, g := range n.buffer.generations {
		size += generationOverhead + len(g.stream)
		parcels += g.held.count()
		for _, slot := range g.slots {
			size += len(slot.data)
		}
		if g.decoder != nil {
			size += generationOverhead + g.decoder.Bytes()
		}
		if g.active != 0 {
			rumours++
		}
	}
	if stats := n.Stats(); stats.HeldBytes != size || stats.HeldParcels != parcels || rumours != n.buffer.rumours.Len() ||
		size > n.config.BufferBytes || parcels > n.config.BufferParcels {
		t.Fatalf("holds %d parcels in %d bytes, and says %+v", parcels, size, stats)
	}
}

func TestPullRecoversExactlyUpToTheFirstParcelThatNobodyHolds(t *testing.T) {
	for seed := range uint64(60) {
		config := DefaultConfig()
		config.Style, config.Coded = []Style{Pull, PushPull}[seed%2], seed%3 > 0
		config.Field = []coding.Field{coding.GF256, coding.GF2}[seed/6%2]
		config.MessageParcels, config.Fanout = []int{3, 20, 1000}[seed/12%3], 1+int(seed%5)
		config.Rest, config.Lifetime = config.Interval, time.Hour
		w := newNetwork(t, config, 5, seed)
		w.loss = 0.2
		first, gap := w.random.IntN(40), 60+w.random.IntN(40)
		for number := range 100 {
			size := []int{0, 20 * MaxCoded, MaxCoded}[number%3]
			if w.random.IntN(40) > 0 {
				size = 200 + w.random.IntN(200)
			}
			if number == gap {
				w.hold(size)
			} else {
				w.hold(size, w.names[1+w.random.IntN(4)], w.names[1+w.random.IntN(4)])
			}
		}
		w.want("0", uint64(first))
		w.run(300)
		w.expect("0", gap)
		w.want("0", uint64(gap+1))
		w.run(1)
		w.expect("0", 100)
	}
}

func TestSpreadCrossesSitesThatHeldNothingAndThenEnds(t *testing.T) {
	for seed := range uint64(16) {
		config := DefaultConfig()
		config.Style, config.Coded = []Style{Push, PushPull}[seed%2], seed%4 > 1
		config.MessageParcels, config.Forwards, config.Hops = []int{7, 1000}[seed/4%2], 30, 3
		w := newNetwork(t, config, 6, seed)
		w.line()
		w.want("3", 0)
		for range 40 {
			w.spread(300, "0")
		}
		w.run(200)
		w.expect("3", 40)
		if held := w.nodes["4"].Stats().HeldBytes; held != 0 {
			t.Errorf("seed %d: %d bytes went past the destination", seed, held)
		}
		w.nodes["3"].Forget(stream)
		before := w.total()
		w.run(50)
		if after := w.total(); after != before {
			t.Errorf("seed %d: gossip goes on: %+v, then %+v", seed, before, after)
		}
	}
}

func TestHopsAndForwardsBoundARumour(t *testing.T) {
	config := DefaultConfig()
	config.Style, config.Hops, config.Forwards = Push, 2, 6
	w := newNetwork(t, config, 5, 1)
	w.line()
	w.spread(10, "0")
	w.run(20)
	for name, want := range map[string][2]int{"0": {1, 6}, "1": {1, 6}, "2": {1, 0}, "3": {0, 0}} {
		if stats := w.nodes[name].Stats(); [2]int{stats.HeldParcels, int(stats.ParcelsSent)} != want {
			t.Errorf("node %s: %+v, want held and sent %v", name, stats, want)
		}
	}
}

func TestHealthyNetworkCarriesNoParcels(t *testing.T) {
	for _, style := range Styles() {
		config := DefaultConfig()
		config.Style = style
		w := newNetwork(t, config, 4, 1)
		for number := range uint64(100) {
			w.want("0", number)
			w.hold(400, "1", "2")
			w.run(1)
		}
		w.want("0", 100)
		if sent := w.total().BytesSent; sent != 0 {
			t.Errorf("%s: a moving stream cost %d bytes", style, sent)
		}
		// Now each parcel follows a silence, and takes two rounds to arrive.
		for number := range uint64(10) {
			w.run(298)
			w.hold(400, "1", "2")
			w.run(2)
			w.want("0", 101+number)
		}
		if total := w.total(); total.ParcelsSent+total.CombinationsSent != 0 || total.BytesSent > 600*40 {
			t.Errorf("%s: ten quiet minutes cost %+v", style, total)
		}
	}
}

func TestPartialCombinationsOfSeveralPeersAddUp(t *testing.T) {
	w := newNetwork(t, DefaultConfig(), 4, 1)
	origin := generation{key: key{stream, 0}}
	var sources []coding.Packet
	for position := range 12 {
		_, origin.slots[position].data = w.newParcel(100 + position)
		sources = append(sources, origin.source(position))
	}
	for i := range 12 {
		p := packet{key: origin.key, hops: 1, Packet: coding.Combine(sources, coding.GF256, w.random)}
		node := w.nodes[w.names[1+i%3]]
		_, err := node.Receive(w.now, "origin", message{packets: []packet{p}}.encode())
		w.check(err)
		if node.Stats().HeldParcels != 0 {
			t.Fatal("a relay decoded a parcel from a third of the combinations")
		}
	}
	w.want("0", 0)
	w.run(10)
	w.expect("0", 12)
}

func TestSitesThatDisagreeYieldNoParcel(t *testing.T) {
	config := DefaultConfig()
	config.MessageParcels = 1
	w := newNetwork(t, config, 3, 1)
	w.want("0", 0)
	var failure error
	for _, name := range []string{"1", "2"} {
		for number := range uint64(2) {
			w.check(w.nodes[name].Hold(w.now, ID{stream, number}, fmt.Appendf(nil, "parcel %d of %s", number, name)))
		}
		answer, err := w.nodes[name].Receive(w.now.Add(time.Second), "0", message{pulls: []pull{{next: ID{stream, 0}}}}.encode())
		w.check(err)
		var output Output
		if output, failure = w.nodes["0"].Receive(w.now, name, answer.Messages[0].Data); len(output.Recovered) > 0 {
			t.Fatalf("recovered %q", output.Recovered[0].Data)
		}
	}
	if !errors.Is(failure, ErrInconsistent) {
		t.Errorf("the error is %v", failure)
	}
}

func TestLargestParcelsComeOnceThroughASmallBuffer(t *testing.T) {
	w := newNetwork(t, DefaultConfig(), 2, 1)
	w.nodes["0"].config.BufferBytes = minBuffer
	w.hold(MaxParcel, "1")
	w.hold(5, "1")
	w.hold(2<<20, "1")
	w.want("0", 0)
	w.run(20)
	w.expect("0", 1) // The first parcel uses up 32 rounds.
	w.run(40)
	w.expect("0", 3)
	if sent := w.total().ParcelsSent; sent != 3 {
		t.Errorf("sent %d parcels", sent)
	}
}

func TestBufferKeepsTheNewest(t *testing.T) {
	config := DefaultConfig()
	config.BufferParcels, config.BufferBytes = 50, minBuffer
	w := newNetwork(t, config, 1, 1)
	node := w.nodes["0"]
	for _, step := range []struct{ size, kept int }{{10, 50}, {100 << 10, 10}} {
		for range 100 {
			w.hold(step.size, "0")
		}
		for number := range w.parcels {
			if _, held := node.find(ID{stream, uint64(number)}); held != (number >= len(w.parcels)-step.kept) {
				t.Fatalf("parcel %d of %d: held is %v", number, len(w.parcels), held)
			}
		}
	}
	w.run(int(config.Lifetime/config.Interval) + 1)
	if stats := node.Stats(); stats.HeldBytes != 0 {
		t.Errorf("after its lifetime: %+v", stats)
	}
}

func TestUnconfirmedParcelComesAgain(t *testing.T) {
	w := newNetwork(t, DefaultConfig(), 1, 1)
	w.want("0", 0)
	w.hold(10, "0")
	for _, step := range []struct {
		after time.Duration
		want  int
	}{{0, 1}, {w.config.Patience, 0}, {w.config.Patience + 1, 1}} {
		if got := len(w.nodes["0"].Tick(w.now.Add(step.after)).Recovered); got != step.want {
			t.Errorf("after %v: %d parcels, want %d", step.after, got, step.want)
		}
	}
}

func TestEveryWantGetsItsTurnInBoundedDigests(t *testing.T) {
	w := newNetwork(t, DefaultConfig(), 2, 1)
	node, pulled := w.nodes["0"], map[string]bool{}
	for i := range MaxWants {
		w.check(node.Want(w.now, fmt.Sprint(i), 0))
	}
	if node.Want(w.now, "one more", 0) == nil || node.Hold(w.now, ID{stream, 1 << 63}, nil) == nil {
		t.Error("a limit was passed without an error")
	}
	for round := range MaxWants / maxRecords {
		digest, err := decode(node.Tick(w.now.Add(time.Duration(1+round) * time.Second)).Messages[0].Data)
		w.check(err)
		for _, pull := range digest.pulls {
			pulled[pull.next.Stream] = true
		}
	}
	if len(pulled) != MaxWants {
		t.Errorf("pulled %d streams", len(pulled))
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for i, spoil := range []func(*Config){
		func(c *Config) { c.Style = "shout" }, func(c *Config) { c.Fanout = 0 }, func(c *Config) { c.Hops = 256 },
		func(c *Config) { c.BufferBytes = 1000 }, func(c *Config) { c.RoundBytes = 0 }, func(c *Config) { c.Field = 3 },
		func(c *Config) { c.MessageParcels = maxPackets + 1 }, func(c *Config) { c.Interval = 0 },
	} {
		config := DefaultConfig()
		spoil(&config)
		if _, err := New(config, nil); err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
}
