package broker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func warningsOf(t *testing.T, s *Session, query string) (all string) {
	t.Helper()
	for _, warning := range testkit.Must(s.PutSubscription(t.Context(), SubscriptionSpec{ID: "s", Query: query}))(t).Warnings {
		all += warning.Message
	}
	return all
}

func TestWarningsKeepToTheTokenAndSurviveARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.publish("secret", `{"salary":1}`)
	r.restart()
	testkit.Equal(t, warningsOf(t, r.Session, "salray = 1"), "judging by recent events, no event had the field salray (used by s); the nearest name seen is salary")
	ann, _ := r.token(Grant{Role: Subscriber, Owner: "ann", Topics: []string{"open.*"}})
	testkit.Equal(t, warningsOf(t, ann, "salray = 1")+warningsOf(t, ann, "FROM open.b"), "")
	r.publish("open.a", `{"x":1}`)
	testkit.Equal(t, warningsOf(t, ann, "salray = 1"), "judging by recent events, no event had the field salray (used by s)")
	testkit.Equal(t, warningsOf(t, ann, "FROM open.b"), "judging by recent events, no topic fitted FROM open.b (used by s); the only topic was open.a")
	backtest := testkit.Must(ann.Backtest(t.Context(), BacktestRequest{Trial: Trial{Query: "FROM open.b"}}))(t)
	testkit.Equal(t, backtest.Warnings[0].Message, "no topic fitted FROM open.b (used by this query); the only topic was open.a")
}

func TestTheSampleIsBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	events := eventsOn("large", `{"old":1}`)
	for range 5 {
		events = append(events, eventsOn("large", `{"x":"`+strings.Repeat("x", sampledBytes/3)+`"}`)...)
	}
	for i := range sampledTopics + 10 {
		events = append(events, eventsOn(fmt.Sprint("t", i), `{"y":1}`)...)
	}
	testkit.Must(r.Publish(t.Context(), events, PublishOptions{}))(t)
	testkit.Equal(t, warningsOf(t, r.Session, fmt.Sprint("FROM t", sampledTopics+5, " WHERE y = 1")), "")
	testkit.Equal(t, warningsOf(t, r.Session, "FROM large WHERE old = 1"), "judging by recent events, no event had the field old (used by s)")
	r.broker.recent.Lock()
	defer r.broker.recent.Unlock()
	testkit.Equal(t, len(r.broker.recent.topics), sampledTopics)
}

func TestWhyUsesTheTermsAndTheCutOfTheTime(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	testkit.Must(r.PutTerm(ctx, Term{Name: "low", Shape: "falling(100, 200)"}))(t)
	r.subscribe("once", "FROM t WHERE rent IS low ONCE PER k")
	r.publish("t", `{"rent":900,"k":1}`, `{"rent":170,"k":2}`, `{"rent":100,"k":3}`, `{"rent":100,"k":3}`)
	testkit.Must(r.PutTerm(ctx, Term{Name: "low", Shape: "falling(1300, 1400)"}))(t)
	r.publish("t", `{"rent":1370,"k":4}`)
	testkit.Check(t, r.PutSettings(ctx, Settings{MinDegree: 0.1}))
	testkit.Must(r.PutTerm(ctx, Term{Name: "low", Shape: "falling(1, 2)"}))(t)
	for i, want := range []Reason{FailedTest, BelowCut, Delivered, Repeated, BelowCut} {
		v := testkit.Must(r.Why(ctx, "once", uint64(i+1)))(t)
		testkit.Equal(t, fmt.Sprint(v.Reason, v.VocabularyChanged), fmt.Sprint(want, false))
	}
}

func TestWhyAdmitsThatATermIsForgotten(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{RetentionBytes: 1 << 20}), t.Context()
	testkit.Must(r.PutTerm(ctx, Term{Name: "low", Shape: "falling(100, 200)"}))(t)
	r.subscribe("once", "FROM t WHERE rent IS low ONCE PER k")
	testkit.Eventually(t, "trimming", func() bool {
		_, _ = r.Publish(ctx, eventsOn("filler", `{"x":"`+strings.Repeat("x", 40<<10)+`"}`), PublishOptions{}) // A full log is trimmed next.
		return r.broker.ledger.Start().Seq > 0
	})
	seq := r.publish("t", `{"rent":900,"k":1}`)
	testkit.Must(r.PutTerm(ctx, Term{Name: "low", Shape: "falling(1300, 1400)"}))(t)
	v := testkit.Must(r.Why(ctx, "once", seq))(t)
	testkit.Equal(t, fmt.Sprintln(v.Reason, v.VocabularyChanged, strings.HasPrefix(v.Detail, "a term")), "unknown true true\n")
}

func TestWhyTellsOfAMissingScoreOrKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	queries := []string{"TOP 1 DISTINCT k BY x PER 1h", "TOP 1 LATEST k BY x EVERY 1d ONCE PER k"}
	for i, query := range queries {
		r.subscribe(fmt.Sprint("s", i), query)
	}
	r.publish("t", `{"x":5,"k":1}`, `{"k":2}`, `{"x":9}`, `{"x":1,"k":3}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	for i := range queries {
		for seq, want := range map[uint64]Reason{2: NoScore, 3: NoScore, 4: Outranked} {
			testkit.Equal(t, testkit.Must(r.Why(t.Context(), fmt.Sprint("s", i), seq))(t).Reason, want)
		}
	}
}
