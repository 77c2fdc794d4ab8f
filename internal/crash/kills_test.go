package crash

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
)

var (
	kills = flag.Int("kills", 12, "kill the server `n` times")
	seed  = flag.Uint64("seed", 1, "the seed of events, edits and kills; their timing differs all the same")
)

// A traffic says how much is published, in bytes.
type traffic struct {
	// padding bounds an event's.
	padding int
	// life bounds what one server takes, so that the audit sees all before it is trimmed.
	life int64
	// lead is how far publishers may be ahead of followers, for the same reason.
	lead int64
}

// A storm is clients at work on a server that is killed again and again.
type storm struct {
	traffic
	t         *testing.T
	site      *site
	functions *fickle
	audit     *audit
	editor    *editor

	// published counts bytes as they are first sent, and allowed is where that must wait for the next server.
	published, allowed atomic.Int64
	// interrupted counts the kills that met a request for publishing under way, and early those before the server was ready.
	underWay           atomic.Int64
	interrupted, early int

	// working ends at the first failure, and reading also when the followers are no longer needed.
	working, reading context.Context
	fail             context.CancelCauseFunc
	stopReading      context.CancelFunc
	calm             atomic.Bool
	writers, readers sync.WaitGroup

	mutex     sync.Mutex
	followers []*follower
	// acknowledged has the events by seq.
	acknowledged map[uint64]string
}

func newStorm(t *testing.T, traffic traffic, flags ...string) *storm {
	s := &storm{traffic: traffic, t: t, functions: newFickle(t), audit: newAudit(), acknowledged: make(map[uint64]string)}
	s.site = newSite(t, append(flags, "--config", s.functions.configFile(t), "--partitions", "3", "--call-partitions", "2")...)
	s.working, s.fail = context.WithCancelCause(t.Context())
	s.reading, s.stopReading = context.WithCancel(s.working)
	s.editor = &editor{Rand: rand.New(rand.NewPCG(*seed, 0)), site: s.site, subscriptions: make(map[string]subscription), made: s.follow}
	t.Cleanup(func() {
		s.writers.Wait()
		s.readers.Wait()
	})
	return s
}

func (s *storm) spawn(group *sync.WaitGroup, work func() error) {
	group.Go(func() {
		if err := work(); err != nil {
			s.fail(err)
		}
	})
}

func (s *storm) follow(channel string) {
	f := &follower{channel: channel}
	f.level.Store(s.published.Load())
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.followers = append(s.followers, f)
	s.spawn(&s.readers, func() error { return f.follow(s.reading, s.site, &s.published) })
}

func (s *storm) mayPublish() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	published := s.published.Load()
	return published < s.allowed.Load() &&
		!slices.ContainsFunc(s.followers, func(f *follower) bool { return !f.erased.Load() && f.level.Load()+s.lead < published })
}

