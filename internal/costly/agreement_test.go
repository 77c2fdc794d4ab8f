package costly_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/published"
)

var rounds = flag.Int("rounds", 32, "how many sets of random subscriptions to try; raise it for a soak")

// A subject is an engine whose functions count their calls.
type subject struct {
	*engine.Engine
	planner string
	calls   map[string]int
}

func newSubject(t *testing.T, planner string) *subject {
	s := &subject{must(engine.New(engine.Config{Planner: published.Planner(planner), MinDegree: eval.DefaultMinDegree})), planner, map[string]int{}}
	t.Cleanup(func() { must(0, s.Close()) })
	for _, kind := range kinds {
		s.declare(kind)
	}
	return s
}

func (s *subject) declare(name string) {
	must(0, s.SetFunction(name, function.Definition{Arguments: -1, Transport: function.Go(func(_ context.Context, args []json.RawMessage) (any, error) {
		values := make([]any, len(args))
		for i, argument := range args {
			must(0, json.Unmarshal(argument, &values[i]))
		}
		call := name + marshal(values)
		result, ok := resultOf(call)
		if s.calls[call]++; !ok {
			return nil, errors.New("no result")
		}
		return result, nil
	})}))
}

// A round has an engine for each planner, and one that replays each one's answers under
// another. The reference has no functions: it is given the oracle's degrees and scores.
type round struct {
	*testing.T
	*rand.Rand
	queries               []query
	reference             *engine.Engine
	subjects, replays     []*subject
	cut                   float64
	isShadowed, hasCrowds bool
	bindings              map[string]string
	calls, notes, late    *int
}

func TestRandomQueriesAgreeWithEagerCalls(t *testing.T) {
	var calls, notes, late int
	for seed := range *rounds {
		if !t.Run(strconv.Itoa(seed), func(t *testing.T) {
			r := &round{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), cut: eval.DefaultMinDegree, calls: &calls, notes: &notes, late: &late}
			r.hasCrowds = seed%8 == 0
			r.start()
			for seq := range uint64(16) {
				r.change()
				r.publish(seq)
			}
		}) {
			return
		}
	}
	if t.Logf("%d calls, %d notifications, %d late ones with bindings", calls, notes, late); late == 0 || notes < *rounds {
		t.Error("too little matched for the comparison to mean much")
	}
}

func (r *round) engines() []*subject { return slices.Concat(r.subjects, r.replays) }

func (r *round) start() {
	r.reference, r.bindings = newSubject(r.T, published.DefaultPlanner).Engine, map[string]string{}
	for _, name := range published.Planners() {
		r.subjects, r.replays = append(r.subjects, newSubject(r.T, name)), append(r.replays, newSubject(r.T, pick(r.Rand, published.Planners()...)))
	}
	w := writer{Rand: r.Rand, plain: &plain{catalog: eval.NewCatalog()}, forCrowds: r.hasCrowds}
	// Among many subscriptions, a needless call hides behind another's need.
	count := pick(r.Rand, 1, 2, 4, 12)
	if r.hasCrowds {
		count = min(count, 2)
	}
	for i := range count {
		id := strconv.Itoa(i)
		q := w.query(id)
		r.queries = append(r.queries, q)
		must(0, r.reference.Subscribe(id, q.reference))
		for _, s := range r.engines() {
			if err := s.Subscribe(id, q.text); err != nil {
				r.Fatal(err)
			}
		}
	}
}

func (r *round) change() {
	choice, id := r.IntN(24), strconv.Itoa(r.IntN(len(r.queries)))
	pause := func(e *engine.Engine) {
		must(e.SetPaused(id, true))
		must(e.SetPaused(id, false))
	}
	switch choice {
	case 0:
		r.cut = pick(r.Rand, 0.1, 0.25, 0.7)
	case 1:
		pause(r.reference)
	case 2:
		r.isShadowed = true
	}
	for _, s := range r.engines() {
		switch choice {
		case 0:
			must(0, s.SetMinDegree(r.cut))
		case 1:
			pause(s.Engine)
		case 2:
			s.declare("abs")
			s.declare("count")
		case 3, 4:
			s.Compact()
		case 5:
			var saved bytes.Buffer
			must(s.Snapshot().WriteTo(&saved))
			fresh := newSubject(r.T, s.planner)
			must(0, fresh.Restore(&saved))
			*s, r.isShadowed = *fresh, false
		}
	}
}

