package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/cli/matches"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
)

// An echo answers with its one argument, once it has returned.
type echo func(ctx context.Context)

func (wait echo) Call(ctx context.Context, request []byte) ([]byte, error) {
	wait(ctx)
	argument := bytes.TrimSuffix(bytes.TrimPrefix(request, []byte(`{"args":[`)), []byte("]}"))
	return fmt.Appendf(nil, `{"result":%s}`, argument), ctx.Err()
}

func (echo) Close() error { return nil }

const callLimit = 8

func engineWith(t *testing.T, wait echo, queries map[string]string) (*engine.Engine, Needs) {
	t.Helper()
	e, err := engine.New(engine.Config{MinDegree: 0.1})
	if err == nil {
		err = e.SetFunction("echo", function.Definition{Arguments: 1, Transport: wait, Limit: callLimit})
	}
	var needs Needs
	for id, text := range queries {
		if err = cmp.Or(err, e.Subscribe(id, text)); err != nil {
			t.Fatal(err)
		}
		query, _ := e.Check(text)
		if needs.Clock = needs.Clock || query.NeedsClock(); len(query.Functions) > 0 {
			needs.Calls = callLimit
		}
	}
	t.Cleanup(func() { _ = e.Close() })
	needs.Order = e.Stateful()
	return e, needs
}

// plainRun goes through every second, and sorts by comparing.
func plainRun(t *testing.T, e *engine.Engine, lines []string) (text string, counts map[string]uint64) {
	t.Helper()
	var out []byte
	var seq uint64
	counts = make(map[string]uint64)
	emit := func(notes []engine.Notification, byDegree bool) {
		best := make(map[string]float64)
		for _, note := range notes {
			if byDegree {
				best[note.Subscription] = max(best[note.Subscription], note.Degree)
			}
		}
		slices.SortFunc(notes, func(a, b engine.Notification) int {
			return cmp.Or(cmp.Compare(best[b.Subscription], best[a.Subscription]), cmp.Compare(a.Subscription, b.Subscription), cmp.Compare(a.Rank, b.Rank))
		})
		for _, note := range notes {
			counts[note.Subscription]++
			out = fmt.Appendf(out, "%d\t%s\n", cmp.Or(note.Event, &engine.Event{Seq: seq}).Seq, note.Subscription)
		}
	}
	var clock int64
	for _, line := range lines {
		var fields struct{ T int64 }
		if json.Unmarshal([]byte(line), &fields) != nil {
			continue
		}
		for ; clock <= fields.T; clock++ {
			emit(e.Advance(time.Unix(clock, 0), nil), false)
		}
		seq++
		notes, err := e.Publish(t.Context(), engine.Event{Topic: "in", Time: time.Unix(fields.T, 0), Data: []byte(line), Seq: seq}, nil)
		if err != nil {
			t.Fatal(err)
		}
		emit(notes, true)
	}
	emit(e.Flush(nil), false)
	return string(out), counts
}

func randomRun(random *rand.Rand, forms []string) (queries map[string]string, lines []string) {
	queries = make(map[string]string)
	for range 40 {
		queries[fmt.Sprint("s", random.IntN(1000))] = fmt.Sprintf(forms[random.IntN(len(forms))], 1+random.IntN(9))
	}
	clock := 10
	for range 1200 {
		clock += random.IntN(3) * random.IntN(3)
		line := fmt.Sprintf(`{"T":%d,"n":%d,"key":%d}`, clock-random.IntN(8)/7, random.IntN(100), random.IntN(5))
		if random.IntN(30) == 0 {
			line = strings.Replace(line, `"n":`, `"n":oops`, 1)
		}
		lines = append(lines, line)
	}
	return queries, lines
}

