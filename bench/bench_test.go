package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/workload"
)

func quickSettings(t *testing.T, more string) settings {
	t.Helper()
	arguments := strings.Fields("-sizes 1500 -events 60 -rounds 1 -round 1ms -churn 20ms -hot-patterns 1500 " + more)
	s, err := parseSettings(append(arguments, "-out", t.TempDir()), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSmallRunWithAllPeers(t *testing.T) {
	s := quickSettings(t, "")
	var tables strings.Builder
	if err := run(s, &tables, io.Discard); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(s.directory, "results.json"))
	if err != nil {
		t.Fatal(err)
	}
	var results report
	if err := json.Unmarshal(text, &results); err != nil || len(results.Cases) != len(s.plans) {
		t.Fatalf("read %d cases, with error %v", len(results.Cases), err)
	}
	plots := []string{"hot-topics", "structures-cache"}
	for _, c := range results.Cases {
		want := "expr"
		if c.Workload == "routing" || c.Workload == "topics" {
			want = "gsl quamina expr"
		}
		if got := joined(c.Peers, " ", func(m matcherResult) string { return m.Name }); got != want {
			t.Errorf("%s was compared with %q, want %q", c.Workload, got, want)
		}
		if c.MatchesAnEvent == 0 {
			t.Errorf("nothing matched on %s, so agreement proves nothing", c.Workload)
		}
		plots = append(plots, c.Workload)
	}
	for _, name := range plots {
		if svg, err := os.ReadFile(filepath.Join(s.directory, name+".svg")); !strings.Contains(string(svg), "</svg>") {
			t.Errorf("no plot of %s: %v", name, err)
		}
	}
	if !strings.Contains(tables.String(), "gsl is left out: "+string(onlyEqualities)) {
		t.Errorf("the tables do not say why a peer is missing:\n%s", &tables)
	}
}

// altered is a peer that changes its answers.
type altered struct {
	matcher
	change func([]int) []int
}

func (a altered) match(event workload.Event, ids []int) ([]int, error) {
	ids, err := a.matcher.match(event, ids)
	return a.change(ids), err
}

func TestDisagreementFailsTheRun(t *testing.T) {
	for want, change := range map[string]func([]int) []int{
		"hark alone matches":  func(ids []int) []int { return ids[:len(ids)/2] },
		"hark does not match": func(ids []int) []int { return slices.Repeat(ids, 2) },
	} {
		s := quickSettings(t, "-workloads topics")
		s.peers = []peer{{name: "faulty", open: func(workload.Event) (matcher, error) { return altered{newGSL(), change}, nil }}}
		if err := run(s, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReferenceCatchesWrongAnswers(t *testing.T) {
	known := sample{degrees: map[int]float64{1: 0.75, 2: 1}}
	if err := known.check([]match{{1, 0.75}, {2, 1}}); err != nil {
		t.Error(err)
	}
	for _, wrong := range [][]match{nil, {{1, 0.75}}, {{1, 0.75}, {2, 1}, {2, 1}}, {{1, 0.75}, {3, 1}}, {{1, 0.76}, {2, 1}}} {
		if known.check(wrong) == nil {
			t.Errorf("%v passed", wrong)
		}
	}
}

func TestSlowPeerIsLeftOut(t *testing.T) {
	s := quickSettings(t, "")
	s.peers, s.budget = []peer{exprPeer}, time.Nanosecond
	result, err := measureCase(s, "boxes", 200, false)
	if err != nil || len(result.LeftOut) != 1 || !strings.Contains(result.LeftOut[0].Reason, "budget") {
		t.Errorf("got %+v and %v", result, err)
	}
}

func TestExprAgreesWithPlainEvaluation(t *testing.T) {
	const size = 5000
	for _, name := range []string{"vague", "words", "infix"} {
		c := benchCase{settings: quickSettings(t, ""), workload: name, size: size}
		events, err := drawEvents(name, size, c.seed, 100)
		testkit.Check(t, err)
		known, err := newReference(events, size)
		testkit.Check(t, err)
		testkit.Check(t, c.eachQuery(known.add))
		loop, err := newExpr(events[0])
		testkit.Check(t, err)
		_, err = c.subscribePeer(loop)
		testkit.Check(t, err)
		total := 0
		for _, s := range known.samples {
			ids, err := loop.match(s.event, nil)
			testkit.Check(t, err)
			var matches []match
			for _, id := range ids {
				matches = append(matches, match{id, s.degrees[id]})
			}
			testkit.Check(t, s.check(matches))
			total += len(ids)
		}
		if total == 0 {
			t.Errorf("nothing matched on %s", name)
		}
	}
}

func TestVerdicts(t *testing.T) {
	measured := caseResult{
		Subscriptions: million,
		Hark:          matcherResult{EventD: 0.6, EventNanoseconds: 3000, SubscribeD: 2.1},
		Peers:         []matcherResult{{Name: "gsl", EventNanoseconds: 5000}},
		Load:          &loadResult{TwoCoreGain: 1.8, ChurnSlowdown: 1.1, ChurnRate: 7000},
	}
	got := map[string]bool{}
	for _, v := range plans[0].judge(measured) {
		got[v.Measure] = v.Met
	}
	want := map[string]bool{
		"time an event, D": true, "time an event, share of gsl's": false, "allocations an event": true,
		"time to subscribe, D": false, "two cores against one": true, "slowdown while replacing": true,
		"replacements a second": false,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if measured.Subscriptions = 10_000; plans[0].judge(measured) != nil {
		t.Error("a small size was judged by a million's targets")
	}
}

func TestWrongCalls(t *testing.T) {
	for call, want := range map[string]string{
		"-workloads box": "boxes", "-peers nats": "gsl", "-sizes 1e6": "whole number", "-rounds 0": "above 0", "boxes": "-workloads",
	} {
		if _, err := parseSettings(strings.Fields(call), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want a mention of %q", call, err, want)
		}
	}
}
