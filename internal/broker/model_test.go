package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/testkit"
)

// A model is one plain engine that reads the whole log, and is never restarted.
type model struct {
	t             testing.TB
	engine        *engine.Engine
	step          uint64
	subscriptions map[string]Subscription
	// feeds are by channel, and events by seq from 1.
	feeds  map[string][]string
	events []string
}

func newModel(t testing.TB, f callee) *model {
	e := testkit.Must(engine.New(engine.Config{MinDegree: eval.DefaultMinDegree}))(t)
	testkit.Check(t, e.SetFunction("f", function.Definition{Arguments: 1, Transport: f}))
	t.Cleanup(func() { testkit.Check(t, e.Close()) })
	return &model{t: t, engine: e, subscriptions: make(map[string]Subscription), feeds: make(map[string][]string)}
}

// follow reads the log up to a step.
func (m *model) follow(b *Broker, last uint64) {
	reader := testkit.Must(b.ledger.ReadAfter(m.step))(m.t)
	for ; m.step < last; m.step++ {
		switch step := testkit.Must(reader.Next(m.t.Context()))(m.t); step.Kind {
		case ledger.Clock:
			m.advance(step.Time)
		case ledger.Change:
			m.change(testkit.Must(catalog.DecodeChange(step.Data))(m.t))
		case ledger.Event:
			m.deliver(testkit.Must(m.engine.Publish(m.t.Context(), step.Event, nil))(m.t), step.Time, &step.Event)
			fallthrough
		default:
			m.events = append(m.events, string(step.Data))
		}
	}
}

func (m *model) advance(now time.Time) {
	for {
		next, ending := now, ""
		if due, found := m.engine.NextDue(); found && due.Before(next) {
			next = due
		}
		for id, sub := range m.subscriptions {
			if sub.ExpiredAt(next) {
				next, ending = sub.Expires, id
			}
		}
		if m.deliver(m.engine.Advance(next, nil), next, nil); ending != "" {
			m.engine.Unsubscribe(ending)
			delete(m.subscriptions, ending)
		} else if next.Equal(now) {
			return
		}
	}
}

func (m *model) change(c catalog.Change) {
	switch c.Kind {
	case catalog.SetSubscription:
		if c.Before != nil && (c.After == nil || c.After.Channel != c.Before.Channel) {
			m.engine.Unsubscribe(c.Before.ID)
			delete(m.subscriptions, c.Before.ID)
		}
		if sub := c.After; sub != nil {
			if m.subscriptions[sub.ID] = *sub; sub.IsPattern {
				testkit.Check(m.t, m.engine.SubscribePattern(sub.ID, []byte(sub.Query)))
			} else {
				testkit.Check(m.t, m.engine.Subscribe(sub.ID, sub.Query))
			}
			testkit.Must(m.engine.SetPaused(sub.ID, sub.Paused))(m.t)
		}
	case catalog.DeleteChannel:
		delete(m.feeds, c.Channel.ID)
	case catalog.PutTerm:
		testkit.Check(m.t, m.engine.SetTerm(c.Term.Name, c.Term.Shape))
	case catalog.SetMinDegree:
		testkit.Check(m.t, m.engine.SetMinDegree(c.MinDegree))
	}
}

func (m *model) deliver(notes []engine.Notification, now time.Time, event *Event) {
	best := make(map[string]float64)
	for _, n := range notes {
		if event != nil {
			best[n.Subscription] = max(best[n.Subscription], n.Degree)
		}
	}
	slices.SortStableFunc(notes, func(a, b engine.Notification) int {
		return cmp.Or(cmp.Compare(best[b.Subscription], best[a.Subscription]), strings.Compare(a.Subscription, b.Subscription))
	})
	for _, n := range notes {
		channel := m.subscriptions[n.Subscription].Channel
		m.feeds[channel] = append(m.feeds[channel], spell(Notification{
			"", n.Subscription, now, n.Degree, n.Score, int(n.Rank), n.Cleared, n.Bindings, *cmp.Or(n.Event, event),
		}))
	}
}

func spell(n Notification) string {
	n.ID = ""
	return fmt.Sprint(string(n.AppendJSON(nil)), " of ", n.Event.Time.UnixNano())
}
