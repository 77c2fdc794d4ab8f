package hark_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit/workload"
)

// BenchmarkVocabulary changes a term, and the default cut, under a million vague
// subscriptions that use both, while another goroutine publishes.
func BenchmarkVocabulary(b *testing.B) {
	const subscriptions = 1_000_000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	source, err := workload.New("vague", subscriptions, 1)
	check(err)
	engine := hark.New()
	check(engine.SetTerm("close", "falling(40km, 80km)"))
	for i := range subscriptions {
		before, shape, _ := strings.Cut(source.Query().String(), "falling(")
		_, after, _ := strings.Cut(shape, ")")
		check(engine.Subscribe(fmt.Sprint("s", i), before+"close"+after))
	}
	engine.Compact()
	events := make([]hark.Event, 5000)
	for i := range events {
		events[i].Data = source.Event().Data
	}

	cut := 0.5
	for _, change := range []struct {
		name  string
		apply func(round int) error
	}{
		{"term", func(round int) error { return engine.SetTerm("close", fmt.Sprintf("falling(40km, %dkm)", 79+round%3)) }},
		{"lower cut", func(int) error { cut *= 0.99; return engine.SetMinDegree(cut) }},
	} {
		b.Run(change.name, func(b *testing.B) {
			var stop atomic.Bool
			done := make(chan [2]time.Duration)
			go func() { done <- publishUntil(b, &stop, engine, events) }()
			for round := 0; b.Loop(); round++ {
				if err := change.apply(round); err != nil {
					b.Error(err)
				}
			}
			stop.Store(true)
			times := <-done
			b.ReportMetric(times[0].Seconds()*1e6, "µs/event")
			b.ReportMetric(times[1].Seconds()*1e3, "ms/slowest-event")
		})
	}
}

// publishUntil returns the mean and the longest time of an event.
func publishUntil(b *testing.B, stop *atomic.Bool, engine *hark.Engine, events []hark.Event) [2]time.Duration {
	var notes []hark.Notification
	var total, longest time.Duration
	for count := 1; ; count++ {
		start := time.Now()
		var err error
		if notes, err = engine.Publish(context.Background(), events[count%len(events)], notes[:0]); err != nil {
			b.Error(err)
		}
		took := time.Since(start)
		if total, longest = total+took, max(longest, took); stop.Load() {
			return [2]time.Duration{total / time.Duration(count), longest}
		}
	}
}
