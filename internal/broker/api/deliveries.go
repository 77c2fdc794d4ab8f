package api

import (
	"cmp"
	"strconv"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/refusal"
)

func deliveryRoutes() []route {
	const one = " /v1/channels/{id}"
	return forRole(subscribers, []route{
		{
			path: "GET" + one + "/deliveries", name: "deliveries", summary: "Show a push's counts, attempts and dead letters", gives: asJSON[Deliveries](), handle: pushing(deliveries),
			parameters: []parameter{{name: "after", kind: "integer", description: "The next of the page of dead letters before."}, limitParameter},
		},
		{
			path: "POST" + one + "/replay", name: "replay", summary: "Push again from a cursor, or the dead letters; with neither, only try again now",
			parameters: []parameter{text("after", "As in the body."), flag("dead", "As in the body.")},
			takes:      asJSON[ReplayRequest](), gives: asJSON[Replayed](), handle: pushing(replay),
		},
		{path: "GET /v1/deliveries", name: "deliveryTotals", summary: "Sum up the pushes: an admin's of all owners, unless it names one", gives: asJSON[DeliveryTotals](), handle: pushing(deliveryTotals)},
	})
}

func pushing(handle func(*call) error) func(*call) error {
	return func(c *call) error {
		if c.Deliveries == nil {
			return refusal.New(broker.ErrNotFound, "this server pushes nothing")
		}
		return handle(c)
	}
}

// DeliveryCounts are of notifications.
type DeliveryCounts struct {
	Matched uint64 `json:"matched" doc:"Always the sum of the next three. One that is replayed after it was sent counts again."`
	Sent    uint64 `json:"sent"`
	Waiting uint64 `json:"waiting"`
	Dead    uint64 `json:"dead"`
	Lost    uint64 `json:"lost,omitzero" doc:"Those of the dead that retention removed before they were sent."`
	Dropped uint64 `json:"dropped,omitzero" doc:"Those of the dead whose dead letters were dropped at a limit."`
	Gaps    uint64 `json:"gaps,omitzero" doc:"How often retention overtook a push."`
}

func countsOf(c progress.Counts) DeliveryCounts {
	return DeliveryCounts{c.Matched, c.Sent, c.Waiting(), c.Dead, c.Lost, c.Dropped, c.Gaps}
}

// Deliveries is the record of a channel's push.
type Deliveries struct {
	Kind   string `json:"kind,omitzero"`
	State  string `json:"state" enum:"off,idle,sending,retrying,paused,held,stopped"`
	Reason string `json:"reason,omitzero" doc:"Why it is held."`
	DeliveryCounts
	Cursor      string       `json:"cursor,omitzero" doc:"The notifications after it are waiting."`
	Failing     *Trouble     `json:"failing,omitzero" doc:"Set while the last attempt has failed."`
	Attempts    []Attempt    `json:"attempts" doc:"The latest first."`
	DeadLetters []DeadLetter `json:"dead_letters" doc:"The oldest first."`
	Next        string       `json:"next,omitzero" doc:"Give it as after for more dead letters."`
}

