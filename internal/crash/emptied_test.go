package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// JetStream takes another path to trim all of a stream, and then only its numbering says where the log goes on.
func TestKillsWhileStreamsAreEmptied(t *testing.T) {
	t.Parallel()
	s := newSite(t, "--retention-age", "1ms", "--snapshot-interval", "1ms", "--upkeep-interval", "1ms").start()
	s.do(putting("last", subscription{Query: "TOP 10000 BY n PER 1h"}), nil)
	var last uint64
	emptied := 0
	for range *kills {
		ctx, stop := context.WithCancel(t.Context())
		var publisher sync.WaitGroup
		// The request that a kill cuts off is the first of the next round.
		testkit.Check(t, s.publishNext(t.Context(), &last))
		publisher.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(rand.N(80 * time.Millisecond)) {
				if err := s.publishNext(ctx, &last); err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
			}
		})
		if time.Sleep(rand.N(300 * time.Millisecond)); s.metric("hark_log_bytes") == 0 {
			emptied++
		}
		s.kill()
		stop()
		publisher.Wait()
		s.start()
	}
	testkit.Check(t, s.publishNext(t.Context(), &last))
	eventually(t, "the log to be emptied", func() bool { return s.metric("hark_log_trimmed_seq") == float64(last) })
	s.kill()
	var top struct{ Members []notification }
	s.start().do(request{method: http.MethodGet, path: "/v1/subscriptions/last/top"}, &top)
	if uint64(len(top.Members)) != min(last, 10_000) || top.Members[0].Seq != last {
		t.Errorf("the window has %d of %d events", len(top.Members), last)
	}
	t.Logf("%d events; the log was empty at %d kills", last, emptied)
}

// publishNext publishes the event after the last one, which must get the next number.
func (s *site) publishNext(ctx context.Context, last *uint64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	next := *last + 1
	a, err := s.insist(ctx, publishing("a", fmt.Sprint(next), fmt.Sprintf(`{"n":%d}`, next)))
	var r receipt
	if err == nil {
		err = a.decode(&r)
	}
	if err != nil {
		return err
	}
	if *last = next; r.LastSeq != next {
		return fmt.Errorf("event %d got the number %d", next, r.LastSeq)
	}
	return nil
}
