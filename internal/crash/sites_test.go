package crash

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/lossy"
)

var (
	meshRounds = flag.Int("mesh-rounds", 1, "how often a link of the mesh is cut, and a relay killed")
	meshSeed   = flag.Uint64("mesh-seed", 1, "the seed of the mesh's events, losses and victims")
)

const meshSize = 5

// A ring is five sites in a loop, each of which dials the next through a bad network.
type ring struct {
	t     *testing.T
	sites []*site
	// lines[i] lies between site i and the next.
	lines []*lossy.Relay
}

func freeUDPAddress(t *testing.T) string {
	socket := testkit.Must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	testkit.Check(t, socket.Close())
	return socket.LocalAddr().String()
}

func linkKey(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "key")
	testkit.Check(t, os.WriteFile(file, []byte(strings.Repeat("k", 32)), 0o600))
	return file
}

func newRing(t *testing.T, delay time.Duration) *ring {
	r, key := &ring{t: t}, linkKey(t)
	var addresses []string
	for i := range uint64(meshSize) {
		addresses = append(addresses, freeUDPAddress(t))
		path := lossy.Path{Delay: 5 * time.Millisecond, Loss: 0.05, Reorder: 0.1, Jitter: 10 * time.Millisecond, Duplicate: 0.01}
		line := testkit.Must(lossy.Start(lossy.Config{Target: addresses[i], Path: path, Seed: *meshSeed*meshSize + i}))(t)
		t.Cleanup(line.Close)
		r.lines = append(r.lines, line)
	}
	r.lines = append(r.lines[1:], r.lines[0])
	for i, address := range addresses {
		s := newSite(t, "--site", fmt.Sprint("s", i), "--link-key", key, "--link-listen", address, "--link", r.lines[i].Address(),
			"--link-export", "market.#", "--link-timeout", "2s", "--link-delay", delay.String(), "--snapshot-size", "16KiB", "--upkeep-interval", "200ms")
		s.launch()
		r.sites = append(r.sites, s)
	}
	for _, s := range r.sites {
		s.await()
	}
	return r
}

// meshQueries differ from site to site, so that each is sent other events.
func meshQueries(at int) (boolean, ranked map[string]string) {
	boolean = map[string]string{
		"size":   fmt.Sprintf("FROM market.* WHERE size BETWEEN %d AND %d", 15*at, 15*at+20),
		"kind":   fmt.Sprintf("kind = 'k%d' AND NOT size > 70", at),
		"either": fmt.Sprintf("FROM market.flats WHERE kind LIKE '%%%d' OR size < 5", at+2),
	}
	ranked = map[string]string{
		"best":   fmt.Sprintf("FROM market.* TOP %d BY score PER 700ms", 1+at%3),
		"least":  "FROM market.flats WHERE size > 30 TOP 2 BY score ASC PER 1s",
		"digest": "FROM market.cars TOP 2 BY score EVERY 1s",
	}
	if at == 0 {
		ranked["count"] = "FROM market.cars TOP 2 BY score PER 20 EVENTS"
	}
	return boolean, ranked
}

// subscribeEverywhere returns once so many other sites have the subscription.
func (s *site) subscribeEverywhere(id, query string, others int) {
	s.t.Helper()
	s.do(putting(id, subscription{Query: query}), nil)
	eventually(s.t, "the other sites to have "+id, func() bool {
		var sites struct{ Ready []string }
		s.do(request{method: http.MethodGet, path: "/v1/subscriptions/" + id + "/sites?wait=1s"}, &sites)
		return len(sites.Ready) == others
	})
}

// keepPublishing goes on at one site through its restarts, until stop is closed. No two scores are the same.
func (r *ring) keepPublishing(at int, stop <-chan struct{}) {
	random := rand.New(rand.NewPCG(*meshSeed, uint64(at)))
	for n := 0; ; {
		topic, batch := []string{"market.flats", "market.flats", "market.cars", "private"}[random.IntN(4)], make([]string, 1+random.IntN(4))
		for i := range batch {
			n++
			batch[i] = fmt.Sprintf(`{"site":%d,"n":%d,"size":%d,"kind":"k%d","score":%d.%06d%d,"pad":"%s"}`,
				at, n, random.IntN(100), random.IntN(8), random.IntN(1e6), n, at, strings.Repeat("x", random.IntN(1+random.IntN(3000))))
		}
		ctx, cancel := context.WithTimeout(r.t.Context(), patience)
		a, err := r.sites[at].insist(ctx, publishing(topic, fmt.Sprint(n), batch...))
		if cancel(); cmp.Or(err, a.decode(nil)) != nil {
			r.t.Errorf("publishing: %v", cmp.Or(err, a.decode(nil)))
			return
		}
		select {
		case <-stop:
			return
		case <-time.After(time.Duration(random.IntN(60)) * time.Millisecond):
		}
	}
}

