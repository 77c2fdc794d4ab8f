// Package matcher turns the log's steps into notifications.
//
// A Machine is an engine that follows steps, and is deterministic given the
// functions' answers. A Partition runs one for its share of the channels, and
// stores its output. Dry runs use a Machine of their own.
package matcher

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/prefetch"
)

// Transports opens the way to a function, whose declaration is also given parsed.
// After an error, the definition lacks only its Transport.
type Transports func(catalog.Function, *lang.Function) (function.Definition, error)

// A Machine is driven by one goroutine. Engine, Members, Candidates and Paths may be used by any.
type Machine struct {
	// Engine lacks the ranked subscriptions of a linked site.
	Engine *engine.Engine
	// Output gathers the notifications.
	Output output.Builder

	config engine.Config
	// output is Output, or for an inner machine that of the outer one.
	output *output.Builder
	// link is nil until a link delay is set.
	link atomic.Pointer[link]
	// transports is nil if the machine has no functions.
	transports Transports
	functions  map[string]catalog.Function
	// aliases has the id of each name with an aliasMark.
	aliases  sync.Map
	expiries expiries
	notes    []notice.Notification
	answers  []byte
}

// NewMachine returns a machine without subscriptions. With nil transports it ignores functions.
func NewMachine(config engine.Config, transports Transports) (*Machine, error) {
	e, err := engine.New(config)
	if err != nil {
		return nil, err
	}
	m := &Machine{Engine: e, config: config, transports: transports, functions: make(map[string]catalog.Function)}
	m.output = &m.Output
	return m, nil
}

// Apply follows the change of a step. Of subscriptions and channels it takes only those whose feeds it owns.
func (m *Machine) Apply(step *ledger.Step, change *catalog.Change, owns func(catalog.Feed) bool) (err error) {
	c, concerns := shareOf(change, owns)
	switch l := m.link.Load(); {
	case !concerns:
		return nil
	case c.Kind == catalog.SetLinkDelay:
		return m.setLinkDelay(step, c.LinkDelay)
	case l != nil:
		err = l.follow(m, step, &c)
	}
	return errors.Join(err, m.apply(&c))
}

// shareOf leaves out of a change what is about the feeds of others.
func shareOf(change *catalog.Change, owns func(catalog.Feed) bool) (c catalog.Change, concerns bool) {
	if c = *change; c.Before != nil && !owns(c.Before.Feed) {
		c.Before = nil
	}
	if c.After != nil && !owns(c.After.Feed) {
		c.After = nil
	}
	return c, c.Kind != catalog.DeleteChannel || owns(c.Channel.Feed)
}

func (m *Machine) apply(c *catalog.Change) (err error) {
	switch c.Kind {
	case catalog.SetSubscription:
		return m.Replace(c.Before, c.After)
	case catalog.DeleteChannel:
		m.output.Erase(c.Channel.Feed)
	case catalog.PutTerm:
		err = m.Engine.SetTerm(c.Term.Name, c.Term.Shape)
	case catalog.DeleteTerm:
		_, err = m.Engine.DeleteTerm(c.Term.Name)
	case catalog.PutFunction:
		err = m.SetFunction(c.Function)
	case catalog.DeleteFunction:
		delete(m.functions, c.Function.Name)
		_, err = m.Engine.DeleteFunction(c.Function.Name)
	case catalog.SetMinDegree:
		err = m.Engine.SetMinDegree(c.MinDegree)
	}
	return err
}

// Replace goes from one version of a subscription to the next. Either may be nil.
func (m *Machine) Replace(before, after *catalog.Subscription) (err error) {
	name, aliased := "", false
	if after != nil {
		name, aliased = nameOf(after)
	}
	if before != nil {
		old, _ := nameOf(before)
		if m.expiries.remove(before.Expires, old); old != name {
			m.remove(old)
		}
	}
	if after == nil {
		return nil
	}
	if aliased {
		m.aliases.Store(name, after.ID)
	}
	if after.IsPattern {
		err = m.Engine.SubscribePattern(name, []byte(after.Query), after.Topics...)
	} else {
		err = m.Engine.Subscribe(name, m.sourceFor(name, before, after))
	}
	if err == nil && (after.Paused || before != nil && before.Paused) {
		_, err = m.Engine.SetPaused(name, after.Paused)
	}
	if err != nil {
		m.remove(name)
		return fmt.Errorf("the subscription %s of %s: %w", after.ID, after.Owner, err)
	}
	if !after.Expires.IsZero() {
		m.expiries.add(after.Expires, name)
	}
	return nil
}

// sourceFor is the text that the engine has, if only its layout is new. The very same text keeps a window and repeat keys.
func (m *Machine) sourceFor(name string, before, after *catalog.Subscription) string {
	source := after.Source()
	if before != nil && after.Cost > 1 { // TOP and ONCE PER cost more.
		if held, found := m.Engine.Query(name); found && lang.SameQuery(held, source) {
			return held
		}
	}
	return source
}

func (m *Machine) remove(name string) {
	m.Engine.Unsubscribe(name)
	m.aliases.Delete(name)
}

