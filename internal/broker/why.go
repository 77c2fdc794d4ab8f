package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
)

// A Reason is what decided an event's fate for a subscription.
type Reason string

// The reasons.
const (
	// Delivered is for an event that is in the channel's feed.
	Delivered Reason = "delivered"
	// NotSubscribed is for one that came before the subscription was made.
	NotSubscribed Reason = "not_subscribed"
	WasPaused     Reason = "paused"
	WasQuiet      Reason = "quiet"
	OtherTopic    Reason = "topic"
	// NotMatchedYet is for one that the partition has not reached, or that waits out the link delay.
	NotMatchedYet Reason = "pending"
	// CameLate is for one that another site sent late, which only the rankings that travel see.
	CameLate   Reason = "late"
	FailedTest Reason = "test"
	// BelowCut is for a degree above 0, but below MIN DEGREE.
	BelowCut Reason = "degree"
	// InDigest is for one that is among the best of a period that has not ended.
	InDigest Reason = "digest"
	// Outranked is for one that has not been among the best so far. With TOP and ONCE PER
	// together, one that was a member and held back as a repeat looks the same once it has left.
	Outranked Reason = "rank"
	// NoScore is for one that passed, and had nothing to be ranked by.
	NoScore  Reason = "score"
	Repeated Reason = "repeat"
	// Unknown is for one that may have passed, where the feed is trimmed or too long, or a term has changed.
	Unknown Reason = "unknown"
)

// A Verdict says why an event was or was not delivered.
type Verdict struct {
	Reason Reason
	// Detail is a sentence for NoScore and Unknown, and for NotMatchedYet during the link delay.
	Detail string
	Event  StoredEvent
	// Subscription is as it was at the event, or as it is now if NotSubscribed.
	Subscription Subscription
	// Explanation uses the answers that the functions gave at the time, and calls none.
	Explanation eval.Explanation
	// VocabularyChanged says that its terms or the default cut may have changed since, and that
	// those of the time cannot be had. The Explanation then uses today's.
	VocabularyChanged bool
	// Notification is set if Delivered.
	Notification *Notification
	// Rank is the event's among the members now, or 0.
	Rank int
}

// Why says what became of a stored event for a subscription.
func (s *Session) Why(ctx context.Context, id string, seq uint64) (_ Verdict, err error) {
	b := s.broker
	current, err := s.Subscription(id)
	if err != nil {
		return Verdict{}, err
	}
	step, err := s.stepOf(ctx, seq)
	if err != nil {
		return Verdict{}, err
	}
	sub, existed, err := b.versionAt(ctx, current, step)
	if err != nil {
		return Verdict{}, err
	}
	state := b.catalog()
	trial, exact, err := b.trialAt(ctx, state, &sub, step.Number)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Event: storedEventOf(step), Subscription: sub, VocabularyChanged: !exact}
	asSaved := &Session{broker: b, grant: Grant{Owner: sub.Owner, Role: Admin, Topics: sub.Topics}, trusted: true}
	x, err := asSaved.try(state, trial)
	if err != nil {
		return Verdict{}, err
	}
	defer func() { err = errors.Join(err, x.Engine.Close()) }()

	matched := b.catchUp(ctx, sub.Feed, step.Number, settleTime)
	var answers []byte
	if matched && x.query.Functions != nil {
		if answers, err = b.partitions[b.layout.Of(sub.Feed)].Answers(ctx, step.Number); err != nil {
			return Verdict{}, err
		}
	}
	if v.Explanation, err = x.explain(step.Event, answers); err != nil {
		return Verdict{}, err
	}
	switch {
	case !existed:
		v.Reason = NotSubscribed
	case v.Event.Quiet:
		v.Reason = WasQuiet
	case sub.Paused:
		v.Reason = WasPaused
	case !x.sees(step.Topic):
		v.Reason = OtherTopic
	case step.IsLate() && !sub.Travels:
		v.Reason = CameLate
	case !matched:
		v.Reason = NotMatchedYet
	default:
		err = b.judge(ctx, &v, x, step, answers)
	}
	return v, err
}

// versionAt follows a subscription's changes back to a step. They come after it, so they are kept if it is.
func (b *Broker) versionAt(ctx context.Context, current Subscription, at *ledger.Step) (_ Subscription, existed bool, err error) {
	version := &current
	for version != nil && version.Step > at.Number {
		reader, err := b.ledger.ReadAfter(version.Step - 1)
		if err != nil {
			return current, false, err
		}
		step, err := reader.Next(ctx)
		if err != nil {
			return current, false, err
		}
		change, err := catalog.DecodeChange(step.Data)
		if err != nil {
			return current, false, err
		}
		version = change.Before
	}
	if version == nil || at.Kind == ledger.Event && version.ExpiredAt(at.Time) {
		return current, false, nil
	}
	return *version, true, nil
}

