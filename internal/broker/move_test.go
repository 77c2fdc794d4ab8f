package broker

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/rearrange"
	"github.com/hark/hark/internal/testkit"
)

func (r *rig) stopAndBackUp() *bytes.Buffer {
	r.t.Helper()
	r.close()
	var backup bytes.Buffer
	testkit.Check(r.t, BackupStopped(r.t.Context(), r.config, &backup))
	return &backup
}

// move goes on in a new folder. A number of 0 stays as it is.
func (r *rig) move(partitions, callPartitions int) {
	r.t.Helper()
	backup := r.stopAndBackUp()
	r.config.Storage.Dir, r.config.Partitions, r.config.CallPartitions = r.t.TempDir(), partitions, callPartitions
	testkit.Check(r.t, Restore(r.t.Context(), r.config, backup))
	r.open()
}

func TestFeedsEqualOneEngineAcrossMoves(t *testing.T) {
	t.Parallel()

	r := newRig(t, Config{Partitions: 2, CallPartitions: 1, NATSFunction: steady.open})
	s := newScenario(t, steady, r)
	for i, layout := range [][2]int{{6, 3}, {1, 0}, {3, 2}, {5, 1}, {0, 4}} {
		for round := range 6 {
			if s.round(); round == i {
				testkit.Check(t, r.broker.Snapshot(t.Context()))
			}
		}
		// Unless the call partitions change, it does not matter how far any is.
		if layout[1] != 0 {
			s.compare()
		}
		r.move(layout[0], layout[1])
	}
	s.round()
	s.finish()
	testkit.Equal(t, r.broker.Partitions(), 5+4)

	before := s.readers
	s.readers = make(map[string]*feedReader)
	s.compare()
	for channel, reader := range s.readers {
		if ids := before[channel].ids; len(ids) > 0 {
			testkit.Equal(t, reader.ids[:len(ids)], ids)
		}
	}
}

func TestMoveKeepsAnswersAndKeys(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	f := callee(func(context.Context, string) (any, error) { calls.Add(1); return 7, nil })
	r := newRig(t, Config{CallPartitions: 3, NATSFunction: f.open})
	testkit.Must(r.Apply(t.Context(), Bulk{Functions: []string{"f(n) = nats('f')"}}))(t)
	for i := range 6 {
		r.subscribe(fmt.Sprint("s", i), fmt.Sprintf("WHERE f(n + %d) > 10", i))
	}
	publish := func() Receipt {
		return testkit.Must(r.Publish(t.Context(), eventsOn("a", `{"n":1}`), PublishOptions{IdempotencyKey: "once"}))(t)
	}
	seq := publish().LastSeq
	explain := func() (all []string) {
		testkit.Check(t, r.broker.Sync(t.Context()))
		for i := range 6 {
			verdict := testkit.Must(r.Why(t.Context(), fmt.Sprint("s", i), seq))(t)
			all = append(all, fmt.Sprintf("%s %+v", verdict.Reason, verdict.Explanation))
		}
		return all
	}
	before, called := explain(), calls.Load()
	r.move(0, 2)
	testkit.Equal(t, explain(), before)
	testkit.Equal(t, calls.Load(), called)
	testkit.Equal(t, publish(), Receipt{Accepted: 1, LastSeq: seq, Repeated: true})
}

func TestMoveCallsNothing(t *testing.T) {
	t.Parallel()
	var stuck atomic.Bool
	stuck.Store(true)
	f := callee(func(ctx context.Context, _ string) (any, error) {
		if stuck.Load() {
			<-ctx.Done()
		}
		return 20, ctx.Err()
	})
	r := newRig(t, Config{NATSFunction: f.open})
	testkit.Must(r.Apply(t.Context(), Bulk{Functions: []string{"f(n) = nats('f') TIMEOUT 1m"}}))(t)
	r.subscribe("slow", "WHERE f(n) > 10")
	r.publish("a", `{"n":1}`)
	step, other := r.broker.ledger.View().Step, 2+3-r.broker.PartitionOf(testkit.Must(r.Channel("slow"))(t).Feed)
	testkit.Check(t, r.broker.partitions[other].Step.Wait(t.Context(), step))
	testkit.Check(t, r.broker.Snapshot(t.Context()))

	backup := r.stopAndBackUp()
	stuck.Store(false)
	refused(t, Restore(t.Context(), Config{Storage: Storage{Dir: t.TempDir()}, CallPartitions: 1}, backup), rearrange.ErrBehind)
	r.move(5, 0)
	testkit.Equal(t, brief(r.read("slow", "").Notifications), "slow:1")
}

func TestUnfinishedRestoreIsRefusedByEveryNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("all", "FROM a")
	r.publish("a", `{}`)
	backup, url := r.stopAndBackUp().Bytes(), externalServer(t)
	node := func() Config { return Config{Storage: Storage{Dir: t.TempDir(), URL: url}, Logger: r.config.Logger} }
	says := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want %q", err, words)
		}
	}
	first := node()
	says(Restore(t.Context(), first, bytes.NewReader(backup[:len(backup)-3])), "--start-over")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	says(errorOf(Open(ctx, node())), "--start-over")
	says(Restore(ctx, node(), bytes.NewReader(backup)), "--start-over")

	testkit.Check(t, ClearUnfinishedRestore(ctx, first))
	testkit.Check(t, Restore(ctx, first, bytes.NewReader(backup)))
	testkit.Check(t, ClearUnfinishedRestore(ctx, first))
	says(Restore(ctx, node(), bytes.NewReader(backup)), "already holds")
	testkit.Equal(t, brief(newRig(t, node()).read("all", "").Notifications), "all:1")
}
