package deliver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

const (
	// settleTime is how long a question waits for the counts to reach what was accepted before it.
	settleTime = 2 * time.Second
	// maxPageBytes ends a page of dead letters, after the one that passes it.
	maxPageBytes = 4 << 20
)

// A State is what a channel's push is doing.
type State string

// The states.
const (
	// Off is for a channel that does not push.
	Off      State = "off"
	Idle     State = "idle"
	Sending  State = "sending"
	Retrying State = "retrying"
	Paused   State = "paused"
	Held     State = "held"
	Stopped  State = "stopped"
)

// A Report is the record of one channel's push.
type Report struct {
	Kind  broker.PushKind
	State State
	// Reason says why it is Held.
	Reason string
	progress.Counts
	progress.Trouble
	// Cursor is where the queue starts.
	Cursor string
	// Attempts has the latest first, and Letters the oldest.
	Attempts []progress.Attempt
	Letters  []Letter
	// Next is the last letter's number if there are more, or else 0.
	Next uint64
}

// A Letter is a dead letter.
type Letter struct {
	Number uint64
	Batch  string
	Time   time.Time
	Status int
	Error  string
	// Notifications leaves out those beyond the token's topics.
	Notifications []broker.Notification
}

// A subject is the channel that a question is about, with what its asker knows and may see.
type subject struct {
	Feed  catalog.Feed
	Step  uint64
	Grant broker.Grant
}

func (s *Service) subjectOf(session *broker.Session, channel *broker.Channel) subject {
	return subject{channel.Feed, s.broker.Ledger().View().Step, session.Grant()}
}

// settle gives the book a moment to take in all that the asker has seen. It reports whether the feed has that.
func (p *partition) settle(ctx context.Context, about subject) (matched bool) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	matched = p.broker.AwaitFeed(ctx, about.Feed, about.Step)
	answer := make(chan struct{})
	select {
	case p.asked <- answer:
	case <-ctx.Done():
	}
	select {
	case <-answer:
	case <-ctx.Done():
	}
	return matched
}

type reportQuestion struct {
	About subject
	After uint64
	Limit int
}

// Report tells of a channel's push, with up to limit dead letters after a number.
func (s *Service) Report(ctx context.Context, session *broker.Session, id string, after uint64, limit int) (Report, error) {
	channel, err := session.Channel(id)
	if err != nil || channel.Push.Kind == broker.NoPush {
		return Report{State: Off}, err
	}
	return s.askReport(ctx, s.broker.PartitionOf(channel.Feed), reportQuestion{s.subjectOf(session, &channel), after, limit})
}

func (p *partition) report(ctx context.Context, q reportQuestion) (r Report, err error) {
	feed := q.About.Feed
	p.settle(ctx, q.About)
	if err := p.lookForGap(ctx, feed); err != nil {
		return r, err
	}
	var state progress.Channel
	var letters []progress.Letter
	found := false
	p.locked(func() {
		state, found = p.book.Channel(feed)
		r.Attempts = p.book.Attempts(feed)
		bytes := 0
		for letter := range p.book.Letters(feed, max(q.After, state.Revive)) {
			if len(letters) > 0 && (len(letters) >= q.Limit || bytes > maxPageBytes) {
				r.Next = letters[len(letters)-1].Number
				break
			}
			letters, bytes = append(letters, letter), bytes+letter.Size()
		}
	})
	if !found {
		return r, errBehind
	}
	r.Kind, r.Counts, r.Trouble, r.Cursor = state.Kind, state.Counts, state.Trouble, p.broker.Cursor(feed, state.Cursor)
	r.State, r.Reason = p.stateOf(feed, &state)
	for _, letter := range letters {
		notes, err := letter.Notes()
		if err != nil {
			return r, err
		}
		notes = slices.DeleteFunc(notes, func(note output.Note) bool { return !q.About.Grant.Covers(note.Event.Topic) })
		r.Letters = append(r.Letters, Letter{letter.Number, letter.Batch, letter.Time, letter.Status, letter.Error, p.broker.Notifications(feed, notes)})
	}
	return r, nil
}

