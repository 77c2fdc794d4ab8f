package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

const shapesLegend = `Times are the process's CPU time. The job of an event is its bytes plus its matches, and that of
subscribing, unsubscribing and the heap is the subscriptions. A growth is over the line above.
Events grow with the subscriptions, so a cost of one times the other would show as 100.
`

// A shapeResult is one shape at one size. Times are in nanoseconds.
type shapeResult struct {
	subscriptions                 int
	bytes, matches                float64
	event, subscribe, unsubscribe float64
	heap                          float64
}

func (r shapeResult) job() float64 { return r.bytes + r.matches }

// measureShapes is "go run -C bench . shapes".
func measureShapes(arguments []string, out, usage io.Writer) error {
	flags := flag.NewFlagSet("shapes", flag.ContinueOnError)
	flags.SetOutput(usage)
	only := flags.String("only", "", "a regular expression that picks shapes by name")
	largest := flags.Int("subscriptions", 100_000, "the largest size; events are in proportion")
	steps := flags.Int("sizes", 3, "how many sizes, a factor of ten apart")
	round := flags.Duration("round", 150*time.Millisecond, "the CPU time to spend on the events of one size")
	profile := flags.String("cpuprofile", "", "write a CPU profile, labelled by phase: subscribe, publish, unsubscribe")
	if err := flags.Parse(arguments); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	picked, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	sizes := []int{*largest}
	for len(sizes) < *steps {
		sizes = append([]int{sizes[0] / 10}, sizes...)
	}
	if sizes[0] < 100 {
		return errors.New("the smallest size must be at least 100 subscriptions")
	}
	return profiled(*profile, func() error {
		w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprint(w, shapesLegend, "\n")
		row(w, "shape", "subscriptions", "bytes", "matches", "µs/event", "growth", "job's growth", "µs/subscribe", "µs/unsubscribe", "heap/subscription")
		for _, s := range shapes {
			if !picked.MatchString(s.name) {
				continue
			}
			fmt.Fprintln(usage, s.name)
			if err := s.writeRows(w, sizes, *round); err != nil {
				return err
			}
		}
		fmt.Fprintln(w, "\nAt each size, a sample of the matches and of the rest agreed with the plain evaluator.")
		return w.Flush()
	})
}

func (s shape) writeRows(w io.Writer, sizes []int, round time.Duration) error {
	var last shapeResult
	for i, size := range sizes {
		r, err := s.measure(size, round)
		if err != nil {
			return fmt.Errorf("%s at %d: %w", s.name, size, err)
		}
		name, growth, jobGrowth := s.name, "", ""
		if i > 0 {
			name, growth, jobGrowth = "", figure(r.event/last.event), figure(r.job()/last.job())
		}
		row(w, name, strconv.Itoa(r.subscriptions), figure(r.bytes), figure(r.matches), figure(r.event/1000), growth, jobGrowth,
			figure(r.subscribe/1000), figure(r.unsubscribe/1000), figure(r.heap))
		last = r
	}
	return nil
}

const shapeEvents = 8

func (s shape) measure(size int, round time.Duration) (shapeResult, error) {
	result, source := shapeResult{subscriptions: size}, shapeSource{rand.New(rand.NewPCG(1, uint64(size))), size}
	subscriptions := make([]subscription, size)
	for i := range subscriptions {
		subscriptions[i] = subscription{"s" + strconv.Itoa(i), s.query(source)}
	}
	events := make([]hark.Event, shapeEvents)
	for i := range events {
		events[i] = hark.Event{Topic: "shapes", Data: []byte(s.event(source))}
	}

	var engine *hark.Engine
	before := reachableBytes()
	took, err := cpuTimeOf("subscribe", func() (err error) {
		engine, _, err = loadEngine(subscriptions)
		return err
	})
	if err != nil {
		return result, err
	}
	result.subscribe = took / float64(size)

	// The first event also fills the buffers. TOP and ONCE PER hold back none of its matches.
	notes, err := engine.Publish(context.Background(), events[len(events)-1], nil)
	if err == nil {
		err = errors.Join(checkSample(notes, subscriptions, events[len(events)-1]), result.timeEvents(engine, events, notes, round))
	}
	if err != nil {
		return result, err
	}
	if query, _ := lang.ParseQuery(subscriptions[0].query, nil); query.Ranking != nil || query.Repeats != nil {
		result.matches = float64(len(notes)) // Those that are held back are part of the job.
	}
	result.heap = (reachableBytes() - before) / float64(size)
	runtime.KeepAlive(events)

	took, err = cpuTimeOf("unsubscribe", func() error {
		for _, s := range subscriptions {
			if !engine.Unsubscribe(s.id) {
				return fmt.Errorf("subscription %s is lost", s.id)
			}
		}
		return engine.Close() // It waits for the merges.
	})
	result.unsubscribe = took / float64(size)
	return result, err
}

func (r *shapeResult) timeEvents(engine *hark.Engine, events []hark.Event, notes []hark.Notification, round time.Duration) (err error) {
	count := 0
	for batch := 1; err == nil && r.event < float64(round); batch *= 2 {
		var took float64
		took, err = cpuTimeOf("publish", func() (err error) {
			for end := count + batch; count < end && err == nil; count++ {
				event := events[count%len(events)]
				notes, err = engine.Publish(context.Background(), event, notes[:0])
				r.bytes, r.matches = r.bytes+float64(len(event.Data)), r.matches+float64(len(notes))
			}
			return err
		})
		r.event += took
	}
	r.bytes, r.matches, r.event = r.bytes/float64(count), r.matches/float64(count), r.event/float64(count)
	return err
}

// checkSample gives the plain evaluator some subscriptions that matched, and some that did not.
func checkSample(notes []hark.Notification, subscriptions []subscription, event hark.Event) error {
	const ofEachKind = 30
	degrees := make(map[string]float64, len(notes))
	for _, note := range notes {
		degrees[note.Subscription] = note.Degree
	}
	if len(degrees) != len(notes) {
		return errors.New("a subscription was notified twice")
	}
	catalog, checked := eval.NewCatalog(), map[bool]int{}
	compiler, plain := eval.NewCompiler(catalog), eval.Evaluator{Plain: true}
	sample := map[subscription]eval.Code{}
	for _, s := range subscriptions {
		if matched := degrees[s.id] > 0; checked[matched] < ofEachKind {
			query, err := lang.ParseQuery(s.query, nil)
			if err != nil {
				return err
			}
			checked[matched]++
			sample[s] = eval.Code(compiler.Compile(query, nil))
		}
	}
	view := catalog.View()
	if err := plain.Load(&view, event.Topic, event.Data); err != nil {
		return err
	}
	for s, code := range sample {
		if want := plain.Degree(code); degrees[s.id] != want {
			return fmt.Errorf("disagreement: hark gives %s the degree %v, not %v", s.query, degrees[s.id], want)
		}
	}
	return nil
}

// cpuTimeOf returns the nanoseconds that all of the process spends during work.
func cpuTimeOf(phase string, work func() error) (float64, error) {
	start := processTime()
	err := inPhase(phase, work)
	return float64(processTime() - start), err
}

func reachableBytes() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// series makes count items, and puts a separator between them.
func series(count int, separator string, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, separator)
}