func (s *storm) publish(publisher uint64) error {
	random := rand.New(rand.NewPCG(*seed, publisher))
	var sent []batch
	for number := 0; !s.calm.Load() && s.working.Err() == nil; number++ {
		if time.Sleep(rand.N(4 * time.Millisecond)); !s.mayPublish() {
			continue
		}
		b := batch{fmt.Sprint(publisher, "-", number), pick(random, []string{"a", "b"}), make([]string, 1+random.IntN(8))}
		for i := range b.events {
			padding := strings.Repeat("p", random.IntN(s.padding))
			b.events[i] = fmt.Sprintf(`{"n":"%s-%d","x":%d,"key":%d,"pad":"%s"}`, b.key, i, random.IntN(100), random.IntN(12), padding)
			s.published.Add(int64(len(b.events[i])))
		}
		sent = append(sent, b)
		err := s.send(b)
		// Some come again, long after their place in the log was trimmed.
		if err == nil && random.IntN(5) == 0 {
			err = s.send(sent[random.IntN(len(sent))])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type batch struct {
	key, topic string
	events     []string
}

func (s *storm) send(b batch) error {
	s.underWay.Add(1)
	defer s.underWay.Add(-1)
	a, err := s.site.insist(s.working, publishing(b.topic, b.key, b.events...))
	if err != nil {
		return err
	}
	var r receipt
	if err := a.decode(&r); err != nil || r.Accepted != len(b.events) {
		return errors.Join(err, fmt.Errorf("%d of %d events were accepted", r.Accepted, len(b.events)))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, event := range b.events {
		seq, line := r.LastSeq-uint64(len(b.events)-1-i), b.topic+" "+event
		if cmp.Or(s.acknowledged[seq], line) != line {
			return fmt.Errorf("two events were acknowledged as number %d", seq)
		}
		s.acknowledged[seq] = line
	}
	return nil
}

func (s *storm) waitFor(what string, holds func() bool) {
	s.t.Helper()
	eventually(s.t, what, func() bool { return s.working.Err() != nil || holds() })
	testkit.Check(s.t, context.Cause(s.working))
}

func (s *storm) kill() {
	s.t.Helper()
	if s.site.url.Load() == nil {
		s.early++
	} else if s.underWay.Load() > 0 {
		s.interrupted++
	}
	s.site.kill()
	s.functions.settle(s.t)
}

func (s *storm) gaps() (count int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, f := range s.followers {
		count += f.gaps.Load()
	}
	return count
}

func (s *storm) deleteIndex() {
	folder := filepath.Join(s.site.data, broker.FeedFolder)
	testkit.Must(os.Stat(folder))(s.t)
	testkit.Check(s.t, os.RemoveAll(folder))
}

// begin sets the publishers and the editor to work.
func (s *storm) begin() {
	testkit.Check(s.t, s.editor.setUp(s.working))
	for publisher := range uint64(4) {
		s.spawn(&s.writers, func() error { return s.publish(1 + publisher) })
	}
	s.spawn(&s.writers, func() (err error) {
		for ; err == nil && !s.calm.Load(); time.Sleep(rand.N(40 * time.Millisecond)) {
			err = s.editor.edit(s.working)
		}
		return err
	})
}

func (s *storm) rage(kills int) {
	// The first start makes the streams, and must survive a kill too.
	s.site.launch()
	time.Sleep(rand.N(150 * time.Millisecond))
	s.kill()
	s.site.start()
	s.begin()

	random, startTime := rand.New(rand.NewPCG(*seed, 99)), 100*time.Millisecond
	for number, began := 1, time.Now(); number < kills; number++ {
		if number%4 == 3 {
			time.Sleep(rand.N(startTime))
		} else {
			if s.site.await(); number > 1 {
				startTime = time.Since(began)
			}
			s.allowed.Store(s.published.Load() + s.life)
			goal := s.allowed.Load() - random.Int64N(s.life*3/4)
			s.waitFor("publishing", func() bool { return s.published.Load() >= goal })
			time.Sleep(rand.N(3 * time.Millisecond))
		}
		s.kill()
		s.audit.readOn(s.t, s.site.data)
		// An index that is built again cannot rule out a gap in what was trimmed.
		if number <= kills*2/3 && s.gaps() > 0 {
			s.t.Fatal("a follower that kept up was told of a gap")
		} else if number >= kills*2/3 && number%4 == 2 {
			s.deleteIndex()
		}
		began = time.Now()
		s.site.launch()
	}
}

// calmDown lets the writers finish, and the followers read all.
func (s *storm) calmDown(isSettled func() bool) {
	s.calm.Store(true)
	s.waitFor("the last answers", func() bool { return s.underWay.Load() == 0 })
	s.writers.Wait()
	// Without subscriptions, nothing more can fall due.
	for id := range s.editor.subscriptions {
		s.editor.forget(id)
		s.site.do(request{method: http.MethodDelete, path: "/v1/subscriptions/" + id}, nil)
	}
	s.waitFor("matching", isSettled)
	s.stopReading()
	s.readers.Wait()
	testkit.Check(s.t, context.Cause(s.working))
	for _, f := range s.followers {
		testkit.Check(s.t, f.catchUp(s.working, s.site))
	}
}

// checkRebuild holds what is kept of each feed, before and after the index is deleted, against what its follower got.
func (s *storm) checkRebuild() {
	s.kill()
	// Nothing may be trimmed between the two readings.
	s.site.flags = append(s.site.flags, "--retention-size", "10GiB")
	kept, total := make(map[string][]string), 0
	for _, rebuilt := range []bool{false, true} {
		s.site.start()
		s.waitFor("matching", s.site.isSettled)
		for _, f := range s.followers {
			if f.erased.Load() {
				continue
			}
			lines := withIDs(s.site.feed(f.channel))
			if rebuilt {
				sameLines(s.t, f.channel+" from a new index", lines, kept[f.channel])
			} else {
				kept[f.channel], total = lines, total+len(lines)
				sameLines(s.t, f.channel+" as it is kept", lines, withIDs(f.feed[max(0, len(f.feed)-len(lines)):]))
			}
		}
		s.kill()
		s.deleteIndex()
	}
	if total == 0 {
		s.t.Error("no notification is kept")
	}
}

func (s *storm) checkAgainstLibrary(steps []ledger.Step) {
	t := s.t
	m := replay(t, steps, s.functions.recalled())
	acknowledged := make([]string, len(s.acknowledged))
	for i := range acknowledged {
		acknowledged[i] = s.acknowledged[uint64(i+1)]
	}
	sameLines(t, "the log's events", m.events, acknowledged)
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(m.events)))); distinct != len(m.events) {
		t.Errorf("the log has %d events twice", len(m.events)-distinct)
	}
	sameLines(t, "the log's changes", m.edits, s.editor.edits)

	seen, kinds := make(map[string]bool), make(map[string]int)
	for _, f := range s.followers {
		var got, want []string
		for _, n := range f.feed {
			if got = append(got, n.String()); seen[n.ID] {
				t.Fatalf("the id %s came twice", n.ID)
			}
			seen[n.ID] = true
			for kind, is := range map[string]bool{"ranked": n.Rank > 0, "cleared": n.Cleared, "bound": len(n.Bindings) > 0, "vague": n.Degree < 1} {
				if is {
					kinds[kind]++
				}
			}
		}
		for _, n := range m.feeds[f.channel] {
			want = append(want, n.String())
		}
		if kinds["read again"] += f.reread; f.erased.Load() && slices.Contains(m.edits, "erase "+f.channel) {
			want = want[:min(len(want), len(got))]
		}
		sameLines(t, "the feed "+f.channel, got, want)
	}
	t.Logf("%d kills amid requests and %d during a start; %d events, %d changes, %d notifications in %d feeds: %v",
		s.interrupted, s.early, len(m.events), len(m.edits), len(seen), len(s.followers), kinds)
	if kinds["ranked"] == 0 || kinds["vague"] == 0 || kinds["read again"] == 0 || s.interrupted == 0 {
		t.Error("the storm was too mild to prove anything")
	}
}

func (s *storm) run(kills int) {
	s.rage(kills)
	s.site.await()
	s.calmDown(s.site.isSettled)
	s.checkRebuild()
	s.audit.readOn(s.t, s.site.data)
	s.checkAgainstLibrary(s.audit.steps)
}

func TestKillsAmidSnapshotsAndTrimming(t *testing.T) {
	t.Parallel()
	s := newStorm(t, traffic{padding: 800, life: 600 << 10, lead: 48 << 10},
		"--retention-size", "3MiB", "--snapshot-size", "200KiB", "--upkeep-interval", "100ms")
	s.run(max(*kills, 12))
	for _, part := range s.audit.parts() {
		t.Logf("%s: started from %d different snapshots, and trimmed up to position %d", part, len(s.audit.snapshots[part]), s.audit.trimmed[part])
		if len(s.audit.snapshots[part]) < 3 {
			t.Errorf("%s had too few snapshots", part)
		}
	}
	if s.audit.trimmed[ledger.Part] == 0 || len(s.audit.trimmed) < 3 {
		t.Error("too little was trimmed")
	}
}

// These requests, and their output, are stored in several pieces.
func TestKillsAmidLargeRecords(t *testing.T) {
	t.Parallel()
	newStorm(t, traffic{padding: 500 << 10, life: 6 << 20, lead: 1 << 30}, "--snapshot-size", "4MiB", "--upkeep-interval", "100ms").run(5 + *kills/20)
}
