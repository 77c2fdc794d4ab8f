package matcher

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
)

var (
	dawn  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	admin = &catalog.Grant{Owner: "admin", Role: catalog.Admin}
)

// A rig is a site without storage: it numbers steps as the ledger does, and gives them to a machine as a partition does.
type rig struct {
	*testing.T
	machine *Machine
	view    *ledger.View
	// follow, unless nil, is given each step too.
	follow func(*ledger.Step) error
	// got has each subscription's notifications.
	got map[string][]note
}

type note struct {
	at    time.Duration
	data  string
	rank  int32
	score float64
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, view: &ledger.View{Catalog: catalog.New()}, got: make(map[string][]note)}
	r.machine = r.newMachine()
	r.tick(dawn)
	t.Cleanup(func() { r.check(r.machine.Close()) })
	return r
}

func (r *rig) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) newMachine() *Machine {
	m, err := NewMachine(engine.Config{MinDegree: 0.5}, func(_ catalog.Function, f *lang.Function) (function.Definition, error) {
		return function.Definition{Arguments: len(f.Parameters)}, errors.New("there is no way there")
	})
	r.check(err)
	return m
}

func (r *rig) restart() {
	var saved bytes.Buffer
	r.check(r.machine.snapshot()(&saved))
	r.check(r.machine.Close())
	r.machine = r.newMachine()
	r.check(r.machine.restore(bufio.NewReader(&saved)))
}

// rearrange splits the machine in three, and merges those again.
func (r *rig) rearrange() {
	blend := func(from []Stopped, owns func(catalog.Feed) bool) *Machine {
		var saved bytes.Buffer
		r.check(Blend(&saved, from, owns))
		m := r.newMachine()
		r.check(m.restore(bufio.NewReader(&saved)))
		return m
	}
	whole, parts := []Stopped{{&run{machine: r.machine}}}, make([]Stopped, 3)
	for i := range parts {
		parts[i].run = &run{machine: blend(whole, func(feed catalog.Feed) bool { return ledger.Layout{Partitions: 3}.Of(feed) == i })}
	}
	r.machine = blend(parts, func(catalog.Feed) bool { return true })
	for _, old := range append(parts, whole...) {
		r.check(old.Close())
	}
}

func (r *rig) take(step *ledger.Step) {
	view, m := *r.view, r.machine
	view.Step++
	step.Number, step.Time, r.view = view.Step, view.Clock, &view
	switch step.Kind {
	case ledger.Clock:
		m.Advance(step.Number, step.Time)
	case ledger.Change:
		change, err := catalog.DecodeChange(step.Data)
		r.check(err)
		view.Catalog = view.Catalog.Fork()
		view.Catalog.Apply(&change, step.Number, step.Time)
		r.check(m.Apply(step, &change, func(catalog.Feed) bool { return true }))
	default:
		if step.Seq = step.Number; Sees(step) {
			prepared, err := m.Engine.Replay(step.Event, nil)
			r.check(err)
			r.check(m.Commit(r.Context(), step.Number, &step.Event, prepared))
		}
		m.Hold(step)
	}
	if r.follow != nil {
		r.check(r.follow(step))
	}
	r.check(m.Output.Drain(func(n *output.Note) {
		r.got[n.Subscription] = append(r.got[n.Subscription], note{n.Time.Sub(dawn), string(n.Event.Data), n.Rank, n.Score})
	}))
}

func (r *rig) tick(now time.Time) {
	view := *r.view
	view.Clock, r.view = now, &view
	r.take(&ledger.Step{Kind: ledger.Clock})
}

// settle ticks only where the machine asks for it.
func (r *rig) settle() {
	for due, found := r.machine.NextDue(); found; due, found = r.machine.NextDue() {
		r.tick(due)
	}
}

func (r *rig) publish(now time.Time, data string, origin *ledger.Origin) {
	r.tick(now)
	r.take(&ledger.Step{Kind: ledger.Event, Event: notice.Event{Topic: "t", Data: []byte(data)}, Origin: origin})
}

func (r *rig) change(plan func(*catalog.Draft) error) {
	d := r.view.Catalog.Draft(r.view.Clock)
	r.check(plan(d))
	for _, data := range d.Changes {
		r.take(&ledger.Step{Kind: ledger.Change, Event: notice.Event{Data: data}})
	}
}

func (r *rig) put(spec catalog.SubscriptionSpec) {
	r.change(func(d *catalog.Draft) error {
		_, _, err := d.PutSubscription(admin, spec)
		return err
	})
}

func (r *rig) setDelay(delay time.Duration) {
	r.change(func(d *catalog.Draft) error { return d.SetLinkDelay(delay) })
}

func (r *rig) stats() (stats Stats) {
	r.machine.count(&stats)
	return stats
}

func (r *rig) members(id string) (data []string) {
	sub, _ := r.view.Catalog.Subscription(admin.Owner, id)
	for _, member := range r.machine.Members(&sub) {
		data = append(data, fmt.Sprint(member.Rank, string(member.Event.Data)))
	}
	return data
}
