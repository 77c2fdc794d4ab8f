package broker

import (
	"context"
	"slices"

	"github.com/hark/hark/internal/broker/output"
)

// Latest returns the last notifications of a channel on the token's topics, oldest first, and the cursor after them.
//
// A feed can be read only forward. So this reads stretches of steps, from the end of the log
// backward, each longer than the last. One that proves too full is given up for its later half.
func (s *Session) Latest(ctx context.Context, channelID string, limit int) (FeedPage, error) {
	b := s.broker
	r, err := s.beginRead(ctx, ReadRequest{Channel: channelID, Limit: limit})
	if err != nil {
		return FeedPage{}, err
	}
	end := b.ledger.View().Step
	b.catchUp(ctx, r.channel.Feed, end, settleTime)
	for last, length := end, uint64(r.limit); last > r.channel.Step && len(r.notifications) < r.limit && r.bytes <= maxPageBytes; {
		length = min(length, last-r.channel.Step)
		whole, err := r.prepend(ctx, last-length, last)
		switch {
		case err != nil:
			return FeedPage{}, err
		case whole:
			last, length = last-length, 2*length
		default:
			length /= 2
		}
	}
	return r.page(), nil
}

// prepend puts the notifications of the steps later than after, up to last, before those found so far.
// It adds none, and reports that, if there are too many to go through and the stretch can be halved.
func (r *reading) prepend(ctx context.Context, after, last uint64) (whole bool, err error) {
	b, wanted := r.session.broker, r.limit-len(r.notifications)
	epochs := b.ledger.View().Epochs
	var found []Notification
	reached, bytes, ended := r.place, r.bytes, false
	whole = true
	// A read stops at a gap, and the next goes on past it.
	for place := output.EndOf(after); !ended; {
		next, _, err := b.readFeed(ctx, r.channel.Feed, place, func(note *output.Note) bool {
			if ended = note.Step > last; ended {
				return false
			}
			if reached.Before(note.Place) {
				reached = note.Place
			}
			if !r.session.grant.Covers(note.Event.Topic) {
				return true
			}
			found, bytes = append(found, notificationOf(formatCursor(epochs, r.channel.Feed, note.Place), note)), bytes+len(note.Event.Data)
			for len(found) > wanted || len(found) > 1 && bytes-len(found[0].Event.Data) > maxPageBytes {
				found, bytes, whole = found[1:], bytes-len(found[0].Event.Data), last-after == 1
			}
			ended = !whole
			return whole
		})
		if err != nil {
			return false, err
		}
		place, ended = next, ended || next == place
	}
	if whole {
		r.notifications, r.bytes, r.place = slices.Concat(found, r.notifications), bytes, reached
	}
	return whole, nil
}