// via returns the neighbour by which a site reaches another, or "".
func (r *ring) via(from, to int) string {
	var status struct{ Sites []struct{ Site, Via string } }
	r.sites[from].do(request{method: http.MethodGet, path: "/v1/sites"}, &status)
	for _, other := range status.Sites {
		if other.Site == fmt.Sprint("s", to) {
			return other.Via
		}
	}
	return ""
}

// disturb cuts a link, and once its traffic goes the long way round, kills a site on that way.
func (r *ring) disturb(random *rand.Rand) {
	near := random.IntN(meshSize)
	far, back, victim := (near+1)%meshSize, (near+meshSize-1)%meshSize, r.sites[(near+2+random.IntN(meshSize-2))%meshSize]
	goesVia := func(neighbour int) func() bool {
		return func() bool { return r.via(near, far) == fmt.Sprint("s", neighbour) }
	}
	r.lines[near].Cut()
	eventually(r.t, "the long way round", goesVia(back))
	time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
	victim.kill()
	r.lines[near].Heal()
	time.Sleep(time.Duration(random.IntN(2500)) * time.Millisecond)
	victim.start()
	eventually(r.t, "the link to be back", goesVia(far))
}

type storedEvent struct {
	Seq    uint64
	Topic  string
	Time   time.Time
	Event  json.RawMessage
	Origin *struct {
		Time time.Time
		Late bool
	}
}

func (s *site) storedEvents() (all []storedEvent) {
	for {
		var page struct{ Events []storedEvent }
		if s.do(request{method: http.MethodGet, path: fmt.Sprint("/v1/events?limit=10000&after=", len(all))}, &page); len(page.Events) == 0 {
			return all
		}
		all = append(all, page.Events...)
	}
}

// born returns the events that were published at any site, by their original times.
func (r *ring) born() (all []storedEvent) {
	for _, s := range r.sites {
		all = append(all, slices.DeleteFunc(s.storedEvents(), func(e storedEvent) bool { return e.Origin != nil })...)
	}
	slices.SortStableFunc(all, func(a, b storedEvent) int { return a.Time.Compare(b.Time) })
	return all
}

func (r *ring) longestDelay() (longest time.Duration) {
	for _, s := range r.sites {
		for _, e := range s.storedEvents() {
			if e.Origin != nil && !e.Origin.Late {
				longest = max(longest, e.Time.Sub(e.Origin.Time))
			}
		}
	}
	return longest
}

// nameOf gives an event's site and its number there.
func nameOf(t *testing.T, event []byte) (at int, name string) {
	var fields struct{ Site, N int }
	testkit.Check(t, json.Unmarshal(event, &fields))
	return fields.Site, fmt.Sprintf("%d/%d", fields.Site, fields.N)
}

// byOrigin keeps the order of each origin's events, and leaves out the private ones of other sites than home, unless that is -1.
func byOrigin(t *testing.T, feed []notification, home int) []string {
	var names [meshSize][]string
	for _, n := range feed {
		if at, name := nameOf(t, n.Event); home < 0 || at == home || n.Topic != "private" {
			names[at] = append(names[at], name)
		}
	}
	return slices.Concat(names[:]...)
}

// compareBoolean gives one server all the subscriptions and all the events.
func (r *ring) compareBoolean(born []storedEvent) {
	t, single := r.t, newSite(r.t).start()
	for at := range r.sites {
		boolean, _ := meshQueries(at)
		for id, query := range boolean {
			single.do(putting(fmt.Sprint(id, at), subscription{Query: query}), nil)
		}
	}
	for rest := born; len(rest) > 0; {
		var batch []string
		topic := rest[0].Topic
		for ; len(rest) > 0 && rest[0].Topic == topic; rest = rest[1:] {
			batch = append(batch, string(rest[0].Event))
		}
		single.do(publishing(topic, fmt.Sprint(len(rest)), batch...), nil)
	}
	eventually(t, "the single server to settle", single.isSettled)
	for at, s := range r.sites {
		boolean, _ := meshQueries(at)
		for id := range boolean {
			want := byOrigin(t, single.feed(fmt.Sprint(id, at)), at)
			s.awaitFeed(id, len(want))
			if sameLines(t, fmt.Sprintf("%s at site %d", id, at), byOrigin(t, s.feed(id), -1), want); len(want) == 0 {
				t.Errorf("%s at site %d wants nothing", id, at)
			}
		}
	}
}

