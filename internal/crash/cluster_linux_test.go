package crash

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
)

var faults = flag.Int("faults", 6, "put the cluster through `n` faults")

// A fault is one kind. It returns what mends it.
type fault struct {
	name  string
	begin func(m *machines, at int) (mend func())
}

var faultKinds = []fault{
	{"kill a node", func(m *machines, at int) func() {
		m.nodes[at].kill()
		return m.nodes[at].start
	}},
	{"freeze a node", func(m *machines, at int) func() { return freeze(m.t, m.nodes[at].server.PID()) }},
	{"cut a node off", func(m *machines, at int) func() { return m.isolate(m.nodes[at].host) }},
	{"kill a NATS server", func(m *machines, at int) func() {
		m.servers[at].kill()
		return m.servers[at].start
	}},
	{"cut a NATS server off", func(m *machines, at int) func() { return m.isolate(m.servers[at].host) }},
	{"cut two NATS servers apart", func(m *machines, at int) func() { return cut(m.t, m.servers[at].host, m.servers[(at+1)%3].host) }},
}

// nodeFaults is how many of the kinds, from the first, befall nodes.
const nodeFaults = 3

// isolate cuts a host off from the NATS servers.
func (m *machines) isolate(h *host) (heal func()) {
	var cuts []func()
	for _, s := range m.servers {
		if s.host != h {
			cuts = append(cuts, cut(m.t, h, s.host))
		}
	}
	return func() {
		for _, heal := range cuts {
			heal()
		}
	}
}

type clusterStatus struct {
	Healthy    bool
	Nodes      []struct{ Partitions []int }
	Partitions []struct {
		LagBytes int `json:"lag_bytes"`
	}
}

// isCalm reports whether each node sees all three at work, with nothing left to match.
func (m *machines) isCalm() bool {
	for _, n := range m.nodes {
		var status clusterStatus
		client := m.clientOf(n)
		a, err := client.try(m.t.Context(), request{method: http.MethodGet, path: "/v1/status"})
		if err != nil || a.decode(&status) != nil || !status.Healthy || len(status.Nodes) != 3 {
			return false
		}
		for _, p := range status.Partitions {
			if p.LagBytes > 0 {
				return false
			}
		}
		for _, node := range status.Nodes {
			if len(node.Partitions) < 2 || len(node.Partitions) > 3 {
				return false
			}
		}
	}
	return true
}

// followLog gathers the log's steps as they come, before they are trimmed. Finish returns them all.
func (m *machines) followLog() (log *ledger.Ledger, finish func() []ledger.Step) {
	t, logger := m.t, slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(t.Context())
	j := testkit.Must(journal.Open(ctx, journal.Options{Dir: t.TempDir(), URL: m.natsURL}, logger))(t)
	log = testkit.Must(ledger.Open(ctx, j, ledger.Layout{}, ledger.Options{LandmarkBytes: 1}, logger))(t)
	reader := testkit.Must(log.ReadAfter(0))(t)
	var steps []ledger.Step
	var running sync.WaitGroup
	complain := func(err error) {
		if ctx.Err() == nil {
			t.Errorf("following the log: %v", err)
		}
	}
	running.Go(func() { complain(log.Follow(ctx)) })
	stop := sync.OnceFunc(func() {
		cancel()
		running.Wait()
		testkit.Check(t, j.Close())
	})
	t.Cleanup(stop)
	drain := func() {
		for step, err := reader.Next(ctx); step != nil || err != nil; step, err = reader.Next(ctx) {
			if err != nil {
				complain(err)
				return
			}
			steps = append(steps, *step)
		}
	}
	ending := make(chan struct{})
	running.Go(func() {
		for last := false; !last && ctx.Err() == nil; drain() {
			select {
			case <-reader.News():
			case <-ctx.Done():
			case <-ending:
				last = true
				defer cancel()
			}
		}
	})
	return log, func() []ledger.Step {
		testkit.Check(t, journal.Persist(ctx, logger, "catching up", func() error {
			_, err := log.CatchUp(ctx)
			return err
		}))
		close(ending)
		<-ctx.Done()
		stop()
		return steps
	}
}

