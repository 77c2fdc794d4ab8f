package api

import (
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/survey"
)

// overviewRoutes tell what has happened of late.
func overviewRoutes() []route {
	limit := []parameter{limitParameter}
	return append(forRole(subscribers, []route{
		{path: "GET /v1/topics", name: "listTopics", summary: "List the recent topics, with the fields of their latest events", parameters: paging, gives: asJSON[Page[Topic]](), handle: listTopics},
		{path: "GET /v1/busiest", name: "busiest", summary: "List the subscriptions with the most notifications of late", parameters: limit, gives: asJSON[Busiest](), handle: busiest},
		{path: "GET /v1/channels/{id}/latest", name: "readLatest", summary: "Read the last notifications of a feed", parameters: limit, gives: asJSON[Feed](), handle: readLatest},
	}), route{path: "GET /v1/latency", name: "latency", summary: "Say how long the latest notifications took", access: admins, gives: asJSON[Latency](), handle: latency})
}

// A Topic is one that has had events of late.
type Topic struct {
	Name    string  `json:"name"`
	LastSeq uint64  `json:"last_seq" doc:"The number of its last event."`
	Sampled int     `json:"sampled" doc:"How many of its latest events the fields are from."`
	Fields  []Field `json:"fields" doc:"At most 200, in the order of the latest event."`
}

// A Field is a path that leads to values.
type Field struct {
	Path    string   `json:"path" doc:"As a query spells it."`
	Types   []string `json:"types" enum:"boolean,null,number,text"`
	List    bool     `json:"list,omitzero" doc:"It is in an array, and so may have several values."`
	Events  int      `json:"events" doc:"How many of the sampled events had it."`
	Example string   `json:"example" doc:"Its latest value as text, cut short if long."`
	Least   *float64 `json:"least,omitzero"`
	Most    *float64 `json:"most,omitzero"`
}

func topicOf(t broker.Topic) Topic {
	return Topic{t.Name, t.LastSeq, t.Sampled, convert(t.Fields, func(f survey.Field) Field {
		return Field{f.Path, f.Types, f.List, f.Events, f.Example, f.Least, f.Most}
	})}
}

func listTopics(c *call) error {
	return listing(func(s *broker.Session, paging broker.Paging) (broker.Page[broker.Topic], error) {
		return s.Topics(c.context(), paging)
	}, topicOf)(c)
}

// Busiest is the subscriptions with the most notifications in a stretch of time.
type Busiest struct {
	Since         time.Time `json:"since" doc:"15 minutes ago, or less on a busy server."`
	Until         time.Time `json:"until"`
	Subscriptions []Busy    `json:"subscriptions" doc:"The busiest first."`
}

// A Busy is a subscription and its count.
type Busy struct {
	Subscription
	Notifications uint64 `json:"notifications"`
}

func busiest(c *call) error {
	b, err := c.session.Busiest(c.context(), c.limit())
	if err != nil {
		return err
	}
	return c.answer(Busiest{b.Since.UTC(), b.Until.UTC(), convert(b.Subscriptions, func(busy broker.Busy) Busy {
		return Busy{subscriptionOf(busy.Subscription), busy.Notifications}
	})})
}

// Latency is the time from when the log made a notification due, mostly by storing its event, until it was stored.
type Latency struct {
	Notifications int     `json:"notifications" doc:"How many it is measured by: those of the last 3 seconds, or fewer on a busy server."`
	Median        float64 `json:"median_seconds"`
	Slow          float64 `json:"p99_seconds"`
}

func latency(c *call) error {
	l, err := c.session.Latency(c.context())
	if err != nil {
		return err
	}
	return c.answer(Latency{l.Notifications, l.Median.Seconds(), l.Slow.Seconds()})
}

func readLatest(c *call) error {
	page, err := c.session.Latest(c.context(), c.request.PathValue("id"), c.limit())
	if err != nil {
		return err
	}
	return c.sendFeed(page)
}