func TestOrderedRunAgreesWithLoop(t *testing.T) {
	counted := []string{"n > %d", "n > %d", "n IS rising(%d, 100)", "n IS rising(0, 100) TOP 3 BY key EVERY %d EVENTS",
		"TOP 2 LATEST key BY n PER 1%d EVENTS", "n > 8%d ONCE PER key UNTIL n < 20"}
	timed := []string{"TOP 2 BY n PER 1%ds", "n IS rising(0, 100) TOP 3 BY key EVERY %ds", "n > 50 ONCE PER key FOR %ds"}
	calling := []string{"n > 9%d AND echo(key) > 1"}
	rankedCalling := []string{"n > 90 AND echo(n) AS ?n TOP 2 BY ?n PER 2%ds", "n > 9%d ONCE PER key UNTIL echo(n) < 50"}
	yield := func(context.Context) { runtime.Gosched() }
	for name, forms := range map[string][]string{
		"counts": counted, "times": slices.Concat(counted, timed), "calls": slices.Concat(counted[:3], calling),
		"all": slices.Concat(counted, timed, calling, rankedCalling),
	} {
		queries, lines := randomRun(rand.New(rand.NewPCG(5, uint64(len(forms)))), forms)
		plain, _ := engineWith(t, yield, queries)
		want, wantCounts := plainRun(t, plain, lines)
		for _, workers := range []int{1, 2, 5} {
			var out strings.Builder
			config := configFor(strings.NewReader(strings.Join(lines, "\n")), &out, workers)
			config.Engine, config.Needs = engineWith(t, yield, queries)
			if config.CountOnly = workers == 2; config.Needs.Clock {
				config.Labels = Labels{Clock: new(input.Clock), TimeFields: []event.Path{{{Key: "T"}}}}
			}
			result, err := Run(t.Context(), config)
			isMessage := func(line string) bool { return strings.HasPrefix(line, "in:") }
			got := strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(out.String())), isMessage), "")
			agrees := got == want
			if config.CountOnly {
				agrees = maps.Equal(maps.Collect(matches.Totals(nil, result.Tallies)), wantCounts)
			}
			if err != nil || !agrees || int(result.Notifications) != strings.Count(want, "\n") || int(result.Events+result.Skipped) != len(lines) {
				t.Errorf("%s, %d workers: %d bytes, %d notifications, %v; want %d bytes", name, workers, len(got), result.Notifications, err, len(want))
			}
		}
	}
}

// gathering returns an echo whose calls wait until so many have begun, and tells of each.
func gathering(calls int32) (echo, <-chan struct{}) {
	var count atomic.Int32
	gathered, begun := make(chan struct{}), make(chan struct{}, calls)
	return func(ctx context.Context) {
		if begun <- struct{}{}; count.Add(1) == calls {
			close(gathered)
		}
		select {
		case <-gathered:
		case <-ctx.Done():
		}
	}, begun
}

func TestCallsOverlapOnOneThread(t *testing.T) {
	const wanted, other = `{"n":1}` + "\n", `{"n":0}` + "\n"
	for _, query := range []string{"n > 0 AND echo(n) = 1", "n > 0 AND echo(n) = 1 ONCE PER absent"} {
		// Each piece comes only once the call for the one before has begun.
		for name, piece := range map[string]string{"a slow pipe": wanted, "rare calls": strings.Repeat(other, 20) + wanted} {
			wait, begun := gathering(callLimit)
			source, feed := io.Pipe()
			go func() {
				defer func() { _ = feed.Close() }()
				for range callLimit {
					_, _ = io.WriteString(feed, piece)
					select {
					case <-begun:
					case <-time.After(5 * time.Second): // This only turns a hang into a failure.
						return
					}
				}
			}()
			config := configFor(source, io.Discard, 1)
			config.Files[0].isStream = true
			config.Engine, config.Needs = engineWith(t, wait, map[string]string{"s": query})
			if result, err := Run(t.Context(), config); err != nil || result.Notifications != callLimit {
				t.Errorf("%s, %s: got %+v, %v", query, name, result, err)
			}
		}
	}
}
