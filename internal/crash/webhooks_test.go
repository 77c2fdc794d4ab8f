package crash

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

var hookSecret = "whsec_" + strings.Repeat("hark", 8)

// A hookReceiver verifies webhooks, and drops repeats by their ids alone. It keeps its port
// while it is dead, so that nothing is sent to a port that is no longer ours.
type hookReceiver struct {
	*httptest.Server
	t        *testing.T
	verifier *standardwebhooks.Webhook

	mutex  sync.Mutex
	random *rand.Rand
	dead   bool
	// stuck, unless nil, takes a request that is then never answered.
	stuck   chan struct{}
	bodies  map[string]string
	feeds   map[string][]notification
	repeats int
}

func newHookReceiver(t *testing.T) *hookReceiver {
	r := &hookReceiver{
		t: t, verifier: testkit.Must(standardwebhooks.NewWebhook(hookSecret))(t), random: rand.New(rand.NewPCG(1, 2)),
		bodies: make(map[string]string), feeds: make(map[string][]notification),
	}
	r.Server = httptest.NewUnstartedServer(r)
	r.Config.ConnState = func(connection net.Conn, _ http.ConnState) {
		r.locked(func() {
			if r.dead {
				_ = connection.Close()
			}
		})
	}
	r.Start()
	t.Cleanup(r.Close)
	return r
}

func (r *hookReceiver) locked(job func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	job()
}

func (r *hookReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // The sender was killed.
	}
	var payload struct {
		Data struct {
			Channel       string
			Notifications []notification
		}
	}
	if err := errors.Join(r.verifier.Verify(body, request.Header), json.Unmarshal(body, &payload)); err != nil {
		r.t.Errorf("%v: %s", err, body)
	}
	var stuck chan struct{}
	fate, id, data := 0, request.Header.Get("webhook-id"), &payload.Data
	r.locked(func() {
		if before, seen := r.bodies[id]; !seen {
			r.bodies[id], r.feeds[data.Channel] = string(body), append(r.feeds[data.Channel], data.Notifications...)
		} else if r.repeats++; before != string(body) {
			r.t.Errorf("%s was\n%s\nand is\n%s", id, before, body)
		}
		fate, stuck, r.stuck = r.random.IntN(10), r.stuck, nil
	})
	switch {
	case stuck != nil:
		close(stuck)
		<-request.Context().Done()
	case fate == 0:
		panic(http.ErrAbortHandler)
	case fate == 1:
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// awaitSent waits until a channel's feed is sent, and checks that just that has come, in order. It returns its length.
func (r *hookReceiver) awaitSent(s *site, id string) int {
	r.t.Helper()
	var feed []notification
	eventually(r.t, "all of "+id+" to be sent", func() bool {
		var counts struct{ Matched, Sent, Waiting, Dead int }
		s.do(request{method: http.MethodGet, path: "/v1/channels/" + id + "/deliveries"}, &counts)
		feed = s.feed(id)
		return counts.Matched == len(feed) && counts.Sent == len(feed) && counts.Waiting+counts.Dead == 0
	})
	r.locked(func() { sameLines(r.t, id, withIDs(r.feeds[id]), withIDs(feed)) })
	return len(feed)
}

func TestWebhooksMissNothingWhenEitherEndIsKilled(t *testing.T) {
	t.Parallel()
	const channels, kills = 6, 6
	receiver := newHookReceiver(t)
	s := newSite(t, "--allow-webhook", "127.0.0.1/32", "--retry-waits", "5ms,20ms").start()
	for i := range channels {
		id := fmt.Sprint("c", i)
		s.do(request{method: http.MethodPut, path: "/v1/channels/" + id, body: fmt.Sprintf(`{"webhook":{"url":%q,"secret":%q,"batch":%d}}`, receiver.URL, hookSecret, 3+4*i)}, nil)
		s.do(putting(id, subscription{Query: fmt.Sprint("x >= ", i)}), nil)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	stop := make(chan struct{})
	var publisher sync.WaitGroup
	defer publisher.Wait()
	defer cancel()
	publisher.Go(func() {
		for n := 0; ; n++ {
			event := fmt.Sprintf(`{"x":%d,"text":"<b>\r\nwebhook-id: %d"}`, n%(channels+1), n)
			if a, err := s.insist(ctx, publishing("a", fmt.Sprint(n), event, `{"x":9}`)); err != nil || a.decode(nil) != nil {
				t.Errorf("publishing: %v %s", err, a.body)
				return
			}
			select {
			case <-stop:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	for round := range kills {
		receiver.locked(func() { receiver.dead = true })
		receiver.CloseClientConnections()
		eventually(t, "every channel to fail", func() bool {
			var totals struct{ Failing []any }
			s.do(request{method: http.MethodGet, path: "/v1/deliveries"}, &totals)
			return len(totals.Failing) == channels
		})
		receiver.locked(func() { receiver.dead = false })
		time.Sleep(time.Duration(30*round) * time.Millisecond)
		// The kill comes when the receiver has a batch that the server does not know it has.
		stuck := make(chan struct{})
		receiver.locked(func() { receiver.stuck = stuck })
		select {
		case <-stuck:
		case <-ctx.Done():
			t.Fatal("no request came")
		}
		s.kill()
		s.start()
	}
	close(stop)
	publisher.Wait()

	total := 0
	for i := range channels {
		eventually(t, "matching", s.isSettled)
		total += receiver.awaitSent(s, fmt.Sprint("c", i))
	}
	if matched, sent := s.metric("hark_delivery_matched_total"), s.metric("hark_delivery_sent_total"); matched != float64(total) || sent != matched {
		t.Errorf("the feeds have %d, and the metrics %v matched and %v sent", total, matched, sent)
	}
	receiver.locked(func() {
		if receiver.repeats < kills {
			t.Errorf("only %d batches were repeated", receiver.repeats)
		}
	})
}

// The node that holds all partitions is killed while a batch is under way, and a new one takes over from what NATS has.
func TestWebhooksMoveWithTheirPartitions(t *testing.T) {
	t.Parallel()
	const channels, rounds = 8, 2
	store := natstest.Start(t)
	receiver := newHookReceiver(t)
	flags := []string{"--nats", store.ClientURL(), "--partitions", "2", "--lease", "1s", "--allow-webhook", "127.0.0.1/32", "--retry-waits", "5ms,20ms"}
	victim := newSite(t, flags...).start()
	for i := range channels {
		id := fmt.Sprint("c", i)
		victim.do(request{method: http.MethodPut, path: "/v1/channels/" + id, body: fmt.Sprintf(`{"webhook":{"url":%q,"secret":%q,"batch":2}}`, receiver.URL, hookSecret)}, nil)
		victim.do(putting(id, subscription{Query: "x > 0"}), nil)
	}
	events := slices.Repeat([]string{`{"x":1}`}, 5)
	for round := range rounds {
		stuck := make(chan struct{})
		receiver.locked(func() { receiver.stuck = stuck })
		victim.do(publishing("a", fmt.Sprint("before", round), events...), nil)
		select {
		case <-stuck:
		case <-time.After(patience):
			t.Fatal("no request came")
		}
		victim.kill()
		victim = newSite(t, flags...).start()
		victim.do(publishing("a", fmt.Sprint("after", round), events...), nil)
		for i := range channels {
			id := fmt.Sprint("c", i)
			eventually(t, "the feed of "+id, func() bool { return len(victim.feed(id)) == 2*len(events)*(round+1) })
			receiver.awaitSent(victim, id)
		}
	}
}
