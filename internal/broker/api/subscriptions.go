package api

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
)

// A Search is a query or a pattern.
type Search struct {
	Query   *string `json:"query,omitzero" example:"FROM listings WHERE rent <= 1000"`
	Pattern Object  `json:"pattern,omitzero" doc:"An Amazon EventBridge pattern, in place of query."`
}

func searchOf(text string, isPattern bool) Search {
	if isPattern {
		return Search{Pattern: Object(text)}
	}
	return Search{Query: &text}
}

func (s Search) text() (text string, isPattern bool, err error) {
	switch {
	case (s.Query == nil) == (s.Pattern == nil):
		return "", false, invalid(`give either "query" or "pattern", as in {"query": "FROM listings WHERE rent <= 1000"}`)
	case s.Query != nil:
		return *s.Query, false, nil
	case s.Pattern[0] == '"': // As AWS lists its rules.
		err = json.Unmarshal(s.Pattern, &text)
		return text, true, err
	}
	return string(s.Pattern), true, nil
}

// A SubscriptionRequest is a subscription as a client asks for it.
type SubscriptionRequest struct {
	Search
	Channel string    `json:"channel,omitzero" doc:"It is made if need be. The default is one with the subscription's id."`
	Paused  bool      `json:"paused,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
	Topics  []string  `json:"topics,omitzero" doc:"Limits a pattern, or a query without FROM. The default is the token's topics."`
}

func (r SubscriptionRequest) spec(id string) (broker.SubscriptionSpec, error) {
	text, isPattern, err := r.text()
	return broker.SubscriptionSpec{ID: id, Query: text, IsPattern: isPattern, Channel: r.Channel, Paused: r.Paused, Expires: r.Expires, Topics: r.Topics}, err
}

// A Subscription is a saved search.
type Subscription struct {
	ID string `json:"id"`
	Search
	Channel string    `json:"channel"`
	Paused  bool      `json:"paused"`
	Expires time.Time `json:"expires,omitzero"`
	Topics  []string  `json:"topics,omitempty" doc:"What limits a pattern, or a query without FROM. It sees no others."`
	Cost    uint64    `json:"cost" doc:"What it counts against a quota."`
}

func subscriptionOf(s broker.Subscription) Subscription {
	return Subscription{s.ID, searchOf(s.Query, s.IsPattern), s.Channel, s.Paused, s.Expires.UTC(), s.Topics, s.Cost}
}

// A SavedSubscription answers a PUT.
type SavedSubscription struct {
	Subscription
	Saved
}

func putSubscription(c *call) error {
	// What a GET gave can be put back.
	request, err := readJSON[struct {
		SubscriptionRequest
		ID   string `json:"id"`
		Cost uint64 `json:"cost"`
	}](c)
	if err != nil {
		return err
	}
	spec, err := request.spec(c.request.PathValue("id"))
	if err != nil {
		return err
	}
	if err := checkSameID(request.ID, spec.ID); err != nil {
		return err
	}
	saved, err := c.session.PutSubscription(c.context(), spec)
	if err != nil {
		return err
	}
	return c.answer(SavedSubscription{subscriptionOf(saved.Subscription), savedOf(saved.Outcome, saved.Warnings)})
}

func checkSameID(inBody, inPath string) error {
	if inBody != "" && inBody != inPath {
		return invalid("the body is about %.80q, and the path about %.80q", inBody, inPath)
	}
	return nil
}

func listSubscriptions(c *call) error {
	switch format := c.query.Get("format"); {
	case format == "jsonl" || format == "" && accepts(c.request, typeJSONLines):
		return export(c)
	case format != "" && format != "json":
		return invalid("format is json or jsonl, not %.40q", format)
	}
	return listing(func(_ *broker.Session, paging broker.Paging) (broker.Page[broker.Subscription], error) {
		return c.subscriptions(paging)
	}, subscriptionOf)(c)
}

// subscriptions lists the owner's, or those of the channel that the request names.
func (c *call) subscriptions(paging broker.Paging) (broker.Page[broker.Subscription], error) {
	return c.session.Subscriptions(c.query.Get("channel"), paging)
}

// Top is a ranked subscription's members.
type Top struct {
	Members []Notification `json:"members" doc:"Best first."`
}

func top(c *call) error {
	members, err := c.session.Top(c.context(), c.request.PathValue("id"))
	if err != nil {
		return err
	}
	return c.answer(Top{convert(members, notificationOf)})
}

// A Verdict says why an event was or was not delivered.
type Verdict struct {
	Delivered         bool          `json:"delivered"`
	Reason            string        `json:"reason" enum:"delivered,not_subscribed,paused,quiet,topic,late,pending,test,degree,digest,score,rank,repeat,unknown"`
	Detail            string        `json:"detail,omitzero" doc:"A sentence, for score and unknown, and for pending during the link delay."`
	Event             Event         `json:"event"`
	Subscription      Subscription  `json:"subscription" doc:"As it was at the event, or as it is now if it did not exist."`
	Explanation       Explanation   `json:"explanation"`
	VocabularyChanged bool          `json:"vocabulary_changed,omitzero" doc:"The terms or the default cut of the event's time cannot be had, and the explanation uses today's."`
	Notification      *Notification `json:"notification,omitzero"`
	Delivery          *Delivery     `json:"delivery,omitzero" doc:"What became of the notification, if its channel pushes."`
	Rank              int           `json:"rank,omitzero" doc:"The event's place among the members now."`
}

func why(c *call) error {
	v, err := c.session.Why(c.context(), c.request.PathValue("id"), c.number("seq"))
	if err != nil {
		return err
	}
	verdict := Verdict{
		Delivered: v.Reason == broker.Delivered, Reason: string(v.Reason), Detail: v.Detail, Event: eventOf(v.Event), Subscription: subscriptionOf(v.Subscription),
		Explanation: explanationOf(v.Explanation), VocabularyChanged: v.VocabularyChanged, Rank: v.Rank,
	}
	if v.Notification != nil {
		verdict.Notification = new(notificationOf(*v.Notification))
	}
	if verdict.Delivery, err = c.deliveryOf(&v); err != nil {
		return err
	}
	return c.answer(verdict)
}
