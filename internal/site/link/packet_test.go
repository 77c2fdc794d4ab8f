package link

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func datagramOf(k kind, numbers []uint64, rest ...byte) []byte {
	return append(appendNumbers([]byte{byte(k)}, numbers...), rest...)
}

// busyLink has sent four packets, with eight symbols.
func busyLink() *Link {
	l := New(Config{NoCoding: true})
	_ = l.Send(make([]byte, 8*maxPiece))
	for l.Output(0, nil) != nil {
	}
	return l
}

var malformed = map[string][]byte{
	"empty":                     {},
	"too long":                  datagramOf(kindSource, []uint64{1, 0}, bytes.Repeat([]byte{0, 1, 0}, 400)...),
	"unknown kind":              datagramOf(9, []uint64{1}),
	"packet number 0":           datagramOf(kindPing, []uint64{0}),
	"huge packet number":        datagramOf(kindPing, []uint64{1 << 63}),
	"bytes after a ping":        datagramOf(kindPing, []uint64{1}, 0),
	"no symbol":                 datagramOf(kindSource, []uint64{1, 0}),
	"empty symbol":              datagramOf(kindSource, []uint64{1, 0}, 0, 0),
	"cut symbol":                datagramOf(kindSource, []uint64{1, 0}, 0, 5, 1),
	"symbol past the window":    datagramOf(kindSource, []uint64{1, flowWindow}, 0, 1, 0),
	"repair of nothing":         datagramOf(kindRepair, []uint64{1, 0, 0, 1}, 1, 2, 3),
	"repair too wide":           datagramOf(kindRepair, []uint64{1, 0, maxSpan + 1, 1}, 1, 2, 3),
	"no repairs":                datagramOf(kindRepair, []uint64{1, 0, 2, 0}, 1, 2, 3),
	"unequal repairs":           datagramOf(kindRepair, []uint64{1, 0, 2, 2}, 1, 2, 3, 4, 5, 6, 7),
	"ack of an unsent packet":   ack{highest: 5, received: 1, limit: flowWindow}.append(nil),
	"ack of an unsent symbol":   ack{highest: 1, received: 1, next: 9, horizon: 9, limit: flowWindow}.append(nil),
	"more received than sent":   ack{highest: 1, received: 2, limit: flowWindow}.append(nil),
	"too much room":             ack{highest: 1, received: 1, horizon: 2, limit: flowWindow + 1}.append(nil),
	"request past what is seen": ack{highest: 1, received: 1, horizon: 2, limit: 9, missing: []span{{1, 3}}}.append(nil),
}

func TestMalformedPacketsChangeNothing(t *testing.T) {
	for name, datagram := range malformed {
		l := busyLink()
		if err := l.Input(time.Millisecond, datagram); !errors.Is(err, ErrMalformed) || !reflect.DeepEqual(l, busyLink()) {
			t.Errorf("%s: %v, or the link changed", name, err)
		}
	}
}

func TestTheLargestAckFitsAndReadsBack(t *testing.T) {
	const large = maxNumber - 2*flowWindow
	want := ack{highest: large, delay: maxReportedDelay, received: 1, gaps: large, next: large, horizon: large + flowWindow, limit: large + flowWindow}
	for first := want.next; len(want.missing) < maxMissing; {
		length := uint64(1)
		if len(want.missing) < 29 { // as many as the window allows take two bytes twice
			length = 128
		}
		want.missing = append(want.missing, span{first + length, first + 2*length})
		first += 2 * length
	}
	if got, err := parse(want.append(nil)); err != nil || !reflect.DeepEqual(got.ack, want) {
		t.Errorf("got %+v, %v", got.ack, err)
	}
}

func TestAnEndlessMessageBreaksTheLink(t *testing.T) {
	l := New(Config{})
	symbol := (&queue{messages: [][]byte{make([]byte, maxPiece+1)}}).cut(maxSymbol)
	for number := range uint64(MaxMessage/maxPiece + 1) {
		if err := errors.Join(l.Err(), l.Input(0, datagramOf(kindSource, []uint64{number + 1, number}, symbol...))); err != nil {
			t.Fatalf("symbol %d: %v", number, err)
		}
		if _, ok := l.Receive(); ok {
			t.Fatal("got a message")
		}
	}
	if !errors.Is(l.Err(), ErrMalformed) {
		t.Errorf("still holds %d bytes", len(l.receiver.assembler.partial))
	}
}

