package broker

import (
	"context"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestOneSubscriberLeavesDryRunsForTheOthers(t *testing.T) {
	r := newRig(t, Config{})
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber})
	bob, _ := r.token(Grant{Owner: "bob", Role: Subscriber})
	request := BacktestRequest{Trial: Trial{Query: "x"}}
	_, end, err := ann.beginDryRun(t.Context())
	testkit.Check(t, err)

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	refused(t, errorOf(ann.Backtest(brief, request)), context.DeadlineExceeded)

	done := make(chan error)
	for range 2 * maxDryRuns {
		go func() { done <- errorOf(ann.Backtest(t.Context(), request)) }()
	}
	testkit.Must(bob.Backtest(t.Context(), request))(t)
	end()
	for range 2 * maxDryRuns {
		testkit.Check(t, <-done)
	}
	testkit.Equal(t, len(r.broker.shares.owners)+len(r.broker.dryRuns), 0)
}

func TestOneSubscriberLeavesWatchesForTheOthers(t *testing.T) {
	r := newRig(t, Config{MaxWatches: 2 * watchShares})
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber, Quota: Quota{Cost: 10}})
	bob, _ := r.token(Grant{Owner: "bob", Role: Subscriber})
	plain, costly := Trial{Query: "x"}, Trial{Query: "TOP 5 BY x PER 1h"}
	open := []*Watch{testkit.Must(ann.Watch(costly))(t)}
	refused(t, errorOf(ann.Watch(costly)), ErrQuota)
	open = append(open, testkit.Must(ann.Watch(plain))(t))
	refused(t, errorOf(ann.Watch(plain)), ErrBusy)
	for _, session := range []*Session{bob, r.Session, r.Session, r.Session} {
		open = append(open, testkit.Must(session.Watch(plain))(t))
	}
	for _, watch := range open {
		testkit.Check(t, watch.Close())
	}
	testkit.Equal(t, len(r.broker.shares.owners)+len(r.broker.watches), 0)
}
