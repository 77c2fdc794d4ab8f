package ledger

import (
	"errors"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

func recordOf(requests ...[]byte) []byte {
	var record wire.Encoder
	for _, request := range requests {
		record.Bytes(request)
	}
	return record.Data
}

func keyed(data string) []byte {
	return encodeEvents(&Batch{Owner: "ann", Key: "k", Events: []notice.Event{{Topic: "a", Data: []byte(data)}}})
}

func bareLedger() *Ledger {
	return &Ledger{keys: keys{places: make(map[digest]uint64)}, dropped: make(map[place]bool)}
}

func TestKeyLastsADayOfTheLogsClock(t *testing.T) {
	l, start := bareLedger(), time.Unix(1e9, 0)
	view := &View{Catalog: catalog.New()}
	for _, c := range []struct {
		after time.Duration
		data  string
		want  answer
	}{
		{0, "{}", answer{receipt: Receipt{1, 1, false}}},
		{KeyLife, "{}", answer{receipt: Receipt{1, 1, true}}},
		{KeyLife, "{ }", answer{err: refusal.ErrKeyReused}},
		{KeyLife + time.Second, "{ }", answer{receipt: Receipt{1, 2, false}}},
	} {
		view.Clock = start.Add(c.after)
		p, answers, err := l.judge(view, recordOf(keyed(c.data)))
		if err != nil || answers[0] != c.want {
			t.Fatalf("after %v: got %v, %v; want %v", c.after, answers, err, c.want)
		}
		view.Point = p.end
	}
}

func TestChangesForAnEarlierCatalogAreDropped(t *testing.T) {
	one := [][]byte{{0}}
	p, answers, err := bareLedger().judge(&View{Catalog: catalog.New()}, recordOf(encodeChanges(0, one, 1), encodeChanges(0, one, 1), encodeChanges(1, one, 1)))
	if err != nil || len(p.steps) != 3 || answers[0].err != nil || !errors.Is(answers[1].err, errOutdated) || answers[2].err != nil {
		t.Fatalf("got %v, %v", answers, err)
	}
}

// A reader that knows only what was dropped must number steps as the rule did.
func FuzzReaderAgreesWithRule(f *testing.F) {
	d := catalog.New().Draft(time.Unix(0, 0))
	if _, _, err := d.PutSubscription(&catalog.Grant{Owner: "ann"}, catalog.SubscriptionSpec{ID: "s", Query: "x"}); err != nil {
		f.Fatal(err)
	}
	f.Add(recordOf(keyed("{}"), encodeChanges(0, d.Changes, d.Bytes), keyed("{}"), encodeEpoch(1, Layout{1, 1}), arriving(Source{}, 0, 3), arriving(Source{}, 0, 1)))
	f.Fuzz(func(t *testing.T, record []byte) {
		l := bareLedger()
		judged, _, err := l.judge(&View{Catalog: catalog.New()}, record)
		if err != nil {
			return
		}
		read, err := unpack(Point{}, record, func(index int, _ *request, _ *passage) bool { return !l.dropped[place{0, index}] })
		if err != nil || read.end != judged.end {
			t.Fatalf("got %v, %v; want %v", read, err, judged.end)
		}
		for _, step := range read.steps {
			if change, err := catalog.DecodeChange(step.Data); err == nil && step.Kind == Change {
				catalog.New().Apply(&change, step.Number, step.Time)
			}
		}
	})
}
