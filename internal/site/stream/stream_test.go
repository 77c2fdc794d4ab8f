package stream

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/message"
)

const tick = 100 * time.Millisecond

// A world is an origin and a home that wants every third event, with a network between them.
type world struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time
	// trouble is the chance of each mishap.
	trouble          float64
	toHome, toOrigin []message.Body

	// The origin has events numbered up to logEnd. A restart leaves it nothing else.
	logEnd, at uint64
	outlet     *Outlet
	open       *message.Open
	has        interest.Version
	resent     int

	// The home keeps its cursor, events and summary through a restart.
	cursor  ledger.Mark
	stored  []uint64
	summary interest.Version
	inlet   *Inlet
	opens   int
	// promised is the end of the origin's log when the home first took it to have its interest.
	promised   uint64
	isPromised bool
	// confirmed is the highest version that the home has taken the origin to have.
	confirmed uint64
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), summary: interest.Version{Series: 1, Step: 1}}
	w.restartHome()
	return w
}

func (w *world) restartHome() { w.inlet = NewInlet(w.cursor, 1+uint64(w.random.Uint32()), w.now) }

func (w *world) happens(chance float64) bool { return w.random.Float64() < chance }

// carry takes some messages off a queue. With trouble it loses, repeats and reorders them.
func (w *world) carry(queue *[]message.Body, most int, deliver func(message.Body)) {
	for range min(most, len(*queue)) {
		i := 0
		if w.happens(w.trouble) {
			i = w.random.IntN(len(*queue))
		}
		body := (*queue)[i]
		if !w.happens(w.trouble) {
			*queue = slices.Delete(*queue, i, i+1)
		}
		if !w.happens(w.trouble) {
			deliver(body)
		}
	}
}

func (w *world) tellProgress() {
	progress := w.outlet.Progress()
	progress.Summary = w.has
	w.toHome = append(w.toHome, progress)
}

func (w *world) atOrigin(body message.Body) {
	switch body := body.(type) {
	case *message.Open:
		w.open, w.outlet, w.has = body, NewOutlet(body.Stream), interest.Version{}
	case *message.Interest:
		if w.outlet == nil || body.Stream != w.open.Stream {
			return
		}
		if w.has == (interest.Version{}) {
			if w.at = w.open.After.Step; w.open.After == (ledger.Mark{}) {
				w.at = w.logEnd
			}
		}
		step, _ := strconv.ParseUint(string(body.Piece), 10, 64)
		w.has = interest.Version{Series: 1, Step: max(step, w.has.Step)}
	case *message.Ack:
		if w.outlet != nil && body.Stream == w.open.Stream {
			again, asked, ok := w.outlet.Ack(body)
			for _, parcel := range again {
				w.toHome, w.resent = append(w.toHome, parcel), w.resent+1
			}
			if asked {
				w.tellProgress()
			}
			if ok {
				return
			}
			w.outlet = nil
		}
		w.toHome = append(w.toHome, &message.Unknown{Stream: body.Stream})
	}
}

func (w *world) runOrigin() {
	if w.outlet == nil {
		return
	}
	for more := w.has != (interest.Version{}); more && w.outlet.HasRoom(); more = w.at < w.logEnd {
		var events [][]byte
		if w.at < w.logEnd {
			if w.at++; w.at%3 == 0 {
				events = append(events, ballast[:ballastBytes+w.at])
			}
		}
		if parcel := w.outlet.Pass(ledger.Mark{Epoch: 1, Step: w.at, Seq: w.at}, message.Gap{}, events); parcel != nil {
			w.toHome = append(w.toHome, parcel)
		}
	}
	if w.outlet.size > WindowBytes+2*ballastBytes {
		w.t.Fatalf("%d bytes are in flight", w.outlet.size)
	}
	if w.now.UnixMilli()%Beat.Milliseconds() == 0 {
		w.tellProgress()
	}
}

// An event is a part of the ballast, whose length gives its number. So windows fill, at no cost.
const ballastBytes = 100 << 10

var ballast = make([]byte, 2*ballastBytes)

func (w *world) atHome(body message.Body) {
	switch body := body.(type) {
	case *message.Parcel:
		w.inlet.Parcel(body, w.now)
	case *message.Progress:
		w.inlet.Progress(body, w.now)
	case *message.Unknown:
		if body.Stream == w.inlet.Stream() {
			w.inlet.Close()
		}
	}
}