// SetFunction declares a function. One that cannot be reached from here fails
// its calls, so that the queries which use it are still the same everywhere.
func (m *Machine) SetFunction(f catalog.Function) error {
	if m.transports == nil {
		return nil
	}
	parsed, err := lang.ParseFunction(f.Declaration)
	if err != nil {
		return err
	}
	definition, err := m.transports(f, parsed)
	if err != nil {
		definition.Transport = unreachable{err}
	}
	m.functions[f.Name] = f
	return m.Engine.SetFunction(f.Name, definition)
}

type unreachable struct{ err error }

func (u unreachable) Call(context.Context, []byte) ([]byte, error) { return nil, u.err }
func (u unreachable) Close() error                                 { return nil }

// Advance moves the clock. What is due by a subscription's expiry is still delivered.
func (m *Machine) Advance(step uint64, now time.Time) {
	for at, name, due := m.expiries.dueBy(now); due; at, name, due = m.expiries.dueBy(now) {
		m.deliverDue(step, at)
		m.remove(name)
		m.expiries.remove(at, name)
	}
	m.deliverDue(step, now)
	m.notes = m.Engine.Advance(now, m.notes[:0])
	m.collect(step, now, nil)
	if l := m.link.Load(); l != nil {
		l.coming.Advance(step, now)
		l.release(step, now)
	}
}

func (m *Machine) deliverDue(step uint64, now time.Time) {
	for due, found := m.Engine.NextDue(); found && !due.After(now); due, found = m.Engine.NextDue() {
		m.notes = m.Engine.Advance(due, m.notes[:0])
		m.collect(step, due, nil)
	}
}

// Flush ends every open digest, as the end of a file does.
func (m *Machine) Flush(step uint64, now time.Time) {
	m.notes = m.Engine.Flush(m.notes[:0])
	m.collect(step, now, nil)
}

// Commit takes a prepared event, whose time the clock has reached.
func (m *Machine) Commit(ctx context.Context, step uint64, event *notice.Event, prepared *engine.Prepared) (err error) {
	m.notes, m.answers, err = prepared.CommitWithAnswers(ctx, m.notes[:0], m.answers[:0])
	m.Output.Answers(step, m.answers)
	m.collect(step, event.Time, event)
	return err
}

func (m *Machine) collect(step uint64, now time.Time, event *notice.Event) {
	if len(m.notes) == 0 {
		return
	}
	m.output.Begin(step, now, event)
	// Each name is a cache miss of its own, and this lets them overlap.
	for i := range m.notes {
		prefetch.Text(m.notes[i].Subscription, 1)
	}
	for i := range m.notes {
		note := &m.notes[i]
		if feed, id, known := m.route(note.Subscription); known {
			note.Subscription = id
			m.output.Add(feed, note)
		}
	}
}

// snapshot cuts the state now, and returns what writes it later.
func (m *Machine) snapshot() func(io.Writer) error {
	own, l := m.snapshotOwn(), m.link.Load()
	if l == nil {
		return own
	}
	linked := l.snapshot()
	return func(to io.Writer) error { return cmp.Or(own(to), linked(to)) }
}

func (m *Machine) restore(from *bufio.Reader) error {
	if err := m.restoreOwn(from); err != nil {
		return err
	}
	return m.restoreLink(from)
}

func (m *Machine) snapshotOwn() func(io.Writer) error { return m.snapshotWith(m.Engine.Snapshot()) }

func (m *Machine) snapshotWith(state *engine.Snapshot) func(io.Writer) error {
	var own frame.Writer
	own.Count(len(m.functions))
	for _, f := range m.functions {
		own.Text(f.Name)
		own.Text(f.Declaration)
		own.Uint(uint64(f.Arguments))
		own.Bool(f.Configured)
	}
	for name, id := range m.aliases.Range {
		own.Text(name.(string))
		own.Text(id.(string))
	}
	own.Text("")
	ending := m.expiries.keys
	m.expiries.keys = ending.Fork()
	return func(to io.Writer) error {
		w := frame.NewWriter(to)
		w.Data = own.Data
		for key := range ending.Scan("", "") {
			w.Text(key)
		}
		if err := w.End(); err != nil {
			return err
		}
		_, err := state.WriteTo(to)
		return err
	}
}

func (m *Machine) restoreOwn(from *bufio.Reader) (err error) {
	r := frame.NewReader(from)
	r.Next()
	for range r.Count() {
		err = errors.Join(err, m.SetFunction(catalog.Function{Name: r.Text(), Declaration: r.Text(), Arguments: int(r.Uint()), Configured: r.Bool()}))
	}
	for name := r.Text(); name != ""; name = r.Text() {
		m.aliases.Store(name, r.Text())
	}
	for len(r.Data) > 0 {
		if key := r.Text(); r.Check(len(key) > timeBytes) {
			m.expiries.keys.Set(key, nil)
		}
	}
	if err := cmp.Or(r.Err, err); err != nil {
		return err
	}
	return m.Engine.Restore(from)
}
