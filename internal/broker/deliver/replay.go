package deliver

import (
	"context"
	"slices"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

// A Replay asks for notifications to be sent again. Any, even an empty one, lifts a stop and ends a wait for a retry.
type Replay struct {
	// After is a cursor, or "" for the oldest that is kept. Nil leaves the queue as it is.
	After *string
	// Dead sends the dead letters, before the queue.
	Dead bool
}

// Replayed is the answer to a Replay.
type Replayed struct {
	// Notifications were added to those Waiting.
	Notifications, Waiting uint64
	// Gap says that some after the cursor are, or may be, lost to retention.
	Gap bool
}

type replayQuestion struct {
	About            subject
	After            output.Place
	Rewind, FromKept bool
	Dead             bool
}

// Replay returns once what it queues is stored.
func (s *Service) Replay(ctx context.Context, session *broker.Session, id string, replay Replay) (Replayed, error) {
	channel, err := session.Channel(id)
	if err != nil {
		return Replayed{}, err
	}
	if channel.Push.Kind == broker.NoPush {
		return Replayed{}, refusal.New(broker.ErrConflict, "the channel %s does not push; read its notifications from a cursor instead", id)
	}
	q := replayQuestion{About: s.subjectOf(session, &channel), Rewind: replay.After != nil, Dead: replay.Dead}
	if q.FromKept = q.Rewind && *replay.After == ""; q.Rewind && !q.FromKept {
		if q.After, err = s.broker.Place(&channel, *replay.After); err != nil {
			return Replayed{}, err
		}
	}
	return s.askReplay(ctx, s.broker.PartitionOf(channel.Feed), q)
}

func (p *partition) replay(ctx context.Context, q replayQuestion) (answer Replayed, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(errNotRunning) })()
	p.settle(ctx, q.About)
	feed := q.About.Feed
	if err := p.lookForGap(ctx, feed); err != nil {
		return answer, err
	}
	var earlier progress.Channel
	p.locked(func() { earlier, _ = p.book.Channel(feed) })
	var kept stretch
	if q.Rewind = q.Rewind && q.After.Before(earlier.Cursor); q.Rewind {
		covered := true
		kept, err = p.measure(ctx, feed, q.After, earlier.Counted, func(note *output.Note) { covered = covered && q.About.Grant.Covers(note.Event.Topic) })
		if err != nil {
			return answer, err
		}
		if answer.Gap = kept.gap && !q.FromKept; !covered {
			return answer, errBeyondTopics
		}
	}
	var record uint64
	p.locked(func() {
		state, found := p.book.Channel(feed)
		switch {
		case !found:
			err = errBehind
		case state.Start != earlier.Start || state.Replays != earlier.Replays:
			err = refusal.New(broker.ErrConflict, "the channel was put or replayed meanwhile")
		case q.Dead && !p.coversLetters(feed, &q.About.Grant):
			err = errBeyondTopics
		default:
			waiting := state.Waiting()
			if q.Rewind {
				p.rewind(feed, &state, &earlier, kept)
				state.Gap = state.Gap || answer.Gap
			}
			if q.Dead {
				p.revive(feed, &state)
			}
			answer.Notifications, answer.Waiting, record = state.Waiting()-min(waiting, state.Waiting()), state.Waiting(), p.renew(feed, &state)
		}
	})
	if err != nil {
		return answer, err
	}
	return answer, p.awaitRecord(ctx, record)
}

var errBeyondTopics = refusal.New(broker.ErrForbidden, "this would send notifications from beyond the token's topics")

func (p *partition) coversLetters(feed catalog.Feed, grant *broker.Grant) bool {
	if grant.Topics == nil {
		return true
	}
	for letter := range p.book.Letters(feed, 0) {
		if notes, err := letter.Notes(); err != nil || slices.ContainsFunc(notes, func(note output.Note) bool { return !grant.Covers(note.Event.Topic) }) {
			return false
		}
	}
	return true
}

// rewind moves the queue's start back. The dead letters that it passes are waiting again, and what was sent is matched once more.
func (p *partition) rewind(feed catalog.Feed, state, earlier *progress.Channel, kept stretch) {
	abandonBatch(state)
	for _, letter := range slices.Collect(p.book.Letters(feed, 0)) {
		if !kept.from.Before(letter.First) {
			continue
		}
		if p.book.DeleteLetter(feed, letter.Number); letter.Number <= state.Revive {
			state.Revived -= letter.Count
		} else {
			state.Dead -= letter.Count
		}
	}
	requeue(state, earlier, kept)
	if state.Replays++; kept.from.Before(state.Start) {
		state.Start = kept.from
	}
}

func (p *partition) revive(feed catalog.Feed, state *progress.Channel) {
	for letter := range p.book.Letters(feed, state.Revive) {
		state.Revived, state.Dead = state.Revived+letter.Count, state.Dead-letter.Count
	}
	state.Revive = state.LastLetter
}
