package main

import (
	"errors"
	"runtime"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/testkit/workload"
)

// benchCase is one workload at one size, while it is measured.
type benchCase struct {
	settings
	workload string
	size     int

	stream    []workload.Event
	yardstick *runner
	hark      *publisher
	reference *reference
}

// entrant is a matcher with its subscriptions in.
type entrant struct {
	result matcherResult
	runner *runner
}

func measureCase(s settings, name string, size int, underLoad bool) (caseResult, error) {
	c := &benchCase{settings: s, workload: name, size: size}
	result := caseResult{Workload: name, Subscriptions: size}
	var streamErr, yardstickErr error
	c.stream, streamErr = drawEvents(name, size, s.seed, s.events)
	c.yardstick, yardstickErr = newYardstick(s.seed)
	if err := errors.Join(streamErr, yardstickErr); err != nil {
		return result, err
	}
	own, err := c.enterHark()
	if err != nil {
		return result, err
	}
	if result.MatchesAnEvent, err = c.meanMatches(); err != nil {
		return result, err
	}
	if result.Peers, result.LeftOut, err = c.compete(own); err != nil {
		return result, err
	}
	result.Hark, result.DNanoseconds = c.finish(own), c.yardstick.median()
	if underLoad {
		result.Load, err = c.measureLoad()
	}
	return result, err
}

func (c *benchCase) newSource() (*workload.Workload, error) {
	return workload.New(c.workload, c.size, c.seed)
}

// enterHark subscribes to a new engine, and checks it against the reference.
func (c *benchCase) enterHark() (*entrant, error) {
	var err error
	if c.reference, err = newReference(c.stream, c.size); err != nil {
		return nil, err
	}
	if err := c.eachQuery(c.reference.add); err != nil {
		return nil, err
	}
	// The texts are made after this reading and are out of reach by the next, so all that the engine
	// keeps of them is charged to it.
	heapBefore := experiment.LiveHeap()
	own := &entrant{result: matcherResult{Name: "hark"}}
	if err := c.subscribeHark(&own.result); err != nil {
		return nil, err
	}
	own.result.HeapBytes = float64(experiment.LiveHeap()-heapBefore) / float64(c.size)
	own.runner = &runner{phase: "publish", events: c.stream, match: c.hark.publish}
	own.result.EventsChecked = len(c.reference.samples)
	return own, c.reference.check(c.hark)
}

func (c *benchCase) eachQuery(visit func(id int, query workload.Query)) error {
	source, err := c.newSource()
	if err != nil {
		return err
	}
	for id := range c.size {
		visit(id, source.Query())
	}
	return nil
}

func (c *benchCase) subscribeHark(into *matcherResult) error {
	subscriptions := make([]subscription, c.size)
	err := c.eachQuery(func(id int, query workload.Query) { subscriptions[id] = newSubscription(id, query) })
	if err != nil {
		return err
	}
	return c.timeSubscribing(into, func() (elapsed time.Duration, err error) {
		c.hark = &publisher{}
		err = inPhase("subscribe", func() error {
			c.hark.engine, elapsed, err = loadEngine(subscriptions)
			return err
		})
		return elapsed, err
	})
}

// timeSubscribing records the time that subscribe reports, against D just before and after it.
func (c *benchCase) timeSubscribing(into *matcherResult, subscribe func() (time.Duration, error)) error {
	runtime.GC()
	before, err := c.yardstick.run(c.round)
	if err != nil {
		return err
	}
	elapsed, err := subscribe()
	if err != nil {
		return err
	}
	runtime.GC()
	after, err := c.yardstick.run(c.round)
	into.SubscribeNanoseconds = float64(elapsed) / float64(c.size)
	into.SubscribeD = into.SubscribeNanoseconds / ((before + after) / 2)
	return err
}

// meanMatches publishes every event once, which also brings the buffers to their full size.
func (c *benchCase) meanMatches() (float64, error) {
	total := 0
	for _, event := range c.stream {
		if err := c.hark.publish(event); err != nil {
			return 0, err
		}
		total += len(c.hark.notes)
	}
	return float64(total) / float64(len(c.stream)), nil
}

// compete enters the peers, and times them in turns with hark and D. They are gone when it returns.
func (c *benchCase) compete(own *entrant) (results []matcherResult, absent []leftOut, err error) {
	var rivals []*entrant
	runners := []*runner{c.yardstick, own.runner}
	for _, p := range c.peers {
		rival, err := c.enterPeer(p)
		if reason, is := errors.AsType[unable](err); is {
			absent = append(absent, leftOut{p.name, string(reason)})
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		rivals, runners = append(rivals, rival), append(runners, rival.runner)
	}
	if err := takeTurns(c.settings, runners...); err != nil {
		return nil, nil, err
	}
	for _, rival := range rivals {
		results = append(results, c.finish(rival))
	}
	return results, absent, nil
}

func (c *benchCase) finish(e *entrant) matcherResult {
	e.result.EventNanoseconds = e.runner.median()
	e.result.EventD = e.result.EventNanoseconds / c.yardstick.median()
	e.result.Allocations = experiment.Median(e.runner.allocations)
	return e.result
}
