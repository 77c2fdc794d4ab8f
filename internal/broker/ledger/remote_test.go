package ledger

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

func arriving(source Source, from, to uint64) []byte {
	a := &Arrival{Source: source, From: Mark{Step: from}, To: Mark{Step: to}}
	for seq := from + 1; seq <= to; seq++ {
		a.Events = append(a.Events, RemoteEvent{notice.Event{Seq: seq, Topic: "a", Time: time.Unix(int64(seq), 0), Data: []byte("{}")}, seq == 3})
	}
	return encodeArrival(a)
}

func TestArrivalsCountOnlyInTurn(t *testing.T) {
	east, west := Source{"east", 1}, Source{"west", 1}
	before := View{Catalog: catalog.New(), Point: Point{Clock: time.Unix(99, 0)}, Cursors: map[Source]Cursor{}}
	view := before
	p, answers, err := bareLedger().judge(&view, recordOf(
		arriving(east, 0, 2), arriving(east, 0, 2), arriving(east, 3, 4), arriving(west, 0, 1), keyed("{}"), arriving(east, 2, 3), arriving(east, 3, 3)))
	if err != nil {
		t.Fatal(err)
	}
	for i, refused := range []bool{false, true, true, false, false, false, true} {
		if errors.Is(answers[i].err, ErrOutOfTurn) != refused {
			t.Errorf("request %d: got %v", i, answers[i].err)
		}
	}
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }
	want := []*Origin{{"east", 1, at(1), false, 0}, {"east", 2, at(2), false, 0}, {"west", 1, at(1), false, 0}, nil, {"east", 3, at(3), true, 0}}
	if len(p.steps) != 1+len(want) {
		t.Fatalf("got %d steps", len(p.steps))
	}
	for i, step := range p.steps[1:] {
		if step.Seq != uint64(i+1) || step.Topic != "a" || !step.Time.Equal(before.Clock) ||
			(step.Origin == nil) != (want[i] == nil) || want[i] != nil && *step.Origin != *want[i] {
			t.Errorf("event %d is %+v from %+v", i+1, step, step.Origin)
		}
	}
	if got := view.Cursors[east]; got != (Cursor{Mark: Mark{Step: 3}, Events: 3}) || len(before.Cursors) != 0 {
		t.Errorf("the cursor is %+v, and the earlier view has %v", got, before.Cursors)
	}

	var e wire.Encoder
	encodeCursors(&e, view.Cursors)
	if read := decodeCursors(&wire.Decoder{Data: e.Data}); !maps.Equal(read, view.Cursors) {
		t.Errorf("a snapshot gives %v, want %v", read, view.Cursors)
	}
}
