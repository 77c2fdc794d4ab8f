package deliver

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/output"
)

// An attempt is one run of a task. It sends the invitation, or else a revived dead letter, or else the start of the queue.
type attempt struct {
	*partition
	task *task
	plan Plan
	// state is the channel's when the batch was chosen.
	state progress.Channel
	batch Batch
	// notes is nil for an invitation, and letter is 0 unless they are a dead letter's.
	notes  []output.Note
	letter uint64
	// record must be stored before the batch is sent.
	record uint64
}

func (a *attempt) run(ctx context.Context, place *place) (rest, error) {
	channel, found := a.pushing(a.task.feed)
	sender := a.options.Senders[channel.Push.Kind]
	if !found || channel.Paused || sender == nil {
		return rest{held: true}, nil
	}
	a.batch.Channel, a.plan = channel, sender.Plan(&channel)
	if asked, err := a.choose(ctx); a.batch.ID == "" {
		return asked, err
	}
	bytes := 0
	for i := range a.notes {
		bytes += sizeOf(&a.notes[i])
	}
	a.batch.Notifications = a.broker.Notifications(channel.Feed, a.notes)
	place.loaded(bytes)

	if err := a.awaitRecord(ctx, a.record); err != nil || !awaitValid(ctx, a.hold) {
		return rest{}, err
	}
	if now, _ := a.pushing(channel.Feed); now.Push != channel.Push || now.Paused {
		return rest{}, nil
	}
	a.batch.Troubled = isTroubled(&a.state)
	began := time.Now()
	failure := sender.Send(ctx, &a.batch)
	if failure != nil && ctx.Err() != nil {
		return rest{}, ctx.Err() // It was cut short from here, and says nothing of the receiver.
	}
	return a.conclude(began.Add(a.batch.Queued), failure), nil
}

// choose fills in the batch, or leaves its ID empty.
func (a *attempt) choose(ctx context.Context) (_ rest, err error) {
	feed, state, found := a.task.feed, &a.state, false
	var letter progress.Letter
	a.locked(func() {
		// The first record fences the holder before, so nothing is sent until that is stored.
		*state, found = a.book.Channel(feed)
		a.record = 1
		if due := isDue(a.plan.Invitation, state); found && due != state.Inviting {
			state.Inviting = due
			a.save(feed, state)
		}
		if state.Revived > 0 {
			for letter = range a.book.Letters(feed, 0) {
				break
			}
		}
	})
	spaced := state.LastSent.Add(a.plan.Spacing)
	switch {
	case !found || state.Kind != a.batch.Channel.Push.Kind:
		return rest{held: true}, nil // The follower has yet to see the change, and will wake the channel.
	case state.Inviting:
		a.batch.ID = batchID(a.broker.Cursor(feed, state.Start), a.plan.Invitation)
	case state.Waiting() == 0:
	case a.plan.Hold != "":
		return rest{held: true, absent: a.plan.Absent}, nil
	case time.Now().Before(spaced):
		return rest{until: spaced}, nil
	case state.Revived > 0:
		if a.notes, err = letter.Notes(); err == nil {
			a.batch.ID, a.batch.Gap, a.letter = letter.Batch, letter.Gap, letter.Number
		}
	default:
		err = a.cut(ctx)
	}
	return rest{}, err
}

// cut reads the start of the queue, and notes where that ends, so that every later attempt sends the same.
func (a *attempt) cut(ctx context.Context) (err error) {
	feed := a.task.feed
	if a.notes, err = a.readBatch(ctx, feed, &a.state, a.plan); err != nil {
		return err
	}
	if a.notes == nil {
		return a.mend(ctx, feed, &a.state, a.task)
	}
	first, last, current := a.notes[0].Place, a.notes[len(a.notes)-1].Place, false
	a.locked(func() {
		state, found := a.book.Channel(feed)
		if current = found && sameQueue(&state, &a.state) && state.BatchEnd == a.state.BatchEnd; !current {
			return
		}
		if !hasBatch(&state) {
			state.BatchEnd, state.BatchGap, state.Gap = last, state.Gap, false
		}
		// Also a batch that is under way may not be stored yet.
		a.state, a.record = state, a.save(feed, &state)
	})
	if current {
		a.batch.Gap = a.state.BatchGap
		a.batch.ID = batchID(a.broker.Cursor(feed, first), fmt.Sprint(last, a.state.Replays, a.batch.Gap))
	}
	return nil
}

func batchID(cursor, rest string) string {
	sum := sha256.Sum256([]byte(cursor + " " + rest))
	return "msg_" + base32.HexEncoding.EncodeToString(sum[:15])
}

func invitationHash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func isDue(invitation string, state *progress.Channel) bool {
	return invitation != "" && invitationHash(invitation) != state.Invited
}

// complain logs a channel's trouble, but at most a few lines a second. The record has all of it.
func (s *Service) complain(message string, channel *broker.Channel, details ...any) {
	if s.complaints.Allow() {
		s.options.Logger.Warn(message, append([]any{"owner", channel.Owner, "channel", channel.ID, "kind", channel.Push.Kind}, details...)...)
	}
}
