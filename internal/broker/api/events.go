package api

import (
	"strconv"
	"time"

	"github.com/hark/hark/internal/broker"
)

// An Event is one of the log.
type Event struct {
	Seq    uint64    `json:"seq"`
	Topic  string    `json:"topic"`
	Time   time.Time `json:"time"`
	Quiet  bool      `json:"quiet,omitzero" doc:"It is from a backfill, and its time is its own."`
	Origin *Origin   `json:"origin,omitzero" doc:"It came from another site."`
	Event  Object    `json:"event"`
}

// An Origin is the site where an event was published, with the event's number and time there.
type Origin struct {
	Site string    `json:"site"`
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Late bool      `json:"late,omitzero" doc:"It was sent only once better events had left a window, and only ranked subscriptions saw it."`
}

func eventOf(e broker.StoredEvent) Event {
	event := Event{Seq: e.Seq, Topic: e.Topic, Time: e.Time.UTC(), Quiet: e.Quiet, Event: e.Data}
	if o := e.Origin; o != nil {
		event.Origin = &Origin{o.Site, o.Seq, o.Time.UTC(), o.Late}
	}
	return event
}

// Events is a stretch of the log.
type Events struct {
	Events []Event `json:"events"`
	Next   uint64  `json:"next" doc:"Give it as after to go on."`
	Gap    bool    `json:"gap,omitzero" doc:"Retention has removed events before these."`
}

func listEvents(c *call) error {
	ctx, end := c.untilStop()
	defer end()
	page, err := c.session.Events(ctx, broker.EventsRequest{After: c.number("after"), Limit: c.limit(), Wait: c.wait()})
	if err != nil {
		return err
	}
	return c.answer(Events{convert(page.Events, eventOf), page.Next, page.Gap})
}

func getEvent(c *call) error {
	seq, err := strconv.ParseUint(c.request.PathValue("seq"), 10, 64)
	if err != nil {
		return invalid("an event is named by its number, not by %.40q", c.request.PathValue("seq"))
	}
	stored, err := c.session.Event(c.context(), seq)
	if err != nil {
		return err
	}
	return c.answer(eventOf(stored))
}