// Faults come in the order of their kinds at first, so that a short run has each. Some meet a second one.
func (s *storm) batter(m *machines, count int) {
	random, tally := rand.New(rand.NewPCG(*seed, 77)), make(map[string]int)
	for number := 0; number < count; number++ {
		kinds := []int{number}
		if number >= len(faultKinds) {
			if kinds[0] = random.IntN(len(faultKinds)); random.IntN(3) == 0 && number+1 < count {
				kinds = []int{random.IntN(nodeFaults), nodeFaults + random.IntN(len(faultKinds)-nodeFaults)}
				number++
			}
		}
		var mends []func()
		for _, kind := range kinds {
			if tally[faultKinds[kind].name]++; s.underWay.Load() > 0 {
				s.interrupted++
			}
			mends = append(mends, faultKinds[kind].begin(m, random.IntN(3)))
			// Some end before a lease does, or an election, and some after.
			time.Sleep(time.Duration(200+random.IntN(4500)) * time.Millisecond)
		}
		for _, mend := range mends {
			mend()
		}
		goal := s.published.Load() + s.lead
		s.waitFor(fmt.Sprintf("publishing and reading after fault %d, %v", number+1, kinds), func() bool { return s.published.Load() > goal })
	}
	s.t.Logf("faults: %v", tally)
}

func TestAClusterAmidFaults(t *testing.T) {
	t.Parallel()
	if !inNamespaces(t, syscall.CLONE_NEWNET) {
		return
	}
	becomeHub(t)
	s := newStorm(t, traffic{padding: 800, lead: 96 << 10})
	// A node that has lost its partition may still call, so here the answers must not differ.
	s.functions = newSteady(t, hubAddress)
	m := newMachines(t, "--config", s.functions.configFile(t), "--lease", "2s",
		"--retention-size", "16MiB", "--snapshot-size", "500KiB", "--upkeep-interval", "500ms")
	s.site = m.client()
	s.editor.site = s.site
	log, finish := m.followLog()
	s.allowed.Store(math.MaxInt64)
	s.begin()
	s.batter(m, *faults)

	m.awaitNodes()
	s.calmDown(m.isCalm)
	if s.gaps() > 0 {
		t.Error("a follower that kept up was told of a gap")
	}
	for _, n := range m.nodes {
		for _, f := range s.followers {
			if !f.erased.Load() {
				lines := withIDs(m.clientOf(n).feed(f.channel))
				sameLines(t, f.channel+" at "+n.address, lines, withIDs(f.feed[max(0, len(f.feed)-len(lines)):]))
			}
		}
	}
	extent := testkit.Must(log.Extent(t.Context()))(t)
	if t.Logf("the log is trimmed up to position %d of %d", extent.First-1, extent.Last); *faults >= 50 && extent.First == 1 {
		t.Error("nothing was trimmed")
	}
	s.checkAgainstLibrary(finish())
}

func TestWithoutAQuorumPublishingFailsAndRecovers(t *testing.T) {
	t.Parallel()
	if !inNamespaces(t, syscall.CLONE_NEWNET) {
		return
	}
	becomeHub(t)
	m := newMachines(t)
	s := m.client()
	s.do(putting("all", subscription{Query: "n > 0"}), nil)
	s.do(publishing("a", "1", `{"n":1}`), nil)
	m.servers[0].kill()
	m.servers[1].kill()
	second := publishing("a", "2", `{"n":2}`)
	for _, n := range m.nodes {
		a := testkit.Must(m.clientOf(n).try(t.Context(), second))(t)
		if a.status != http.StatusServiceUnavailable || a.header.Get("Retry-After") == "" || !strings.Contains(string(a.body), "quorum") {
			t.Errorf("got %d %s", a.status, a.body)
		}
	}
	m.servers[0].start()
	s.do(second, nil)
	s.do(publishing("a", "3", `{"n":3}`), nil)
	var got []string
	eventually(t, "the last notification", func() bool {
		got = nil
		for _, n := range s.feed("all") {
			got = append(got, string(n.Event))
		}
		return slices.Contains(got, `{"n":3}`)
	})
	sameLines(t, "the feed", got, []string{`{"n":1}`, `{"n":2}`, `{"n":3}`})
}