// awaitFeed leaves it to the comparison to say what never came.
func (s *site) awaitFeed(channel string, length int) {
	for deadline := time.Now().Add(patience); len(s.feed(channel)) < length && time.Now().Before(deadline) && !s.t.Failed(); {
		time.Sleep(50 * time.Millisecond)
	}
}

func rankedByLibrary(t *testing.T, query string, born []storedEvent) (lines []string) {
	engine := hark.New()
	defer func() { testkit.Check(t, engine.Close()) }()
	testkit.Check(t, engine.Subscribe("s", query))
	take := func(notes []hark.Notification, published *hark.Event) {
		for _, n := range notes {
			_, name := nameOf(t, cmp.Or(n.Event, published).Data)
			lines = append(lines, fmt.Sprint(name, " at rank ", n.Rank))
		}
	}
	for _, e := range born {
		event := hark.Event{Topic: e.Topic, Time: e.Time, Data: e.Event}
		take(engine.Advance(e.Time, nil), nil)
		take(testkit.Must(engine.Publish(t.Context(), event, nil))(t), &event)
	}
	take(engine.Advance(born[len(born)-1].Time.Add(time.Minute), nil), nil)
	return lines
}

func (r *ring) compareRanked(born []storedEvent, delay time.Duration) {
	const longestWindow = time.Second
	time.Sleep(time.Until(born[len(born)-1].Time.Add(longestWindow + delay)))
	for at, s := range r.sites {
		_, ranked := meshQueries(at)
		for id, query := range ranked {
			want := rankedByLibrary(r.t, query, born)
			s.awaitFeed(id, len(want))
			var got []string
			for _, n := range s.feed(id) {
				_, name := nameOf(r.t, n.Event)
				got = append(got, fmt.Sprint(name, " at rank ", n.Rank))
			}
			sameLines(r.t, fmt.Sprintf("%s at site %d", id, at), got, want)
		}
	}
}

// runRing reports whether the delays stayed within the bound, so that ranked subscriptions could be compared too.
func runRing(t *testing.T, delay time.Duration) bool {
	r := newRing(t, delay)
	for at, s := range r.sites {
		boolean, ranked := meshQueries(at)
		for _, queries := range []map[string]string{boolean, ranked} {
			for id, query := range queries {
				s.subscribeEverywhere(id, query, meshSize-1)
			}
		}
	}
	var publishers sync.WaitGroup
	stop := make(chan struct{})
	finish := sync.OnceFunc(func() {
		close(stop)
		publishers.Wait()
	})
	defer finish()
	for at := range r.sites {
		publishers.Go(func() { r.keepPublishing(at, stop) })
	}
	random := rand.New(rand.NewPCG(*meshSeed, meshSize))
	for range *meshRounds {
		time.Sleep(500 * time.Millisecond)
		r.disturb(random)
	}
	finish()

	born := r.born()
	r.compareBoolean(born)
	var crossed, gossiped, resent float64
	for _, s := range r.sites {
		crossed += s.metric("hark_site_events_received_total")
		gossiped += s.metric("hark_site_parcels_gossiped_total")
		resent += s.metric("hark_site_parcels_resent_total")
		if gaps := s.metric("hark_site_gaps_total"); gaps > 0 {
			t.Errorf("there were %v gaps", gaps)
		}
	}
	longest := r.longestDelay()
	t.Logf("%d events, and %v crossings that took up to %v; %v parcels came by gossip, and %v were sent again", len(born), crossed, longest, gossiped, resent)
	// Late events do not show their delay, which may have been a little more than that of the others.
	inTime := longest < delay-time.Second
	if inTime {
		r.compareRanked(born, delay)
	}
	return inTime
}

func TestFiveSitesGiveWhatOneServerGives(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute} {
		inTime := false
		if passed := t.Run(delay.String(), func(t *testing.T) { inTime = runRing(t, delay) }); inTime || !passed {
			return
		}
	}
	t.Error("events took too long to compare ranked subscriptions")
}
