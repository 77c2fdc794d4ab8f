// Package cluster says which node runs which partition, and carries questions between nodes.
//
// It has no consensus of its own. The roster is one value in JetStream, which a
// node replaces only if nobody else has since it looked. What is stored never
// depends on a lease: a partition's writes are fenced by its stream.
package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/nudge"
)

const (
	// beatsPerLease is how often a node renews within the time after which it is taken for dead.
	beatsPerLease = 8
	rosterTopic   = "roster"
)

// Options say who joins what.
type Options struct {
	Node Node
	// Kinds has the number of partitions of each kind. Each kind is spread evenly.
	Kinds  []int
	Lease  time.Duration
	Logger *slog.Logger
}

// A Member is this node. It is safe for concurrent use.
type Member struct {
	options Options
	journal *journal.Journal
	// slot is nil for a node that is alone for good.
	slot  *journal.Slot
	run   string
	seats []seat

	roster atomic.Pointer[Roster]
	// leaseEnd is counted from born, on the clock that never jumps.
	born     time.Time
	leaseEnd atomic.Int64
	renewals watermark.Mark
	hurry    nudge.Nudge

	answerers sync.Map
	answering chan struct{}
	started   atomic.Bool

	// The rest belongs to whoever renews.
	sightings map[string]sighting
	// leaving has, for each partition being given up, what is closed once its jobs have ended.
	leaving map[int]chan struct{}
}

// A sighting is since when a node's entry has been seen unchanged.
type sighting struct {
	Entry
	since time.Time
}

// Join enters the roster, and takes this node's share of the partitions that are free. On an embedded journal that is all, for good.
func Join(ctx context.Context, j *journal.Journal, options Options) (m *Member, err error) {
	m = &Member{
		options: options, journal: j, run: rand.Text(), born: time.Now(), hurry: nudge.New(),
		answering: make(chan struct{}, maxAnswering), leaving: make(map[int]chan struct{}),
	}
	for _, count := range options.Kinds {
		for range count {
			m.seats = append(m.seats, seat{taken: make(chan struct{})})
		}
	}
	if !j.Shared() {
		m.adopt(&Roster{[]Entry{{Node: options.Node}}, slices.Repeat([]string{options.Node.ID}, len(m.seats))}, nil)
		return m, nil
	}
	if m.slot, err = j.Slot(ctx, rosterTopic); err != nil {
		return nil, err
	}
	if err := errors.Join(j.Hear(rosterTopic, func([]byte) { m.hurry.Send() }), j.Answer(m.run, m.hear)); err != nil {
		return nil, err
	}
	return m, m.renew(ctx)
}

// Roster returns the roster as it was at the last renewal. It must not be changed.
func (m *Member) Roster() *Roster { return m.roster.Load() }

// HasLease reports whether the other nodes surely still take this one to be alive.
func (m *Member) HasLease() bool {
	return m.slot == nil || time.Since(m.born) < time.Duration(m.leaseEnd.Load())
}

