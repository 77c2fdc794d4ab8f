package gateway

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
)

// The headers of a notification, besides its id as Nats-Msg-Id.
const (
	// gapHeader is on the first one after some were lost to retention or a restore.
	gapHeader = "Hark-Gap"
	// tooLargeHeader is on one that is sent without its body.
	tooLargeHeader = "Hark-Too-Large"
)

const (
	// turnNotifications is how many a channel sends before the others have their turns.
	turnNotifications = 256
	// headerRoom is more than the headers of a notification take.
	headerRoom = 256
	// The shortest times between looks at the channels that nobody listens to, and between
	// saves of the cursors. Where one takes long, they are stretched to restFactor times that.
	retryInterval, saveInterval = 50 * time.Millisecond, time.Second
	restFactor                  = 20
)

type channelName struct{ owner, id string }

func (n channelName) subject() string { return outPrefix + word(n.owner) + "." + word(n.id) }

// A pusher sends the feeds of all nats channels, from one goroutine.
type pusher struct {
	*Gateway
	cursors *cursors
	// due has the channels that may have something to send. Those in held have found
	// nobody listening, or have failed. A channel in neither costs only its cursor.
	due, held  map[catalog.Feed]channelName
	line       []byte
	complaints throttle
}

func newPusher(g *Gateway, cursors *cursors) *pusher {
	return &pusher{Gateway: g, cursors: cursors, due: make(map[catalog.Feed]channelName), held: make(map[catalog.Feed]channelName)}
}

func (p *pusher) run(ctx context.Context) {
	changed := make(chan []broker.Channel)
	p.workers.Go(func() { p.follow(ctx, changed) })
	defer p.cursors.save(p.exists)
	atOnce := make(chan struct{})
	close(atOnce)
	var retry, save <-chan time.Time
	var retryTook, saveTook time.Duration
	for {
		p.metrics.held.Set(float64(len(p.held)))
		var more <-chan struct{}
		if len(p.due) > 0 {
			more = atOnce
		}
		if retry == nil && len(p.held) > 0 {
			retry = time.After(max(retryInterval, restFactor*retryTook))
		}
		if save == nil && p.cursors.unsaved {
			save = time.After(max(saveInterval, restFactor*saveTook))
		}
		select {
		case channels := <-changed:
			for _, channel := range channels {
				delete(p.held, channel.Feed)
				p.due[channel.Feed] = channelName{channel.Owner, channel.ID}
			}
		case <-more:
			p.round(ctx)
		case <-retry:
			retry, retryTook = nil, timeOf(p.release)
		case <-save:
			save, saveTook = nil, timeOf(func() { p.cursors.save(p.exists) })
		case <-ctx.Done():
			return
		}
	}
}

func timeOf(job func()) time.Duration {
	began := time.Now()
	job()
	return time.Since(began)
}

func (p *pusher) follow(ctx context.Context, changed chan<- []broker.Channel) {
	news := p.broker.News(broker.NATS)
	defer news.Close()
	for {
		channels, err := news.Next(ctx)
		if err != nil {
			return
		}
		select {
		case changed <- channels:
		case <-ctx.Done():
		}
	}
}

// exists is false only for a channel that is known to be deleted.
func (p *pusher) exists(feed catalog.Feed, name channelName) bool {
	channel, err := p.broker.Trusted(name.owner).Channel(name.id)
	return err == nil && channel.Feed == feed || err != nil && !errors.Is(err, broker.ErrNotFound)
}

// release makes the held channels due that have a listener now, or are gone.
func (p *pusher) release() {
	for feed, name := range p.held {
		if p.listeners(name.subject(), name.owner) != nil || !p.exists(feed, name) {
			p.due[feed] = name
			delete(p.held, feed)
		}
	}
}

// round gives each due channel a turn. A cursor moves only once the server has what came before it.
func (p *pusher) round(ctx context.Context) {
	turns, used := p.due, make(map[*tenant]struct{})
	p.due = make(map[catalog.Feed]channelName)
	reached := make(map[catalog.Feed]cursor)
	for feed, name := range turns {
		at, err := p.turn(ctx, feed, name, used)
		switch {
		case ctx.Err() != nil && err != nil:
		case err != nil:
			if p.held[feed] = name; p.complaints.allow() {
				p.logger.Warn("cannot push a channel", "owner", name.owner, "channel", name.id, "error", err)
			}
		case at != nil:
			reached[feed] = *at
		}
	}
	for t := range used {
		if err := t.connection.FlushTimeout(exchangeTimeout); err != nil && t.session.Valid() == nil {
			p.logger.Warn("notifications will be sent again", "error", err)
			maps.Copy(p.held, turns)
			return
		}
	}
	p.cursors.move(reached)
}

// turn sends a page of a channel's feed, and returns where that leaves it, or nil for where it was.
func (p *pusher) turn(ctx context.Context, feed catalog.Feed, name channelName, used map[*tenant]struct{}) (*cursor, error) {
	session := p.broker.Trusted(name.owner)
	channel, err := session.Channel(name.id)
	if errors.Is(err, broker.ErrNotFound) || err == nil && (channel.Feed != feed || channel.Paused || channel.Push.Kind != broker.NATS) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	subject := name.subject()
	tenants := p.listeners(subject, name.owner)
	if tenants == nil {
		p.held[feed] = name
		return nil, nil
	}
	at := p.cursors.of[feed]
	page, err := session.Read(ctx, broker.ReadRequest{Channel: name.id, After: at.After, Limit: turnNotifications})
	if err != nil || len(page.Notifications) == 0 && !page.Gap {
		return nil, err
	}
	gap := at.Gap || page.Gap
	for i := range page.Notifications {
		if err := p.send(subject, &page.Notifications[i], gap, tenants); err != nil {
			return nil, err
		}
		gap = false
	}
	for _, t := range tenants {
		used[t] = struct{}{}
	}
	p.due[feed] = name
	return &cursor{Owner: name.owner, Channel: name.id, After: page.Cursor, Gap: gap}, nil
}

func (p *pusher) send(subject string, notification *broker.Notification, gap bool, tenants []*tenant) error {
	p.line = notification.AppendJSON(p.line[:0])
	for _, t := range tenants {
		if grant := t.session.Grant(); !grant.Covers(notification.Event.Topic) {
			continue
		}
		message := nats.Msg{Subject: subject, Header: nats.Header{nats.MsgIdHdr: {notification.ID}}, Data: p.line}
		if gap {
			message.Header.Set(gapHeader, "true")
		}
		if int64(len(p.line)+headerRoom) > t.connection.MaxPayload() {
			message.Header.Set(tooLargeHeader, "true")
			message.Data = nil
		}
		if err := t.connection.PublishMsg(&message); err != nil && t.session.Valid() == nil {
			return err
		}
		p.metrics.sent.Inc()
	}
	return nil
}
