package matcher

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/engine"
)

// This file serves a restore into another number of partitions. Nothing else uses the journal meanwhile.

// A Stopped is a partition that moves only when it is told to.
type Stopped struct{ run *run }

// Load brings a partition as far as its stored output goes.
func (p *Partition) Load(ctx context.Context) (Stopped, error) {
	m, err := p.newMachine()
	if err != nil {
		return Stopped{}, err
	}
	r := &run{Partition: p, machine: m, layout: p.options.Ledger.View().Layout, awaitLease: func(context.Context) error { return nil }}
	if err := r.recover(ctx); err != nil {
		return Stopped{}, errors.Join(err, m.Close())
	}
	return Stopped{r}, nil
}

// Step returns the last that was taken.
func (s Stopped) Step() uint64 { return s.run.step }

// Close frees the machine.
func (s Stopped) Close() error { return s.run.machine.Close() }

// MatchThrough goes on to a step of the log, and stores the output.
func (s Stopped) MatchThrough(ctx context.Context, step uint64) error {
	r := s.run
	for r.step < step {
		a, err := r.read(ctx)
		if err != nil || a.Step == nil {
			return cmp.Or(err, errors.New("the output is ahead of the log"))
		}
		if r.wants(a.Step) {
			a.prepared, a.err = r.machine.Engine.Prepare(ctx, a.Event)
		}
		if err = r.take(ctx, &a); err == nil && (r.step == step || r.machine.Output.Size() >= batchBytes) {
			err = r.store(ctx, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Blend writes the snapshot of a partition that owns some of the feeds of others, which all stand at one step.
func Blend(to io.Writer, partitions []Stopped, owns func(catalog.Feed) bool) error {
	var outer, ranked, travelling []*Machine
	var links []*link
	for _, p := range partitions {
		outer = append(outer, p.run.machine)
		if l := p.run.machine.link.Load(); l != nil {
			links, ranked, travelling = append(links, l), append(ranked, l.ranked), append(travelling, l.travelling)
		}
	}
	if err := blendOwn(to, outer, owns); err != nil || links == nil {
		return err
	}
	if slices.ContainsFunc(links, func(l *link) bool { return !l.horizon.Equal(links[0].horizon) }) {
		return errors.New("more events wait for the link delay than can; back up at a quieter time")
	}
	if err := writeQueue(to, links[0].delay, links[0].horizon, blendQueues(links, owns)); err != nil {
		return err
	}
	return cmp.Or(blendOwn(to, ranked, owns), blendOwn(to, travelling, owns))
}

func blendOwn(to io.Writer, machines []*Machine, owns func(catalog.Feed) bool) error {
	blend := &Machine{functions: machines[0].functions}
	wanted := func(name string) bool {
		feed, _, _ := blend.route(name)
		return owns(feed)
	}
	var engines []*engine.Engine
	for _, m := range machines {
		engines = append(engines, m.Engine)
		for name, found := range m.aliases.Range {
			if wanted(name.(string)) {
				blend.aliases.Store(name, found)
			}
		}
		for key := range m.expiries.keys.Scan("", "") {
			if wanted(key[timeBytes:]) {
				blend.expiries.keys.Set(key, nil)
			}
		}
	}
	state, err := engine.Blend(engines, wanted)
	if err != nil {
		return err
	}
	return blend.snapshotWith(state)(to)
}

// blendQueues has each step once. A subscription that changes its channel may wait in two queues, half in each.
func blendQueues(links []*link, owns func(catalog.Feed) bool) []*waiting {
	bySteps := make(map[uint64]*waiting)
	for _, l := range links {
		for _, w := range l.queue.all {
			if w.change == nil {
				bySteps[w.step] = w
				continue
			}
			c, concerns := shareOf(w.change, owns)
			if other := bySteps[w.step]; other != nil {
				c.Before, c.After = cmp.Or(c.Before, other.change.Before), cmp.Or(c.After, other.change.After)
			}
			if concerns && (c.Kind != catalog.SetSubscription || c.Before != nil || c.After != nil) {
				bySteps[w.step] = &waiting{at: w.at, step: w.step, change: &c}
			}
		}
	}
	return slices.Collect(maps.Values(bySteps))
}