// judge finds the reason for an event that the subscription saw.
func (b *Broker) judge(ctx context.Context, v *Verdict, x *scratch, step *ledger.Step, answers []byte) error {
	ranking, view := x.query.Ranking, b.ledger.View()
	isHeld := engine.CanWait(x.query) && awaitsLinkDelay(view, step)
	if ranking != nil {
		b.catchUp(ctx, v.Subscription.Feed, view.Step, settleTime)
		members, err := b.ask.members(ctx, b.layout.Of(v.Subscription.Feed), v.Subscription)
		if err != nil {
			return err
		}
		v.Rank = 1 + slices.IndexFunc(members, func(m notice.Notification) bool { return m.Event.Seq == step.Seq })
	}
	sure, err := b.findDelivery(ctx, v, x, step)
	if err != nil {
		return err
	}
	ranks, err := x.ranks(ctx, &step.Event, answers)
	const unsearched = "the feed of that time is trimmed, erased or too long to search"
	switch degree := v.Explanation.Degree; {
	case v.Notification != nil:
		v.Reason = Delivered
	case v.Rank > 0 && ranking.Digest:
		v.Reason = InDigest
	case v.VocabularyChanged:
		v.Reason, v.Detail = Unknown, "a term or the default cut has changed since, and those of the event's time are trimmed or too far from it in the log"
	case !sure && x.query.Functions != nil:
		v.Reason, v.Detail = Unknown, unsearched // The answers may be gone too.
	case degree == 0:
		v.Reason = FailedTest
	case degree < v.Explanation.MinDegree:
		v.Reason = BelowCut
	case !ranks:
		v.Reason, v.Detail = NoScore, lackOf(ranking)
	case isHeld:
		v.Reason, v.Detail = NotMatchedYet, "ranked subscriptions wait "+view.Catalog.LinkDelay().String()+" for the events of other sites"
	case !sure:
		v.Reason, v.Detail = Unknown, unsearched
	case x.query.Repeats != nil && (ranking == nil || v.Rank > 0):
		v.Reason = Repeated
	case ranking != nil:
		v.Reason = Outranked
	default:
		v.Reason, v.Detail = Unknown, "the event passes, but is not in the feed"
	}
	return err
}

// ranks reports whether an event would take a place in an empty window, or true if there is no TOP. It uses the scratch up.
func (x *scratch) ranks(ctx context.Context, event *Event, answers []byte) (bool, error) {
	if x.query.Ranking == nil {
		return true, nil
	}
	x.Advance(1, event.Time)
	prepared, err := x.Engine.Replay(*event, answers)
	if err == nil {
		err = x.Commit(ctx, 1, event, prepared)
	}
	x.Flush(1, event.Time)
	return x.Output.Len() > 0, err
}

func lackOf(ranking *lang.Ranking) string {
	lack := "the event had no score"
	if ranking.HalfLife != 0 {
		lack += " above 0"
	}
	if ranking.Key != nil {
		lack += ", or no single value for the key " + ranking.Key.Path.String()
	}
	return lack + ", so it was not ranked"
}

// findDelivery looks in the feed for as long as the event could have waited. It reports whether it saw all of that.
func (b *Broker) findDelivery(ctx context.Context, v *Verdict, x *scratch, step *ledger.Step) (sure bool, err error) {
	// A day in a zone may be longer than 24 hours.
	const maxNotes, slack = 200_000, 24 * time.Hour
	sub, ranking, seen := &v.Subscription, x.query.Ranking, 0
	_, gap, err := b.readFeed(ctx, sub.Feed, output.EndOf(step.Number-1), func(n *output.Note) bool {
		if n.Event.Seq == step.Seq && n.Subscription == sub.ID {
			v.Notification = new(notificationOf(formatCursor(b.ledger.View().Epochs, sub.Feed, n.Place), n))
			return false
		}
		if seen++; ranking == nil {
			return n.Step == step.Number
		}
		return seen < maxNotes && (ranking.Events > 0 || n.Time.Sub(step.Time) <= ranking.Period.Length+slack)
	})
	_, kept := b.catalog().Channel(sub.Owner, sub.Channel)
	return kept && !gap && (ranking == nil || seen < maxNotes), err
}
