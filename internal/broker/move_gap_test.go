package broker

import (
	"fmt"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestMoveTellsOfGapsOnlyWhereOutputWasTrimmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Partitions: 2})
	cursors, trimmed := make(map[string]string), make(map[string]bool)
	for i := range 8 {
		id := fmt.Sprint("s", i)
		r.subscribe(id, "FROM a")
		cursors[id], trimmed[id] = testkit.Must(r.End(id))(t), r.broker.PartitionOf(testkit.Must(r.Channel(id))(t).Feed) == 0
	}
	r.publish("a", `{}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	read := make(map[string]string)
	for id := range cursors {
		read[id] = testkit.Must(r.End(id))(t)
	}
	testkit.Check(t, r.broker.Snapshot(t.Context()))
	first := r.broker.partitions[0].Stream.Last() + 1
	r.publish("a", `{}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	testkit.Check(t, r.broker.feeds.Trim(t.Context(), 0, first))
	for _, partitions := range []int{1, 3} {
		r.move(partitions, 0)
		for id, cursor := range cursors {
			want := fmt.Sprintf("%s:1 %[1]s:2 false", id)
			if trimmed[id] {
				want = id + ":2 true"
			}
			page := r.read(id, cursor)
			testkit.Equal(t, fmt.Sprint(brief(page.Notifications), " ", page.Gap), want)
			page = r.read(id, read[id])
			testkit.Equal(t, fmt.Sprint(brief(page.Notifications), " ", page.Gap), id+":2 false")
		}
	}
}
