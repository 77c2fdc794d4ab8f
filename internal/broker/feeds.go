package broker

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

// A ReadRequest asks for a part of a feed.
type ReadRequest struct {
	Channel string
	// After is a cursor, or a notification's ID. "" is before the oldest that is kept.
	After string
	// Limit is at most MaxLimit. 0 is DefaultLimit.
	Limit int
	// Settle is how long a page that is not full may wait for the events accepted before
	// the call to be matched. It lets a client read what it has just published.
	Settle time.Duration
	// Wait is how long a page that is empty may wait for a notification. Waiting costs no work.
	Wait time.Duration
}

// A FeedPage is a part of a feed. Only an empty one means that there is no more for now.
type FeedPage struct {
	Notifications []Notification
	// Cursor is where to go on.
	Cursor string
	// Gap says that notifications between After and these are, or may be, lost to retention or a restore.
	Gap bool
}

// Read returns a channel's notifications after a cursor, in order. It leaves out those beyond the token's topics.
func (s *Session) Read(ctx context.Context, request ReadRequest) (FeedPage, error) {
	b := s.broker
	r, err := s.beginRead(ctx, request)
	if err != nil {
		return FeedPage{}, err
	}
	step := b.ledger.View().Step
	if request.Settle > 0 {
		if err := r.fill(ctx); err != nil || r.full() {
			return r.page(), err
		}
		b.catchUp(ctx, r.channel.Feed, step, request.Settle)
	}
	if err = r.fill(ctx); err == nil && request.Wait > 0 && r.empty() {
		err = r.await(ctx, request.Wait)
	}
	return r.page(), err
}

// End returns a channel's cursor after all that the events accepted so far deliver at once.
func (s *Session) End(channelID string) (string, error) {
	channel, err := s.Channel(channelID)
	if err != nil {
		return "", err
	}
	view := s.broker.ledger.View()
	return formatCursor(view.Epochs, channel.Feed, output.EndOf(view.Step)), nil
}

// A reading is one call of Read.
type reading struct {
	session *Session
	channel Channel
	limit   int
	place   output.Place
	// fromOldest says that what is trimmed so far is no gap to this reader.
	fromOldest bool

	notifications []Notification
	bytes         int
	gap, stopped  bool
}

func (s *Session) beginRead(ctx context.Context, request ReadRequest) (_ *reading, err error) {
	r := &reading{session: s, fromOldest: request.After == ""}
	if r.channel, err = s.Channel(request.Channel); err != nil {
		return nil, err
	}
	if r.limit, err = checkLimit(request.Limit); err != nil {
		return nil, err
	}
	view := s.broker.ledger.View()
	if !r.fromOldest {
		if r.place, r.gap, err = placeOf(view, &r.channel, request.After); err == nil && r.place.Step > view.Step {
			// Another node may have given it out.
			if view, err = s.broker.ledger.CatchUp(ctx); err == nil && r.place.Step > view.Step {
				err = refusal.New(ErrInvalid, "the cursor %s is past the end of the log", request.After)
			}
		}
	}
	if made := output.EndOf(r.channel.Step); r.place.Before(made) {
		r.place = made
	}
	return r, err
}

func (r *reading) full() bool {
	return len(r.notifications) == r.limit || r.bytes > maxPageBytes || r.stopped
}

func (r *reading) empty() bool { return len(r.notifications) == 0 && !r.gap }

func (r *reading) page() FeedPage {
	return FeedPage{r.notifications, formatCursor(r.session.broker.ledger.View().Epochs, r.channel.Feed, r.place), r.gap}
}

// fill adds what the index has.
func (r *reading) fill(ctx context.Context) error {
	b, had := r.session.broker, len(r.notifications)
	epochs := b.ledger.View().Epochs
	for {
		before := r.place
		next, gap, err := b.readFeed(ctx, r.channel.Feed, r.place, func(note *output.Note) bool {
			if r.session.grant.Covers(note.Event.Topic) {
				r.notifications = append(r.notifications, notificationOf(formatCursor(epochs, r.channel.Feed, note.Place), note))
				r.bytes += len(note.Event.Data) + len(note.Bindings)
			}
			return !r.full()
		})
		if gap && had > 0 {
			// A gap can be told of only at the start of a page.
			r.notifications, r.stopped = r.notifications[:had], true
			return err
		}
		r.place, r.gap, r.fromOldest = next, r.gap || gap && !r.fromOldest, false
		// What was left out may have ended at a gap.
		if err != nil || next == before || !r.empty() {
			return err
		}
	}
}

func (b *Broker) readFeed(ctx context.Context, feed catalog.Feed, after output.Place, visit func(*output.Note) bool) (output.Place, bool, error) {
	b.reading.RLock()
	defer b.reading.RUnlock()
	if err := b.Err(); err != nil {
		return after, false, err
	}
	if lost := b.ledger.View().LostThrough(feed); lost > 0 && after.Before(output.EndOf(lost)) {
		next, _, err := b.feeds.Read(ctx, feed, output.EndOf(lost), visit)
		return next, true, err
	}
	return b.feeds.Read(ctx, feed, after, visit)
}

func (r *reading) await(ctx context.Context, patience time.Duration) error {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for {
		if over, err := r.awaitOnce(ctx, timer.C); over || err != nil {
			return err
		}
	}
}

func (r *reading) awaitOnce(ctx context.Context, timeout <-chan time.Time) (over bool, err error) {
	b := r.session.broker
	tokensChanged := b.TokensChanged()
	news, stop := b.feeds.Listen(r.channel.Feed)
	defer stop()
	now, err := r.session.Channel(r.channel.ID)
	if err != nil {
		return true, err
	}
	if now.Feed != r.channel.Feed {
		return true, refusal.New(ErrNotFound, "the channel %s was deleted", now.ID)
	}
	if err := r.fill(ctx); err != nil || !r.empty() {
		return true, err
	}
	select {
	case <-news:
	case <-tokensChanged:
	case <-b.Done():
	case <-timeout:
		return true, nil
	case <-ctx.Done():
		return true, context.Cause(ctx)
	}
	return false, nil
}
