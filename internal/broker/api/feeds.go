package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A Notification is spelled as by broker.Notification.AppendJSON, which the feeds use for speed.
type Notification struct {
	ID           string    `json:"id,omitzero" doc:"Unique and stable, and the cursor right after it. Every notification of a feed has one."`
	Subscription string    `json:"subscription,omitzero" doc:"A watch and a backtest have none."`
	Seq          uint64    `json:"seq" doc:"The event's number in the log."`
	Topic        string    `json:"topic"`
	Time         time.Time `json:"time"`
	Degree       float64   `json:"degree"`
	Score        *float64  `json:"score,omitzero"`
	Rank         int       `json:"rank,omitzero"`
	Bindings     Object    `json:"bindings,omitzero"`
	Cleared      bool      `json:"cleared,omitzero"`
	Event        Object    `json:"event"`
}

func notificationOf(n broker.Notification) Notification {
	shown := Notification{n.ID, n.Subscription, n.Event.Seq, n.Event.Topic, n.Time.UTC(), n.Degree, nil, n.Rank, objectOf(n.Bindings), n.Cleared, n.Event.Data}
	if n.Rank > 0 {
		shown.Score = &n.Score
	}
	return shown
}

// A Feed is a page of a channel's notifications.
type Feed struct {
	Notifications []Notification `json:"notifications" doc:"Only an empty page without a gap means that there are no more for now."`
	Cursor        string         `json:"cursor" doc:"Give it as after to go on."`
	Gap           bool           `json:"gap,omitzero" doc:"Notifications before these are, or may be, lost to retention or a restore."`
}

// A Gap is the data of a stream's gap event.
type Gap struct {
	After string `json:"after"`
}

const (
	// settleTime is how long a read waits for the events before it to be matched.
	settleTime = 2 * time.Second
	// streamPage bounds what a reader that stalls keeps in memory.
	streamPage = 500
)

func readFeed(c *call) (err error) {
	request := broker.ReadRequest{Channel: c.request.PathValue("id"), After: c.query.Get("after")}
	asStream := accepts(c.request, typeStream)
	if asStream {
		// A client that reconnects repeats its URL, so the header is the later word.
		request.After = cmp.Or(c.request.Header.Get("Last-Event-ID"), request.After)
	}
	fromEnd := request.After == "end"
	if fromEnd {
		if request.After, err = c.session.End(request.Channel); err != nil {
			return err
		}
	}
	if asStream {
		return c.streamFeed(request, fromEnd)
	}
	ctx := c.context()
	if request.Limit, request.Settle, request.Wait = c.limit(), settleTime, c.wait(); request.Wait > 0 {
		var end func()
		ctx, end = c.untilStop()
		defer end()
	}
	page, err := c.session.Read(ctx, request)
	if err != nil {
		return err
	}
	return c.sendFeed(page)
}

// sendFeed writes a Feed by hand, as this path carries most of the bytes that leave the server.
func (c *call) sendFeed(page broker.FeedPage) error {
	c.begin(http.StatusOK, typeJSON)
	c.metrics.paged.Add(float64(len(page.Notifications)))
	return c.writeEach(len(page.Notifications)+1, func(dst []byte, i int) []byte {
		if i == 0 {
			dst = append(dst, `{"notifications":[`...)
		}
		if i < len(page.Notifications) {
			if i > 0 {
				dst = append(dst, ',')
			}
			return page.Notifications[i].AppendJSON(dst)
		}
		if dst = append(dst, `],"cursor":"`+page.Cursor+`"`...); page.Gap {
			dst = append(dst, `,"gap":true`...)
		}
		return append(dst, "}\n"...)
	})
}

func (c *call) streamFeed(request broker.ReadRequest, fromEnd bool) error {
	request.Limit = streamPage
	next := func(ctx context.Context) (d delivery, err error) {
		page, err := c.session.Read(ctx, request)
		if err != nil {
			return d, err
		}
		if page.Gap {
			if len(page.Notifications) == 0 {
				d.preface = []byte("id: " + page.Cursor + "\n")
			}
			d.preface = appendEvent(d.preface, "gap", Gap{request.After})
		}
		d.notifications, request.After, request.Wait = page.Notifications, page.Cursor, c.Heartbeat
		return d, nil
	}
	start := request.After
	first, err := next(c.context())
	if err != nil {
		return err
	}
	if fromEnd {
		// With this a client that reconnects before its first notification misses none.
		first.preface = append([]byte("id: "+start+"\n\n"), first.preface...)
	}
	return c.stream(first, true, next)
}

func watch(c *call) error {
	if c.query.Has("query") == c.query.Has("pattern") {
		return invalid("a watch needs either the parameter query or pattern")
	}
	w, err := c.session.Watch(broker.Trial{Query: c.query.Get("query") + c.query.Get("pattern"), IsPattern: c.query.Has("pattern"), Calls: c.isSet("calls")})
	if err != nil {
		return err
	}
	defer func() {
		if err := w.Close(); err != nil {
			c.Logger.Warn("a watch did not close cleanly", "error", err)
		}
	}()
	var first delivery
	for _, warning := range w.Warnings {
		first.preface = appendEvent(first.preface, "warning", remarkOf(warning))
	}
	return c.stream(first, false, func(ctx context.Context) (delivery, error) {
		notifications, err := w.Next(ctx, c.Heartbeat)
		return delivery{notifications: notifications}, err
	})
}
