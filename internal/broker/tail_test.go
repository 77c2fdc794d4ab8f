package broker

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestLiveReadersEqualOneThatComesLater(t *testing.T) {
	t.Parallel()
	r, random := newRig(t, Config{}), rand.New(rand.NewPCG(5, 6))
	r.subscribe("all", "x >= 0")
	var ids []string
	for cursor, round := "", 0; round < 12; round++ {
		// Waiting starts the feed's tail, which some rounds then overflow.
		cursor = testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "all", After: cursor, Wait: time.Millisecond}))(t).Cursor
		for range 1 + random.IntN(30) {
			r.publish("a", fmt.Sprintf(`{"x":%d}`, round), `{"x":0}`)
			testkit.Check(t, r.broker.Sync(t.Context()))
		}
		for more := true; more; {
			page := testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "all", After: cursor, Limit: 1 + random.IntN(9)}))(t)
			for _, n := range page.Notifications {
				ids = append(ids, n.ID)
			}
			cursor, more = page.Cursor, len(page.Notifications) > 0
		}
	}
	r.restart()
	var want []string
	for _, n := range testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "all", Limit: MaxLimit}))(t).Notifications {
		want = append(want, n.ID)
	}
	testkit.Equal(t, ids, want)
	testkit.Equal(t, uint64(len(ids)), r.broker.Stats().LastSeq)
}
