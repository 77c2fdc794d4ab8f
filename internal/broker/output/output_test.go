package output

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/notice"
)

// randomRecord returns a record, and what its feeds should hold.
func randomRecord(random *rand.Rand, b *Builder, steps uint64) ([]byte, map[catalog.Feed][]Note) {
	want := make(map[catalog.Feed][]Note)
	for step := uint64(11); step <= 10+steps; step++ {
		event := notice.Event{Seq: step, Topic: "a", Time: time.Unix(int64(step), 5).UTC(), Data: fmt.Append(nil, step)}
		b.Begin(step, event.Time, &event)
		lot := make(map[catalog.Feed][]Note)
		for _, id := range random.Perm(random.IntN(40)) {
			feed := catalog.Feed(2 + random.IntN(5)<<(9*random.IntN(5)))
			n := notice.Notification{Subscription: fmt.Sprint(id), Degree: float64(1+random.IntN(3)) / 3, Cleared: id%7 == 0}
			if id%5 == 0 {
				n.Rank, n.Score, n.Bindings, n.Event = 2, random.NormFloat64(), `{"x":1}`, &notice.Event{Seq: 1, Topic: "b", Time: time.Unix(1, 0).UTC(), Data: []byte("{}")}
			}
			b.Add(feed, &n)
			lot[feed] = append(lot[feed], Note{Place{}, n.Subscription, n.Degree, n.Score, n.Rank, n.Cleared, n.Bindings, event.Time, *cmp.Or(n.Event, &event)})
		}
		for feed, notes := range lot {
			slices.SortFunc(notes, func(a, b Note) int {
				return cmp.Or(cmp.Compare(b.Degree, a.Degree), cmp.Compare(a.Subscription, b.Subscription))
			})
			for i, note := range notes {
				note.Place = Place{step, uint64(i + 1)}
				want[feed] = append(want[feed], note)
			}
		}
	}
	return b.Finish(10, 10+steps), want
}

func feedsOf(data []byte, visit func(Section, []Note)) error {
	record, err := Decode(data)
	if err != nil {
		return err
	}
	failure := record.Sections(func(s Section) {
		var notes []Note
		failure := record.Notes(s.Offset, Place{}, func(n *Note) bool {
			notes = append(notes, *n)
			return true
		})
		err = cmp.Or(err, failure)
		visit(s, notes)
	})
	return cmp.Or(err, failure)
}

func TestRecordHoldsEachFeedInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var b Builder
	for steps := range uint64(30) {
		data, want := randomRecord(random, &b, steps)
		err := feedsOf(data, func(s Section, got []Note) {
			if !reflect.DeepEqual(got, want[s.Feed]) || s.Last != got[len(got)-1].Place {
				t.Fatalf("%+v: got %v, want %v", s, got, want[s.Feed])
			}
			delete(want, s.Feed)
		})
		if err != nil || len(want) > 0 {
			t.Fatalf("%v, with %d feeds missing", err, len(want))
		}
	}
}

func FuzzDamagedRecord(f *testing.F) {
	data, _ := randomRecord(rand.New(rand.NewPCG(1, 1)), new(Builder), 2)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		total := 0
		if err := feedsOf(data, func(_ Section, notes []Note) { total += len(notes) }); err == nil && total > len(data) {
			t.Fatalf("%d bytes gave %d notes", len(data), total)
		}
	})
}
