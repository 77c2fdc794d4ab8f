package main

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/testkit/workload"
)

// churnRate is how many subscriptions are replaced each second.
const churnRate = 10_000

// measureLoad changes the engine's subscriptions, so it comes last.
func (c *benchCase) measureLoad() (*loadResult, error) {
	var result loadResult
	runtime.GC() // The peers' remains are not to be collected on hark's time.
	if err := inPhase("cores", func() error { return c.measureCores(&result) }); err != nil {
		return nil, err
	}
	return &result, c.measureChurn(&result)
}

func (c *benchCase) newRunner(firstEvent int) *runner {
	return &runner{events: c.stream, next: firstEvent, match: (&publisher{engine: c.hark.engine}).publish}
}

// measureCores compares the events a second of two publishers with those of one, round by round.
func (c *benchCase) measureCores(into *loadResult) error {
	first, second := c.newRunner(0), c.newRunner(len(c.stream)/2)
	var gains []float64
	for range c.rounds {
		alone, err := first.run(c.round)
		if err != nil {
			return err
		}
		var (
			other    sync.WaitGroup
			right    float64
			rightErr error
		)
		other.Go(func() { right, rightErr = second.run(c.round) })
		left, err := first.run(c.round)
		other.Wait()
		if err := errors.Join(err, rightErr); err != nil {
			return err
		}
		gains = append(gains, alone/left+alone/right)
	}
	into.TwoCoreGain = experiment.Median(gains)
	return nil
}

// measureChurn compares the mean time of an event, stalls included, while a writer replaces
// subscriptions with that before and after. A lead-in lets the index reach its steady state.
func (c *benchCase) measureChurn(into *loadResult) error {
	leadIn := c.churn / 2
	writer := &churner{}
	err := c.eachReplacement(int(churnRate*(2*c.churn).Seconds())+1, func(id int, query workload.Query) {
		writer.pending = append(writer.pending, newSubscription(id, query))
	})
	if err != nil {
		return err
	}
	reader := c.newRunner(0)
	runtime.GC()
	before, err := reader.run(c.churn / 4)
	if err != nil {
		return err
	}
	var during float64
	err = inPhase("churn", func() error {
		stop := writer.start(c.hark.engine.Subscribe)
		err := reader.warm(leadIn)
		if err == nil {
			start, done := time.Now(), writer.done.Load()
			during, err = reader.run(c.churn)
			into.ChurnRate = float64(writer.done.Load()-done) / time.Since(start).Seconds()
		}
		return errors.Join(err, stop())
	})
	if err != nil {
		return err
	}
	if err := c.eachReplacement(int(writer.done.Load()), c.reference.replace); err != nil {
		return err
	}
	if err := c.reference.check(c.hark); err != nil {
		return fmt.Errorf("after replacements: %w", err)
	}
	c.hark.engine.Compact()
	runtime.GC()
	after, err := reader.run(c.churn / 4)
	into.ChurnSlowdown = during / ((before + after) / 2)
	return err
}

// eachReplacement visits new queries for ids picked at random: the same ones on every call.
func (c *benchCase) eachReplacement(count int, visit func(id int, query workload.Query)) error {
	source, err := workload.New(c.workload, c.size, c.seed+1)
	if err != nil {
		return err
	}
	random := draw.New(c.seed, 0)
	for range count {
		visit(random.Below(c.size), source.Query())
	}
	return nil
}

// churner makes its pending replacements at churnRate, and catches up when it falls behind.
type churner struct {
	pending []subscription
	done    atomic.Int64
}

func (c *churner) start(subscribe func(id, query string) error) (stop func() error) {
	var stopped atomic.Bool
	failure := make(chan error, 1)
	go func() {
		defer close(failure)
		start := time.Now()
		for i, s := range c.pending {
			if early := time.Duration(i)*time.Second/churnRate - time.Since(start); early > 0 {
				time.Sleep(max(early, time.Millisecond))
			}
			if stopped.Load() {
				return
			}
			if err := subscribe(s.id, s.query); err != nil {
				failure <- err
				return
			}
			c.done.Add(1)
		}
	}()
	return func() error {
		stopped.Store(true)
		return <-failure
	}
}