func (r *round) publish(seq uint64) {
	thing := randomThing(r.Rand, 2)
	thing["id"] = float64(r.IntN(3))
	if r.hasCrowds {
		crowd := make([]any, 20+r.IntN(30))
		for i := range crowd {
			crowd[i] = randomThing(r.Rand, 0)
		}
		thing["crowd"] = crowd
	}
	event := engine.Event{Topic: pick(r.Rand, "a", "a", "b"), Time: time.Unix(int64(seq), 0), Data: []byte(marshal(thing)), Seq: seq}
	if r.IntN(4) == 0 {
		event.Data = must(json.MarshalIndent(thing, "", " "))
	}
	var needed []string
	fields := map[string]any{"id": thing["id"]}
	for i, q := range r.queries {
		id := strconv.Itoa(i)
		v := q.decide(id, scope{[]any{thing}, &needed}, event.Topic, r.cut, fields)
		if len(v.bindings) > 0 {
			r.bindings[fmt.Sprint(id, " ", seq)] = marshal(v.bindings)
		}
		if !r.isShadowed {
			r.checkExplanation(q, event, v.degree)
		}
	}
	want := r.expected(event, fields)
	for i, s := range r.subjects {
		clear(s.calls)
		notes, answers, err := must(s.Prepare(r.Context(), event)).CommitWithAnswers(r.Context(), nil, nil)
		r.compare(s.planner, event, must(notes, err), want)
		r.checkCalls(s, event, needed)
		replay := r.replays[i]
		r.compare(s.planner+", replayed by "+replay.planner, event, must(must(replay.Replay(event, answers)).Commit(r.Context(), nil)), want)
		r.checkCalls(replay, event, nil)
	}
}

func (r *round) expected(event engine.Event, fields map[string]any) []engine.Notification {
	event.Data = []byte(marshal(fields))
	notes := must(r.reference.Publish(r.Context(), event, nil))
	for i, note := range notes {
		seq := event.Seq
		if note.Event != nil {
			seq = note.Event.Seq
		}
		if !note.Cleared {
			notes[i].Bindings = r.bindings[fmt.Sprint(note.Subscription, " ", seq)]
		}
		if *r.notes++; seq != event.Seq && notes[i].Bindings != "" {
			*r.late++
		}
	}
	return notes
}

func describe(notes []engine.Notification, id string) (lines string) {
	for _, note := range notes {
		if note.Subscription != id {
			continue
		}
		var bindings any
		if note.Bindings != "" {
			must(0, json.Unmarshal([]byte(note.Bindings), &bindings))
		}
		if note.Event != nil {
			lines += fmt.Sprintf("event %d, rank %d, score %v, ", note.Event.Seq, note.Rank, note.Score)
		}
		lines += fmt.Sprintf("degree %v, cleared %v, bindings %s\n", note.Degree, note.Cleared, marshal(bindings))
	}
	return lines
}

func (r *round) compare(who string, event engine.Event, got, want []engine.Notification) {
	for i, q := range r.queries {
		if got, want := describe(got, strconv.Itoa(i)), describe(want, strconv.Itoa(i)); got != want {
			r.Fatalf("%s, at a cut of %v\nquery %s\nevent %s\ngot  %s\nwant %s", who, r.cut, q.text, marshal(json.RawMessage(event.Data)), got, want)
		}
	}
}

func (r *round) checkCalls(s *subject, event engine.Event, needed []string) {
	for call, count := range s.calls {
		attempts := 3
		if _, ok := resultOf(call); ok {
			attempts = 1
		}
		if *r.calls++; slices.Contains(needed, call) && (count == attempts || s.planner == "naive") {
			continue
		}
		var texts []string
		for _, q := range r.queries {
			texts = append(texts, q.text)
		}
		r.Fatalf("%s, at a cut of %v, called %s %d times (needed: %v)\nqueries %s\nevent %s",
			s.planner, r.cut, call, count, slices.Contains(needed, call), strings.Join(texts, "\n"), marshal(json.RawMessage(event.Data)))
	}
}

func (r *round) checkExplanation(q query, event engine.Event, want float64) {
	explanation := must(r.subjects[0].Explain(r.Context(), q.filter, event, true))
	if explanation.Degree < explanation.MinDegree {
		explanation.Degree = 0
	}
	if explanation.Degree != want {
		r.Fatalf("query %s\nevent %s\nis explained as %+v, want %v", q.filter, event.Data, explanation, want)
	}
}
