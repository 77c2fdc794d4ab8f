package deliver

import (
	"context"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

// MayRedirect refuses a token with topics to change a push while notifications from beyond them wait.
// A queue outlives the subscriptions that filled it, so to look at those is not enough. The Service may be nil.
func (s *Service) MayRedirect(ctx context.Context, session *broker.Session, spec broker.ChannelSpec) error {
	grant, wanted := session.Grant(), spec.Push
	if s == nil || grant.Topics == nil || wanted.Kind == broker.NoPush || wanted.Kind == broker.NATS {
		return nil
	}
	channel, err := session.Channel(spec.ID)
	if err == nil {
		wanted.Settings, err = s.options.Senders.Settle(grant, spec.ID, channel.Push, wanted)
	}
	// An error is one that the put itself will report, or says that the channel is new.
	if redirects := err == nil && channel.Push.Kind != broker.NoPush && wanted != channel.Push; !redirects {
		return nil
	}
	covered, err := s.askCovers(ctx, s.broker.PartitionOf(channel.Feed), s.subjectOf(session, &channel))
	if err == nil && !covered {
		return refusal.New(broker.ErrForbidden, "notifications from beyond the token's topics wait for the channel %s; put it without a push first, which drops them", spec.ID)
	}
	return err
}

// covers reports whether all that waits is within the asker's topics.
func (p *partition) covers(ctx context.Context, about subject) (covered bool, err error) {
	matched := p.settle(ctx, about)
	var state progress.Channel
	found := false
	p.locked(func() {
		state, found = p.book.Channel(about.Feed)
		covered = state.Revived == 0 || p.coversLetters(about.Feed, &about.Grant)
	})
	if !found || !matched {
		return false, errBehind
	}
	_, err = p.measure(ctx, about.Feed, state.Cursor, about.Step, func(note *output.Note) { covered = covered && about.Grant.Covers(note.Event.Topic) })
	return covered, err
}
