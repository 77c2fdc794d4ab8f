package api

import (
	"cmp"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/eval"
)

// A Sample is the event of a dry run.
type Sample struct {
	Topic string `json:"topic,omitzero" doc:"The default is events, or else one that fits the first pattern of FROM or of the token."`
	Event Object `json:"event,omitzero"`
	Seq   uint64 `json:"seq,omitzero" doc:"A stored event, in place of topic and event."`
}

func (c *call) eventOf(sample Sample, trial *broker.Trial) (broker.Event, error) {
	if (sample.Seq == 0) == (sample.Event == nil) || sample.Seq != 0 && sample.Topic != "" {
		return broker.Event{}, invalid(`give either "topic" and "event", or the "seq" of a stored event`)
	}
	if sample.Seq == 0 {
		if sample.Topic == "" {
			sample.Topic = c.session.DefaultTopic(trial)
		}
		return broker.Event{Topic: sample.Topic, Data: sample.Event}, nil
	}
	stored, err := c.session.Event(c.context(), sample.Seq)
	return stored.Event, err
}

// A Trial is a search to try without saving it.
type Trial struct {
	Search
	Terms     []Term   `json:"terms,omitzero" doc:"These stand in for the server's terms of the same names."`
	MinDegree *float64 `json:"min_degree,omitzero" doc:"It stands in for the default cut."`
}

func (c *call) trialOf(t Trial) (broker.Trial, error) {
	text, isPattern, err := t.text()
	terms := convert(t.Terms, func(term Term) broker.Term { return broker.Term(term) })
	return broker.Trial{Query: text, IsPattern: isPattern, Calls: c.isSet("calls"), Terms: terms, MinDegree: t.MinDegree}, err
}

// Matches says who would get an event.
type Matches struct {
	Count    int      `json:"count" doc:"All that match, beyond the limit too."`
	Matches  []Match  `json:"matches" doc:"Best degree first, then by id."`
	Warnings []Remark `json:"warnings,omitempty"`
}

// A Match is a subscription that an event passes.
type Match struct {
	Subscription string   `json:"subscription"`
	Channel      string   `json:"channel"`
	Degree       float64  `json:"degree"`
	Score        *float64 `json:"score,omitzero" doc:"A ranked subscription has one, and delivers the event only if it is among the best."`
	Bindings     Object   `json:"bindings,omitzero"`
}

func match(c *call) error {
	sample, err := readJSON[Sample](c)
	if err != nil {
		return err
	}
	event, err := c.eventOf(sample, nil)
	if err != nil {
		return err
	}
	matched, err := c.session.Match(c.context(), event, c.isSet("calls"))
	if err != nil {
		return err
	}
	all := matched.Matches
	return c.answer(Matches{len(all), convert(all[:min(len(all), cmp.Or(c.limit(), broker.DefaultLimit))], func(m broker.Match) Match {
		shown := Match{m.Subscription, m.Channel, m.Degree, nil, objectOf(m.Bindings)}
		if m.Ranked {
			shown.Score = &m.Score
		}
		return shown
	}), convert(matched.Warnings, remarkOf)})
}

// An ExplainRequest is a search and an event.
type ExplainRequest struct {
	Trial
	Sample
}

// An Explanation says why an event passes FROM and WHERE, or does not.
type Explanation struct {
	Matches   bool    `json:"matches"`
	Degree    float64 `json:"degree"`
	MinDegree float64 `json:"min_degree"`
	Tests     []Test  `json:"tests"`
}

// A Test is one test of a query, as an event met it.
type Test struct {
	Test     string    `json:"test"`
	Depth    int       `json:"depth,omitzero" doc:"The number of ANY and IS tests around it, which come before it."`
	Saw      []Operand `json:"saw,omitempty"`
	Degree   float64   `json:"degree"`
	Unknown  bool      `json:"unknown,omitzero" doc:"Neither the test nor its negation holds."`
	Decisive bool      `json:"decisive,omitzero"`
}

// An Operand is what a test saw.
type Operand struct {
	Name  string `json:"name"`
	Value string `json:"value" doc:"Its JSON, cut short if long, or empty if it had none."`
}

func explanationOf(e eval.Explanation) Explanation {
	return Explanation{e.Matches(), e.Degree, e.MinDegree, convert(e.Tests, func(t eval.Test) Test {
		saw := convert(t.Saw, func(s eval.Sight) Operand { return Operand{s.Operand, s.Value} })
		return Test{t.Text, t.Depth, saw, t.Degree, t.Unknown, t.Decisive}
	})}
}

func explain(c *call) error {
	request, err := readJSON[ExplainRequest](c)
	if err != nil {
		return err
	}
	trial, err := c.trialOf(request.Trial)
	if err != nil {
		return err
	}
	event, err := c.eventOf(request.Sample, &trial)
	if err != nil {
		return err
	}
	explanation, err := c.session.Explain(c.context(), trial, event)
	if err != nil {
		return err
	}
	return c.answer(explanationOf(explanation))
}

// A BacktestRequest is a search, and the stored events to try it on.
type BacktestRequest struct {
	Trial
	Events  uint64    `json:"events,omitzero" doc:"How many of the latest stored events to go through. The default is 1,000,000."`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Samples *int      `json:"samples,omitzero" maximum:"10000" doc:"How many of the last notifications to show. The default is 100."`
}

// A Backtest is what a search would have delivered.
type Backtest struct {
	Events        uint64         `json:"events" doc:"Those on its topics, from the time first to the time last."`
	First         time.Time      `json:"first,omitzero"`
	Last          time.Time      `json:"last,omitzero"`
	Partial       bool           `json:"partial,omitzero" doc:"Older events are stored, which it did not go through."`
	Notifications uint64         `json:"notifications"`
	PerDay        float64        `json:"per_day"`
	Days          []Day          `json:"days" doc:"The days in UTC that have any notification."`
	Samples       []Notification `json:"samples"`
	Warnings      []Remark       `json:"warnings,omitempty"`
}

// A Day is a backtest's count for one day.
type Day struct {
	Day           string `json:"day" format:"date"`
	Notifications uint64 `json:"notifications"`
}

func backtest(c *call) error {
	request, err := readJSON[BacktestRequest](c)
	if err != nil {
		return err
	}
	trial, err := c.trialOf(request.Trial)
	if err != nil {
		return err
	}
	b, err := c.session.Backtest(c.context(), broker.BacktestRequest{Trial: trial, Events: request.Events, Since: request.Since, Until: request.Until, Samples: request.Samples})
	if err != nil {
		return err
	}
	days := convert(b.Days, func(d broker.DayCount) Day { return Day{d.Day.Format(time.DateOnly), d.Notifications} })
	return c.answer(Backtest{b.Events, b.First.UTC(), b.Last.UTC(), b.Partial, b.Notifications, b.PerDay, days, convert(b.Samples, notificationOf), convert(b.Warnings, remarkOf)})
}