var errBehind = refusal.New(broker.ErrUnavailable, "pushing has not yet reached the last change of this channel")

// lookForGap mends the queue of a channel that may not be sent for long.
func (p *partition) lookForGap(ctx context.Context, feed catalog.Feed) error {
	var state progress.Channel
	if p.locked(func() { state, _ = p.book.Channel(feed) }); state.Queued() == 0 {
		return nil
	}
	_, gap, err := p.broker.ReadNotes(ctx, feed, state.Cursor, func(*output.Note) bool { return false })
	if err != nil || !gap {
		return err
	}
	return p.mend(ctx, feed, &state, nil)
}

func (p *partition) stateOf(feed catalog.Feed, state *progress.Channel) (_ State, reason string) {
	channel, found := p.pushing(feed)
	if !found {
		return Off, ""
	}
	busy := state.Waiting() > 0 || state.Inviting
	if sender := p.options.Senders[channel.Push.Kind]; sender == nil {
		reason = p.options.Senders.Warning(channel.Push)
	} else if plan := sender.Plan(&channel); busy {
		reason = cmp.Or(plan.Hold, plan.Away)
	} else {
		reason = plan.Hold
	}
	switch {
	case channel.Paused:
		return Paused, ""
	case state.Stopped:
		return Stopped, ""
	case reason != "":
		return Held, reason
	case busy && state.Failures > 0:
		return Retrying, ""
	case busy:
		return Sending, ""
	}
	return Idle, ""
}

// A Delivery is what became of one notification.
type Delivery struct {
	Kind broker.PushKind
	// State is "sent", "waiting", "dead", "before_push" or "unknown".
	State string
	// Detail is a sentence.
	Detail string
	// Error is the channel's last while waiting, or the one that made the dead letter Batch.
	Error, Batch string
	RetryAt      time.Time
}

type fateQuestion struct {
	About subject
	Place output.Place
}

// Delivery tells what became of a notification. It is nil if the channel does not push.
func (s *Service) Delivery(ctx context.Context, session *broker.Session, channelID, notificationID string) (*Delivery, error) {
	channel, err := session.Channel(channelID)
	if err != nil || channel.Push.Kind == broker.NoPush {
		return nil, err
	}
	place, err := s.broker.Place(&channel, notificationID)
	if err != nil {
		return nil, err
	}
	delivery, err := s.askFate(ctx, s.broker.PartitionOf(channel.Feed), fateQuestion{s.subjectOf(session, &channel), place})
	if errors.Is(err, broker.ErrUnavailable) {
		return &Delivery{Kind: channel.Push.Kind, State: "unknown", Detail: err.Error()}, nil
	}
	return &delivery, err
}

func (p *partition) fate(ctx context.Context, q fateQuestion) (Delivery, error) {
	p.settle(ctx, q.About)
	feed, found := q.About.Feed, false
	var state progress.Channel
	var holder progress.Letter
	p.locked(func() {
		state, found = p.book.Channel(feed)
		for letter := range p.book.Letters(feed, 0) {
			if !q.Place.Before(letter.First) && !letter.Last.Before(q.Place) {
				holder = letter
			}
		}
	})
	d := Delivery{Kind: state.Kind, State: "sent"}
	switch {
	case !found:
		return d, errBehind
	case !state.Start.Before(q.Place):
		d.State, d.Detail = "before_push", "the channel got its push later; a replay would send it"
	case state.Cursor.Before(q.Place) || holder.Number > 0 && holder.Number <= state.Revive:
		doing, reason := p.stateOf(feed, &state)
		d.State, d.Detail, d.Error, d.RetryAt = "waiting", cmp.Or(reason, "the channel is "+string(doing)), state.Error, state.RetryAt
	case holder.Number > 0:
		d.State, d.Error, d.Batch = "dead", holder.Error, holder.Batch
	case q.Place.Step <= state.Forgotten:
		d.State, d.Detail = "unknown", "it was sent, or was in a dead letter that is no longer kept"
	}
	return d, nil
}
