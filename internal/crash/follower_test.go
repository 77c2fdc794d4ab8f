package crash

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

// A follower reads one feed through all kills, by turns in pages and as a stream.
type follower struct {
	channel string
	feed    []notification
	// at is the number of notifications before the cursor. It goes back now and then, to read them again.
	at     int
	cursor string
	// reread counts the notifications that came again as they were, and gaps those that were told of.
	reread int
	gaps   atomic.Int64
	// level is how many bytes had been published when it last had all.
	level  atomic.Int64
	erased atomic.Bool
}

func (f *follower) take(n notification) error {
	if f.at == len(f.feed) {
		f.feed = append(f.feed, n)
	} else if first := f.feed[f.at]; first.ID != n.ID || first.String() != n.String() {
		return fmt.Errorf("notification %d of %s was\n%s %.300s\nand is now\n%s %.300s", f.at+1, f.channel, first.ID, first, n.ID, n)
	} else {
		f.reread++
	}
	f.at, f.cursor = f.at+1, n.ID
	return nil
}

// follow returns nil when ctx is done or the channel is gone.
func (f *follower) follow(ctx context.Context, s *site, published *atomic.Int64) error {
	for ctx.Err() == nil && !f.erased.Load() {
		level, had := published.Load(), len(f.feed)
		if err := errors.Join(f.listen(ctx, s), f.catchUp(ctx, s)); err != nil {
			return err
		}
		f.level.Store(level)
		// Older ones may be trimmed.
		if len(f.feed) > had+1 && rand.IntN(2) == 0 {
			f.at = had + 1 + rand.IntN(len(f.feed)-had-1)
			f.cursor = f.feed[f.at-1].ID
		}
	}
	return nil
}

func (f *follower) listen(ctx context.Context, s *site) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Millisecond+rand.N(60*time.Millisecond))
	defer cancel()
	events, broken := s.stream(ctx, f.channel, f.cursor)
	for broken == nil {
		var n notification
		if n, broken = events.next(); broken == nil {
			if err := f.take(n); err != nil {
				return err
			}
		} else if errors.Is(broken, errGap) {
			f.gaps.Add(1)
			broken = nil
		}
	}
	return nil
}

func (f *follower) catchUp(ctx context.Context, s *site) error {
	for {
		limit := 1 + rand.IntN(200)
		a, down := s.insist(ctx, paging(f.channel, f.cursor, limit))
		if f.erased.Store(a.status == http.StatusNotFound); down != nil || f.erased.Load() {
			return nil //nolint:nilerr // Only ctx ends the attempts.
		}
		var p page
		err := a.decode(&p)
		for _, n := range p.Notifications {
			err = errors.Join(err, f.take(n))
		}
		if f.cursor = p.Cursor; p.Gap {
			f.gaps.Add(1)
		}
		if err != nil || len(p.Notifications) < limit && !p.Gap {
			return err
		}
	}
}