func checkBounds(t *testing.T, l *Link) {
	t.Helper()
	d := &l.receiver.decoder
	if len(d.symbols) > flowWindow+maxSpan || len(d.equations) > maxEquations || l.sender.inFlight < 0 || l.sender.congestion.window < minWindow {
		t.Fatalf("%d symbols, %d equations, %d bytes in flight, %+v", len(d.symbols), len(d.equations), l.sender.inFlight, l.Stats())
	}
	for _, e := range d.equations {
		if len(e.coefficients) > maxSpan || len(e.sum) > maxSymbol {
			t.Fatalf("an equation of %d terms and %d bytes", len(e.coefficients), len(e.sum))
		}
	}
}

func TestUnsolvableRepairsTakeBoundedMemory(t *testing.T) {
	l, random := New(Config{}), rand.New(rand.NewPCG(1, 1))
	for number := range uint64(2 * maxEquations) {
		first := random.Uint64N(flowWindow - maxSpan)
		if err := l.Input(0, datagramOf(kindRepair, []uint64{number + 1, first, maxSpan, 1}, make([]byte, maxSymbol)...)); err != nil {
			t.Fatal(err)
		}
	}
	if checkBounds(t, l); len(l.receiver.decoder.equations) != maxEquations {
		t.Errorf("holds %d equations", len(l.receiver.decoder.equations))
	}
}

// FuzzInput gives a busy link a series of datagrams, each after a byte of
// length and a byte of milliseconds to wait.
func FuzzInput(f *testing.F) {
	series := func(datagrams ...[]byte) (script []byte) {
		for _, datagram := range datagrams {
			script = slices.Concat(script, []byte{byte(len(datagram)), 30}, datagram)
		}
		return script
	}
	for _, datagram := range malformed {
		f.Add(series(datagram))
	}
	f.Add(series(
		datagramOf(kindSource, []uint64{2, 1}, 0, 3, 4, 'h', 'i'),
		datagramOf(kindRepair, []uint64{3, 0, 4, 2}, 1, 2, 3, 4, 5, 6),
		datagramOf(kindSource, []uint64{1, 0}, 0, 2, 3, 'a'),
		datagramOf(kindPing, []uint64{9}),
		ack{highest: 4, received: 2, gaps: 1, next: 2, horizon: 8, limit: 99, missing: []span{{2, 6}}}.append(nil),
		ack{highest: 5, received: 3, gaps: 1, next: 8, horizon: 8, limit: 99}.append(nil),
	))
	f.Fuzz(func(t *testing.T, script []byte) {
		l, now := busyLink(), time.Duration(0)
		l.sender.config.NoCoding = false
		for len(script) >= 2 {
			datagram := script[2:min(2+int(script[0]), len(script))]
			now += time.Duration(script[1]) * time.Millisecond
			script = script[2+len(datagram):]
			if l.Input(now, datagram) == nil {
				_ = l.Send(datagram)
			}
			for ok := true; ok; {
				_, ok = l.Receive()
			}
			for out := l.Output(now, nil); out != nil; out = l.Output(now, nil) {
				if _, err := parse(out); err != nil {
					t.Fatalf("sent %x: %v", out, err)
				}
			}
			if checkBounds(t, l); l.Deadline() <= now {
				t.Fatalf("the deadline %v has passed at %v", l.Deadline(), now)
			}
		}
	})
}

// If these bytes change, so must Version.
func TestPacketsKeepTheirFormat(t *testing.T) {
	from, to := New(Config{}), New(Config{})
	var got []string
	send := func(l *Link, now time.Duration) []byte {
		datagram := l.Output(now, nil)
		got = append(got, hex.EncodeToString(datagram))
		return datagram
	}
	_ = from.Send([]byte("lost"))
	send(from, 0)
	_ = from.Send([]byte("ab"))
	_ = to.Input(0, send(from, 0))
	send(to, ackDelay)
	send(from, repairEvery)
	if want := "0101000005086c6f7374 0102010003046162 0402904e01010002fe3f0001 020300020100b67f161f6a9a"; strings.Join(got, " ") != want {
		t.Errorf("got %s", strings.Join(got, " "))
	}
}
