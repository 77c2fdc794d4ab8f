package crash

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
)

// A model is what the public library gives for a log. Each subscription has an
// engine to itself, which is never saved or restored.
type model struct {
	t         *testing.T
	options   []hark.Option
	members   map[string]*member
	term      string
	minDegree float64
	now       time.Time

	// feeds are by channel.
	feeds map[string][]notification
	// events are by seq from 1, and edits are spelled as the editor spells them.
	events, edits []string
}

type member struct {
	subscription
	engine *hark.Engine
}

func replay(t *testing.T, steps []ledger.Step, options []hark.Option) *model {
	m := &model{t: t, options: options, members: make(map[string]*member), minDegree: 0.5, feeds: make(map[string][]notification)}
	for _, step := range steps {
		switch step.Kind {
		case ledger.Clock:
			m.advance(step.Time)
		case ledger.Change:
			m.change(testkit.Must(catalog.DecodeChange(step.Data))(t))
		default:
			m.events = append(m.events, step.Topic+" "+string(step.Data))
			m.publish(&hark.Event{Topic: step.Topic, Time: step.Time, Data: step.Data, Seq: uint64(len(m.events))})
		}
	}
	for id := range m.members {
		m.remove(id)
	}
	return m
}

func (m *model) advance(now time.Time) {
	for m.now.Before(now) {
		m.now = now
		for _, member := range m.members {
			if due, found := member.engine.NextDue(); found && due.Before(m.now) {
				m.now = due
			}
		}
		var notes []hark.Notification
		for _, member := range m.members {
			notes = member.engine.Advance(m.now, notes)
		}
		m.deliver(notes, nil)
	}
}

func (m *model) publish(event *hark.Event) {
	var notes []hark.Notification
	for _, member := range m.members {
		if !member.Paused {
			notes = testkit.Must(member.engine.Publish(m.t.Context(), *event, notes))(m.t)
		}
	}
	m.deliver(notes, event)
}

// deliver orders what falls due by id, and an event's own by best degree and then by id.
func (m *model) deliver(notes []hark.Notification, published *hark.Event) {
	best := make(map[string]float64)
	for _, n := range notes {
		if published != nil {
			best[n.Subscription] = max(best[n.Subscription], n.Degree)
		}
	}
	slices.SortStableFunc(notes, func(a, b hark.Notification) int {
		return cmp.Or(cmp.Compare(best[b.Subscription], best[a.Subscription]), strings.Compare(a.Subscription, b.Subscription))
	})
	for _, n := range notes {
		channel, event := m.members[n.Subscription].Channel, cmp.Or(n.Event, published)
		m.feeds[channel] = append(m.feeds[channel], notification{
			Subscription: n.Subscription, Topic: event.Topic, Seq: event.Seq, Time: m.now, Degree: n.Degree, Score: n.Score,
			Rank: int(n.Rank), Cleared: n.Cleared, Bindings: []byte(n.Bindings), Event: event.Data,
		})
	}
}

func (m *model) change(c catalog.Change) {
	switch {
	case c.Kind == catalog.SetSubscription && c.After == nil:
		m.edits = append(m.edits, "delete "+c.Before.ID)
		m.remove(c.Before.ID)
	case c.Kind == catalog.SetSubscription:
		sub := subscription{c.After.Query, c.After.Channel, c.After.Paused}
		m.edits = append(m.edits, fmt.Sprint("put ", c.After.ID, sub))
		m.put(c.After.ID, sub)
	case c.Kind == catalog.DeleteChannel:
		m.edits = append(m.edits, "erase "+c.Channel.ID)
	case c.Kind == catalog.PutTerm:
		m.term, m.edits = c.Term.Shape, append(m.edits, "term "+c.Term.Shape)
		m.define()
	case c.Kind == catalog.SetMinDegree:
		m.minDegree, m.edits = c.MinDegree, append(m.edits, fmt.Sprint("cut ", c.MinDegree))
		m.define()
	}
}

func (m *model) define() {
	for _, member := range m.members {
		testkit.Check(m.t, member.engine.SetTerm(termName, m.term))
		testkit.Check(m.t, member.engine.SetMinDegree(m.minDegree))
	}
}

// put stands in for a pause, which the library lacks, by holding events back. A
// pause also empties the window, so the editor pauses none that has both a window and repeat keys.
func (m *model) put(id string, sub subscription) {
	old := m.members[id]
	if old != nil && old.Query == sub.Query && old.Channel == sub.Channel && (!sub.Paused || !isRanked(sub.Query)) {
		old.Paused = sub.Paused
		return
	}
	m.remove(id)
	engine := hark.New(m.options...)
	m.members[id] = &member{sub, engine}
	m.define()
	engine.Advance(m.now, nil)
	testkit.Check(m.t, engine.Subscribe(id, sub.Query))
}

func (m *model) remove(id string) {
	if old := m.members[id]; old != nil {
		testkit.Check(m.t, old.engine.Close())
		delete(m.members, id)
	}
}
