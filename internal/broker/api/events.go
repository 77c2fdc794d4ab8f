package api

import (
	"strconv"
	"time"

	"github.com/hark/hark/internal/broker"
)

// An Event is one of the log.
type Event struct {
	Seq   uint64    `json:"seq"`
	Topic string    `json:"topic"`
	Time  time.Time `json:"time"`
	Quiet bool      `json:"quiet,omitzero" doc:"It is from a backfill, and its time is its own."`
	Event Object    `json:"event"`
}

func eventOf(e broker.StoredEvent) Event { return Event{e.Seq, e.Topic, e.Time.UTC(), e.Quiet, e.Data} }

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