func (w *world) runHome() {
	in := w.inlet
	acknowledge := in.Tick(w.now)
	if in.MayOpen(w.now) {
		w.opens++
		w.toOrigin = append(w.toOrigin, &message.Open{Stream: uint64(w.opens), After: in.Open(uint64(w.opens), w.now)})
	}
	if _, needs := in.Needs(w.summary); needs {
		w.toOrigin = append(w.toOrigin, &message.Interest{Stream: in.Stream(), Piece: strconv.AppendUint(nil, w.summary.Step, 10)})
		in.Offered(w.summary)
		acknowledge = true
	}
	if load, due := in.Load(w.now); due && !w.happens(w.trouble) {
		if load.From != w.cursor {
			w.t.Fatalf("a load from %+v does not continue %+v", load.From, w.cursor)
		}
		for _, parcel := range load.Parcels {
			for _, event := range parcel.Events {
				w.stored = append(w.stored, uint64(len(event)-ballastBytes))
			}
		}
		w.cursor, acknowledge = load.To, in.Stored(load, w.now) || acknowledge
	}
	if acknowledge && in.Stream() != 0 {
		w.toOrigin = append(w.toOrigin, in.Ack(w.now))
	}
	if w.confirmed = max(w.confirmed, in.Confirmed().Step); w.confirmed > 0 && !w.isPromised {
		w.promised, w.isPromised = w.logEnd, true
	}
}

func (w *world) step(messages int) {
	w.now = w.now.Add(tick)
	w.runHome()
	w.carry(&w.toOrigin, messages, w.atOrigin)
	w.runOrigin()
	w.carry(&w.toHome, messages, w.atHome)
}

// settle checks that all ends well once the trouble is over.
func (w *world) settle(messages int) {
	w.t.Helper()
	w.trouble = 0
	for range 2000 {
		w.step(messages)
	}
	if w.inlet.Confirmed() != w.summary || w.has != w.summary || w.inlet.Behind(w.now) != 0 || w.cursor.Seq != w.logEnd {
		w.t.Fatalf("at rest, %v of %v is confirmed, and the cursor is %+v of %d", w.inlet.Confirmed(), w.summary, w.cursor, w.logEnd)
	}
	from := w.promised + 1
	if len(w.stored) > 0 {
		from = min(from, w.stored[0])
	}
	var want []uint64
	for seq := from; seq <= w.logEnd; seq++ {
		if seq%3 == 0 {
			want = append(want, seq)
		}
	}
	if !slices.Equal(w.stored, want) {
		w.t.Fatalf("got %v, want %v", w.stored, want)
	}
}

func TestEventsAreStoredOnceAndInOrderThroughAnything(t *testing.T) {
	stored := 0
	for seed := range uint64(300) {
		w := newWorld(t, seed)
		w.trouble = w.random.Float64() / 4
		for range 600 {
			w.logEnd += uint64(w.random.IntN(6))
			switch w.random.IntN(100) {
			case 0:
				w.outlet = nil
			case 1:
				w.restartHome()
			case 2, 3:
				w.summary.Step++
			}
			w.step(w.random.IntN(12))
		}
		w.settle(10)
		stored += len(w.stored)
	}
	if stored < 100_000 {
		t.Errorf("only %d events were stored", stored)
	}
}

func TestSlowLinkIsNotTakenForALossyOne(t *testing.T) {
	w := newWorld(t, 1)
	for range 100 {
		w.step(1)
	}
	w.logEnd = 900
	if w.settle(1); w.resent != 0 || w.opens != 1 || len(w.stored) != 300 {
		t.Errorf("%d parcels were sent again, in %d streams, for %d events", w.resent, w.opens, len(w.stored))
	}
}

func TestOriginIsAskedOnceAndOnlyAfterGossipHadItsTurn(t *testing.T) {
	start := time.Unix(1e9, 0)
	in := NewInlet(ledger.Mark{Stream: 1, Parcel: 1}, 1, start)
	in.Parcel(&message.Parcel{Mark: ledger.Mark{Stream: 1, Parcel: 3}}, start)
	for _, c := range []struct {
		after time.Duration
		want  uint64
	}{{GossipTime - 1, 0}, {GossipTime, 1}, {time.Minute, 1}} {
		now := start.Add(c.after)
		if in.Tick(now); in.Ack(now).Rounds.Resend != c.want || in.Behind(now) != c.after {
			t.Errorf("after %v: got %+v, and %v behind", c.after, in.Ack(now), in.Behind(now))
		}
	}
}

func TestMuchThatIsReadyIsStoredInBoundedLoads(t *testing.T) {
	const parcels = 11
	now := time.Unix(1e9, 0)
	cursor := ledger.Mark{Stream: 1, Parcel: 1}
	in, events := NewInlet(cursor, 1, now), [][]byte{make([]byte, maxLoadBytes/4)}
	for n := range uint64(parcels) {
		in.Parcel(&message.Parcel{Mark: ledger.Mark{Stream: 1, Parcel: 2 + n}, Events: events}, now)
	}
	var counts []int
	for load, due := in.Load(now); due; load, due = in.Load(now) {
		if load.From != cursor || load.Parcels[0].Mark.Parcel != cursor.Parcel+1 || load.To != load.Parcels[len(load.Parcels)-1].Mark {
			t.Fatalf("after %+v comes a load from %+v to %+v", cursor, load.From, load.To)
		}
		cursor, counts = load.To, append(counts, len(load.Parcels))
		in.Stored(load, now)
	}
	if !slices.Equal(counts, []int{4, 4, 3}) {
		t.Errorf("the loads have %v parcels", counts)
	}
}