// Run renews the lease until ctx is done.
func (m *Member) Run(ctx context.Context) error {
	for m.slot != nil && ctx.Err() == nil {
		// The jitter keeps nodes from meeting each time.
		beat := m.options.Lease / beatsPerLease
		select {
		case <-time.After(beat*3/4 + mathrand.N(beat/2)):
		case <-m.hurry:
		case <-ctx.Done():
		}
		if err := journal.Persist(ctx, m.options.Logger, "renewing the lease", func() error { return m.renew(ctx) }); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// edit replaces the roster, and returns the new one with a time before it was stored.
func (m *Member) edit(ctx context.Context, change func(*Roster) error) (*Roster, time.Time, error) {
	for {
		began, r := time.Now(), &Roster{}
		value, revision, err := m.slot.Get(ctx)
		if err == nil && revision > 0 {
			err = json.Unmarshal(value, r)
		}
		if err != nil {
			return nil, began, err
		}
		if len(r.Holders) != len(m.seats) {
			r.Holders = make([]string, len(m.seats))
		}
		before := slices.Concat(r.Holders, make([]string, len(r.Nodes)))
		if err := change(r); err != nil {
			return nil, began, err
		}
		if value, err = json.Marshal(r); err == nil {
			err = m.slot.Swap(ctx, revision, value)
		}
		if !errors.Is(err, journal.ErrFenced) {
			if err == nil && !slices.Equal(before, slices.Concat(r.Holders, make([]string, len(r.Nodes)))) {
				m.journal.Announce(rosterTopic, nil)
			}
			return r, began, err
		}
		time.Sleep(mathrand.N(10 * time.Millisecond))
	}
}

func (m *Member) renew(ctx context.Context) error {
	var surplus []int
	r, began, err := m.edit(ctx, func(r *Roster) (err error) {
		if err = m.enter(r); err == nil {
			m.evict(r)
			surplus = m.rebalance(r)
		}
		return err
	})
	if err != nil {
		return err
	}
	m.sight(r)
	m.adopt(r, surplus)
	m.leaseEnd.Store(int64(began.Sub(m.born) + m.options.Lease))
	m.renewals.Raise(m.renewals.Load() + 1)
	return nil
}

func (m *Member) enter(r *Roster) error {
	me := m.options.Node
	at := r.indexOf(me.ID)
	if at < 0 {
		at, r.Nodes = len(r.Nodes), append(r.Nodes, Entry{Run: m.run})
		// Others may have run this node's partitions meanwhile, so it must start them anew.
		for number := range m.seats {
			m.leave(number)
		}
	}
	if r.Nodes[at].Run != m.run && m.Roster() != nil {
		return fmt.Errorf("the node %s has this node's id; a data folder must not be copied", r.Nodes[at].Name)
	}
	r.Nodes[at] = Entry{me, m.run, r.Nodes[at].Beat + 1, m.options.Lease}
	return nil
}

// isWatching is false after a time in which this node could not renew, and so perhaps no other could.
func (m *Member) isWatching() bool {
	return time.Since(m.born) < time.Duration(m.leaseEnd.Load())-m.options.Lease/2
}

func (m *Member) evict(r *Roster) {
	for _, e := range slices.Clone(r.Nodes) {
		if seen := m.sightings[e.ID]; seen.Entry == e && m.isWatching() && time.Since(seen.since) > max(e.Lease, m.options.Lease) {
			r.remove(e.ID)
		}
	}
}

func (m *Member) sight(r *Roster) {
	last, watching := m.sightings, m.isWatching()
	m.sightings = make(map[string]sighting)
	for _, e := range r.Nodes {
		if m.sightings[e.ID] = last[e.ID]; last[e.ID].Entry != e || !watching {
			m.sightings[e.ID] = sighting{e, time.Now()}
		}
	}
}

func (m *Member) rebalance(r *Roster) (surplus []int) {
	id, first := m.options.Node.ID, 0
	for number, ended := range m.leaving {
		if r.Holders[number] == id && isClosed(ended) {
			r.Holders[number] = ""
		}
	}
	for _, count := range m.options.Kinds {
		for _, number := range r.rebalance(id, r.Holders[first:first+count]) {
			surplus = append(surplus, first+number)
		}
		first += count
	}
	return surplus
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// adopt starts and ends this node's turns as a stored roster says.
func (m *Member) adopt(r *Roster, surplus []int) {
	for number, holder := range r.Holders {
		if ended, leaving := m.leaving[number]; leaving && !isClosed(ended) {
			continue
		}
		switch mine := holder == m.options.Node.ID; {
		case mine && slices.Contains(surplus, number) && !m.Holds(number):
			m.leaving[number] = make(chan struct{})
			close(m.leaving[number])
			m.hurry.Send()
		case !mine || slices.Contains(surplus, number):
			delete(m.leaving, number)
			m.leave(number)
		default:
			delete(m.leaving, number)
			m.seats[number].take()
		}
	}
	id := m.options.Node.ID
	if last := m.roster.Swap(r); m.slot != nil && (last == nil || !slices.Equal(last.HeldBy(id), r.HeldBy(id)) || len(last.Nodes) != len(r.Nodes)) {
		m.options.Logger.Info("the cluster has changed", "nodes", len(r.Nodes), "partitions_here", fmt.Sprint(r.HeldBy(id)))
	}
}

// HeldBy lists a node's partitions.
func (r *Roster) HeldBy(id string) []int {
	numbers := []int{}
	for number, holder := range r.Holders {
		if holder == id {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (m *Member) leave(number int) {
	if !m.Holds(number) {
		return
	}
	ended, wait := make(chan struct{}), m.seats[number].leave()
	m.leaving[number] = ended
	go func() {
		wait()
		close(ended)
		m.hurry.Send()
	}()
}

// Leave hands this node's partitions over at once. Run must have ended. If it fails, they move when the lease ends.
func (m *Member) Leave(ctx context.Context) error {
	if m.slot == nil || m.Roster() == nil {
		return nil
	}
	for number := range m.seats {
		m.seats[number].leave()()
	}
	_, _, err := m.edit(ctx, func(r *Roster) error {
		if at := r.indexOf(m.options.Node.ID); at >= 0 && r.Nodes[at].Run == m.run {
			r.remove(m.options.Node.ID)
		}
		return nil
	})
	return err
}
