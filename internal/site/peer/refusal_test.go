package peer

import (
	"bytes"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/lossy"
)

// A recording keeps what is written to it, or what passes a relay.
type recording struct {
	mutex sync.Mutex
	items [][]byte
}

func (r *recording) Write(item []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.items = append(r.items, bytes.Clone(item))
	return len(item), nil
}

func (r *recording) pass(datagram []byte) [][]byte {
	_, _ = r.Write(datagram)
	return [][]byte{datagram}
}

func (r *recording) all() [][]byte {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.items)
}

func (r *recording) count(text string) int {
	return bytes.Count(bytes.Join(r.all(), nil), []byte(text))
}

func (r *recording) logger() *slog.Logger { return slog.New(slog.NewTextHandler(r, nil)) }

func TestWrongPeersAreRefusedAndReportedAtBothEnds(t *testing.T) {
	t.Parallel()
	for cause, config := range map[Cause]Config{
		WrongKey:     {Site: "away", Key: []byte(strings.Repeat("x", MinKey))},
		OtherVersion: {Site: "away", Protocol: 2},
		SameSite:     {Site: "home"},
	} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			var log recording
			home := open(t, Config{Site: "home", Listen: anyPort, Logger: log.logger()})
			in := open(t, Config{Site: "friend", Dial: []string{home.Address()}})
			friend, atHome := accept(t, in), accept(t, home)

			config.Dial, config.Logger = []string{home.Address()}, log.logger()
			away := open(t, config)
			testkit.Eventually(t, "refusals", func() bool { return min(home.Stats().Refusals[cause], away.Stats().Refusals[cause]) >= 2 })
			if home.Stats().Established != 1 || away.Stats().Established != 0 || log.count(explanations[cause]) < 2 {
				t.Errorf("%+v, %+v, and the log has %s", home.Stats(), away.Stats(), log.all())
			}
			transfer(t, friend, atHome, 100)
		})
	}
}

func TestRefusalsAreAllCountedAndSeldomLogged(t *testing.T) {
	var log recording
	r, start := newRefusals(log.logger()), time.Now()
	for range 100 {
		r.add("there", refusal{cause: Damaged})
	}
	r.add("there", refusal{cause: Busy})
	counts, mostLines := r.snapshot(), 1+int(time.Since(start)/logEvery)
	if counts[Damaged] != 100 || len(counts) != len(explanations) || log.count("cause=damaged") > mostLines || log.count("cause=busy") != 1 {
		t.Errorf("%v, and the log has %s", counts, log.all())
	}
}

func TestNothingTravelsInTheClear(t *testing.T) {
	t.Parallel()
	var wire recording
	home := open(t, Config{Site: "home", Listen: anyPort})
	relay := relayTo(t, home, lossy.Config{Tamper: wire.pass})
	out := accept(t, open(t, Config{Site: "a secret place", Dial: []string{relay.Address()}}))
	testkit.Check(t, out.Send(t.Context(), []byte("a secret event")))
	testkit.Must(accept(t, home).Receive(patient(t)))(t)
	if wire.count("secret") > 0 || wire.count(string(testKey)) > 0 || wire.count("hark/1.0") == 0 {
		t.Errorf("the wire carried %q", wire.all())
	}
}

func TestReplayedPacketsChangeNothing(t *testing.T) {
	t.Parallel()
	var wire recording
	var replay atomic.Bool
	var replayed atomic.Uint64
	home := open(t, Config{Site: "home", Listen: anyPort})
	relay := relayTo(t, home, lossy.Config{Tamper: func(datagram []byte) [][]byte {
		if wire.pass(datagram); replay.Swap(false) {
			replayed.Store(uint64(len(wire.all()) - 1))
			return wire.all()
		}
		return [][]byte{datagram}
	}})
	out, in := accept(t, open(t, Config{Site: "away", Dial: []string{relay.Address()}})), accept(t, home)
	transfer(t, out, in, 10, 3000, 20)
	replay.Store(true) // everything so far, the handshake too
	transfer(t, out, in, 30, 40)
	testkit.Eventually(t, "the count", func() bool { return home.Stats().Refusals[Replayed] >= replayed.Load() })

	// The same from another address gets no further than a hello.
	elsewhere := testkit.Must(net.Dial("udp", home.Address()))(t)
	defer func() { _ = elsewhere.Close() }()
	for _, datagram := range wire.all() {
		testkit.Must(elsewhere.Write(datagram))(t)
	}
	testkit.Eventually(t, "the handshake to fail", func() bool { return home.Stats().Refusals[Unfinished] > 0 })
	if transfer(t, out, in, 50); in.Stats().MessagesReceived != 7 || home.Stats().Established != 1 || replayed.Load() < 5 {
		t.Errorf("%+v, %+v", in.Stats(), home.Stats())
	}
}

