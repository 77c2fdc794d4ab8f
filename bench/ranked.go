package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/testkit/workload"
)

// rankedRun measures ranking through the engine, with JSON in and notifications out:
//
//	go run -C bench . ranked
type rankedRun struct {
	suite
	yardstick *runner
}

func measureRanked(arguments []string, out, usage io.Writer) (err error) {
	var r rankedRun
	r.setUp("ranked", 400, out, usage)
	profile := r.flags.String("cpuprofile", "", "write a CPU profile to `file`, labelled by phase")
	if r.yardstick, err = newYardstick(1); err != nil {
		return err
	}
	return r.run(arguments, func(work func() error) error { return profiled(*profile, work) },
		suiteCase{"rankers", r.rankers}, suiteCase{"many", r.many}, suiteCase{"searches", r.searches})
}

// A stream publishes events to an engine, evenly spaced in time.
type stream struct {
	name    string
	engine  *engine.Engine
	spacing time.Duration
	notes   []engine.Notification
	// The figures are of the events that were timed.
	events, notifications int
	spent                 time.Duration
}

func newStream(name, kind string, size int, ending, ranker string) (*stream, error) {
	source, err := workload.New(kind, size, 1)
	if err != nil {
		return nil, err
	}
	s := &stream{name: name}
	if s.engine, err = engine.New(engine.Config{MinDegree: eval.DefaultMinDegree, Ranker: published.Ranker(ranker)}); err != nil {
		return nil, err
	}
	for i := 0; i < size && err == nil; i++ {
		err = s.engine.Subscribe("s"+strconv.Itoa(i), source.Query().String()+ending)
	}
	s.engine.Compact()
	return s, err
}

// publish takes events[from:to].
func (s *stream) publish(phase string, events []workload.Event, from, to int) error {
	return inPhase(phase, func() (err error) {
		start := time.Now()
		for i := from; i < to && err == nil; i++ {
			event := engine.Event{Topic: events[i].Topic, Time: time.Unix(1_700_000_000, 0).Add(time.Duration(i) * s.spacing), Data: events[i].Data}
			s.notes, err = s.engine.Publish(context.Background(), event, s.notes[:0])
			s.notifications += len(s.notes)
		}
		s.events, s.spent = s.events+to-from, s.spent+time.Since(start)
		return err
	})
}

func (s *stream) nanoseconds() float64 { return float64(s.spent) / float64(s.events) }

// race gives the streams the events from some point on, in turns, and returns D.
func (r *rankedRun) race(events []workload.Event, from int, streams ...*stream) (d float64, err error) {
	const turns = 20
	r.yardstick.times = nil
	for turn := range turns {
		for _, s := range streams {
			err = errors.Join(err, s.publish(s.name, events, from+(len(events)-from)*turn/turns, from+(len(events)-from)*(turn+1)/turns))
		}
		if err = errors.Join(err, r.yardstick.round(20*time.Millisecond/time.Duration(r.scale))); err != nil {
			return 0, err
		}
	}
	d = r.yardstick.median()
	row(r.out, "", "µs/event", "D/event", "notifications/event")
	for _, s := range streams {
		row(r.out, s.name, figure(s.nanoseconds()/1000), figure(s.nanoseconds()/d), figure(float64(s.notifications)/float64(s.events)))
	}
	return d, nil
}

func (r *rankedRun) rankers() error {
	size, count := 400/r.scale, 1_000_000/r.scale
	events, err := drawEvents("nearest", size, 1, count)
	streams := make([]*stream, 3)
	for i, ranker := range []string{published.DefaultRanker, "pa", "sa"} {
		if err == nil {
			streams[i], err = newStream(ranker, "nearest", size, "", ranker)
		}
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "\nnearest, %d subscriptions, %d events\n", size, count)
	if _, err := r.race(events, 0, streams...); err != nil {
		return err
	}
	auto, pa, sa := streams[0], streams[1], streams[2]
	if auto.notifications != sa.notifications {
		return fmt.Errorf("disagreement: the default ranker delivers %d, and SA %d", auto.notifications, sa.notifications)
	}
	r.verdicts = append(r.verdicts,
		atLeast("nearest", "times as fast as SA", sa.nanoseconds()/auto.nanoseconds(), 30),
		atLeast("nearest", "times as fast as PA", pa.nanoseconds()/auto.nanoseconds(), 1))
	return nil
}

func (r *rankedRun) many() error {
	size, count := 100_000/r.scale, 1_000_000/r.scale
	events, err := drawEvents("nearest", size, 1, count)
	if err != nil {
		return err
	}
	before := experiment.LiveHeap()
	s, err := newStream("many", "nearest", size, "", published.DefaultRanker)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out, "\nnearest, %d subscriptions, %d events\n", size, count)
	d, err := r.race(events, 0, s)
	megabytes := float64(experiment.LiveHeap()-before) / 1e6
	fmt.Fprintf(r.out, "  D = %s µs; the engine holds %s MB after %d events\n", figure(d/1000), figure(megabytes), len(events))
	r.verdicts = append(r.verdicts,
		atMost("nearest", "time an event at 100,000, D", s.nanoseconds()/d, 12), atMost("nearest", "memory at 100,000, MB", megabytes, 1000))
	return errors.Join(err, s.engine.Close())
}

func (r *rankedRun) searches() error {
	size, day := 1_000_000/r.scale, 20_000/r.scale
	events, err := drawEvents("searches", size, 1, 3*day)
	streams, held := make([]*stream, 2), make([]string, 2)
	for i, ending := range []string{"", " TOP 10 BY price ASC PER 24h"} {
		before := experiment.LiveHeap()
		if err == nil {
			streams[i], err = newStream([]string{"unranked", "ranked"}[i], "searches", size, ending, published.DefaultRanker)
		}
		if err != nil {
			return err
		}
		s := streams[i]
		s.spacing = 24 * time.Hour / time.Duration(day)
		err = s.publish("first days", events, 0, 2*day)
		s.events, s.notifications, s.spent, held[i] = 0, 0, 0, figure(float64(experiment.LiveHeap()-before)/1e6)
	}
	fmt.Fprintf(r.out, "\nsearches, %d subscriptions, the third day of %d events\n", size, day)
	if err == nil {
		_, err = r.race(events, 2*day, streams...)
	}
	fmt.Fprintf(r.out, "  the engines hold %s and %s MB\n", held[0], held[1])
	r.verdicts = append(r.verdicts, atMost("searches", "ranked, times unranked", streams[1].nanoseconds()/streams[0].nanoseconds(), 5))
	return err
}