// Trouble is a run of failed attempts.
type Trouble struct {
	Since    time.Time `json:"since"`
	Attempts uint64    `json:"attempts"`
	Error    string    `json:"error"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Stopped  bool      `json:"stopped,omitzero" doc:"Nothing is sent until the channel is put or replayed."`
}

func troubleOf(t progress.Trouble) Trouble {
	return Trouble{t.Since, t.Failures, t.Error, t.RetryAt, t.Stopped}
}

// An Attempt is one try at a batch.
type Attempt struct {
	ID            string    `json:"id" doc:"The batch's, which is a webhook's webhook-id."`
	Time          time.Time `json:"time"`
	Seconds       float64   `json:"seconds"`
	Notifications int       `json:"notifications" doc:"0 for a request to confirm an address."`
	Outcome       string    `json:"outcome" enum:"sent,failed,dead,stopped"`
	Status        int       `json:"status,omitzero" doc:"The protocol's code of a failure."`
	Error         string    `json:"error,omitzero"`
}

// A DeadLetter is a batch that was given up.
type DeadLetter struct {
	ID            string         `json:"id"`
	Time          time.Time      `json:"time"`
	Status        int            `json:"status,omitzero"`
	Error         string         `json:"error"`
	Notifications []Notification `json:"notifications"`
}

func deliveries(c *call) error {
	r, err := c.Deliveries.Report(c.context(), c.session, c.request.PathValue("id"), c.number("after"), cmp.Or(c.limit(), broker.DefaultLimit))
	if err != nil {
		return err
	}
	body := Deliveries{Kind: string(r.Kind), State: string(r.State), Reason: r.Reason, DeliveryCounts: countsOf(r.Counts), Cursor: r.Cursor}
	body.Attempts = convert(r.Attempts, func(a progress.Attempt) Attempt {
		return Attempt{a.Batch, a.Time, a.Took.Round(time.Microsecond).Seconds(), a.Notifications, string(a.Outcome), a.Status, a.Error}
	})
	body.DeadLetters = convert(r.Letters, func(l deliver.Letter) DeadLetter {
		return DeadLetter{l.Batch, l.Time, l.Status, l.Error, convert(l.Notifications, notificationOf)}
	})
	if r.Failures > 0 {
		body.Failing = new(troubleOf(r.Trouble))
	}
	if r.Next > 0 {
		body.Next = strconv.FormatUint(r.Next, 10)
	}
	return c.answer(body)
}

// A ReplayRequest asks for notifications to be pushed again.
type ReplayRequest struct {
	After *string `json:"after,omitzero" doc:"A cursor or a notification's id, or empty for the oldest that is kept."`
	Dead  bool    `json:"dead,omitzero" doc:"Send the dead letters."`
}

// Replayed answers a replay.
type Replayed struct {
	Replayed uint64 `json:"replayed" doc:"How many notifications this has added to those waiting."`
	Waiting  uint64 `json:"waiting"`
	Gap      bool   `json:"gap,omitzero" doc:"Some after the cursor are, or may be, lost to retention."`
}

func replay(c *call) (err error) {
	var request ReplayRequest
	if c.request.ContentLength != 0 {
		if request, err = readJSON[ReplayRequest](c); err != nil {
			return err
		}
	}
	if request.Dead = request.Dead || c.isSet("dead"); c.query.Has("after") {
		if request.After != nil {
			return invalid("give after in the body or in the URL, not in both")
		}
		request.After = new(c.query.Get("after"))
	}
	done, err := c.Deliveries.Replay(c.context(), c.session, c.request.PathValue("id"), deliver.Replay(request))
	if err != nil {
		return err
	}
	return c.answer(Replayed{done.Notifications, done.Waiting, done.Gap})
}

// DeliveryTotals sum up many channels.
type DeliveryTotals struct {
	DeliveryCounts
	FailingChannels int              `json:"failing_channels" doc:"Those whose last attempt failed."`
	Failing         []FailingChannel `json:"failing" doc:"The 100 that have been failing longest."`
}

// A FailingChannel is one whose last attempt failed.
type FailingChannel struct {
	Owner   string `json:"owner"`
	Channel string `json:"channel"`
	Kind    string `json:"kind"`
	Trouble
	Waiting uint64 `json:"waiting"`
}

func deliveryTotals(c *call) error {
	totals, err := c.Deliveries.Totals(c.context(), c.session, c.session.Grant().Role == broker.Admin && c.query.Get("owner") == "")
	if err != nil {
		return err
	}
	return c.answer(DeliveryTotals{countsOf(totals.Counts), totals.Failing, convert(totals.Worst, func(f deliver.Failing) FailingChannel {
		return FailingChannel{f.Owner, f.Channel, string(f.Kind), troubleOf(f.Trouble), f.Waiting}
	})})
}

// A Delivery is what became of a notification on its way to the channel's receiver.
type Delivery struct {
	Kind    string    `json:"kind"`
	State   string    `json:"state" enum:"sent,waiting,dead,before_push,unknown"`
	Detail  string    `json:"detail,omitzero"`
	Error   string    `json:"error,omitzero" doc:"The channel's last while waiting, or the one that made the dead letter."`
	Batch   string    `json:"dead_letter,omitzero" doc:"The dead letter's id."`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// deliveryOf is nil unless the verdict has a notification, and its channel pushes.
func (c *call) deliveryOf(v *broker.Verdict) (*Delivery, error) {
	if c.Deliveries == nil || v.Notification == nil {
		return nil, nil
	}
	d, err := c.Deliveries.Delivery(c.context(), c.session, v.Subscription.Channel, v.Notification.ID)
	if d == nil || err != nil {
		return nil, err
	}
	return &Delivery{string(d.Kind), d.State, d.Detail, d.Error, d.Batch, d.RetryAt}, nil
}