// damaged returns a datagram with each of its bits flipped, with every record
// type, and cut at every length.
func damaged(datagram []byte) (versions [][]byte) {
	change := func(at int, mask byte) {
		versions = append(versions, bytes.Clone(datagram))
		versions[len(versions)-1][at] ^= mask
	}
	for at := range datagram {
		for bit := range 8 {
			change(at, 1<<bit)
		}
		versions = append(versions, bytes.Clone(datagram[:at]))
	}
	for mask := range byte(31) {
		change(0, mask+1)
	}
	return versions
}

func TestDamagedPacketsChangeNothing(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	// A few go ahead of each datagram, so that no socket's buffer overflows, and
	// so that DTLS cannot dismiss them as replays of it.
	const batchSize = 40
	wanted, injected := make(chan int, 1), make(chan int, 1)
	relay := relayTo(t, home, lossy.Config{Tamper: func(datagram []byte) [][]byte {
		select {
		case first := <-wanted:
			versions := damaged(datagram)
			batch := versions[min(first, len(versions)):min(first+batchSize, len(versions))]
			injected <- len(batch)
			return append(batch, datagram)
		default:
			return [][]byte{datagram}
		}
	}})
	out, in := accept(t, open(t, Config{Site: "away", Dial: []string{relay.Address()}})), accept(t, home)
	transfer(t, out, in, 1)
	refused := func() uint64 { return home.Stats().Refusals[Damaged] + home.Stats().Refusals[Replayed] }
	for first, count := 0, batchSize; count == batchSize; first += batchSize {
		before := refused()
		wanted <- first
		transfer(t, out, in, 5)
		count = <-injected
		testkit.Eventually(t, "every one to be counted", func() bool { return refused() >= before+uint64(count) })
	}
	if stats := home.Stats(); stats.Established != 1 || stats.Refusals[Damaged] < 200 || in.Err() != nil {
		t.Errorf("%+v, %v", stats, in.Err())
	}
}

func TestDamageOnTheWayCountsAsLoss(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	passed := 0
	relay := relayTo(t, home, lossy.Config{Tamper: func(datagram []byte) [][]byte {
		if passed++; passed%10 == 0 && classify(datagram) == encrypted {
			datagram[len(datagram)/2] ^= 1
		}
		return [][]byte{datagram}
	}})
	out, in := accept(t, open(t, Config{Site: "away", Dial: []string{relay.Address()}})), accept(t, home)
	if transfer(t, out, in, 200_000); home.Stats().Refusals[Damaged] < 10 {
		t.Errorf("%+v", home.Stats())
	}
}

func TestUnfinishedHandshakesAreBoundedAndKeepNoSiteOut(t *testing.T) {
	t.Parallel()
	var wire recording
	other := open(t, Config{Site: "other", Listen: anyPort})
	accept(t, open(t, Config{Site: "away", Dial: []string{relayTo(t, other, lossy.Config{Tamper: wire.pass}).Address()}}))
	hello := wire.all()[0]

	home := open(t, Config{Site: "home", Listen: anyPort})
	testkit.Eventually(t, "too many hellos", func() bool {
		for range 10 {
			socket := testkit.Must(net.Dial("udp", home.Address()))(t)
			t.Cleanup(func() { _ = socket.Close() })
			testkit.Must(socket.Write([]byte("not DTLS")))(t)
			testkit.Must(socket.Write(hello))(t)
		}
		return home.Stats().Refusals[Busy] > maxHandshakes
	})
	home.listener.mutex.Lock()
	pending := len(home.listener.handshakes)
	home.listener.mutex.Unlock()
	if pending > maxHandshakes || home.Stats().Refusals[Stranger] == 0 {
		t.Errorf("%d handshakes, %+v", pending, home.Stats())
	}
	transfer(t, accept(t, open(t, Config{Site: "away", Dial: []string{home.Address()}})), accept(t, home), 100)
}

func FuzzClassify(f *testing.F) {
	f.Add([]byte{23, 0xFE, 0xFD, 0, 1, 0, 0, 0, 0, 0, 1, 0, 2, 7, 7})
	f.Add([]byte{21, 0xFE, 0xFD, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 2, 51})
	f.Add([]byte{22, 0xFE, 0xFD, 0, 0, 0, 0, 0, 0, 0, 0, 0, 12, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, datagram []byte) {
		const alert, handshake, data = 21, 22, 23
		if classify(datagram) == encrypted && (datagram[4] != 1 || datagram[0] != alert && datagram[0] != data) {
			t.Error("DTLS would not authenticate this")
		}
		if opensHandshake(datagram) && (datagram[0] != handshake || datagram[13] != 1) {
			t.Error("this is no hello")
		}
	})
}
