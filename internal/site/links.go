package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/site/message"
	"github.com/hark/hark/internal/site/peer"
	"github.com/hark/hark/internal/site/routing"
)

const (
	// maxQueueBytes bounds what waits for one link. Windows keep it far lower, unless dozens of streams share the link.
	maxQueueBytes = 64 << 20
	// maxLatelyBytes bounds the parcels that are spread when a link ends.
	maxLatelyBytes = 4 << 20
)

// A link is a connection to a neighbour. Its fields are guarded by the mesh's mutex.
type link struct {
	conn    *peer.Conn
	writing nudge.Nudge
	// adverts go first and are never dropped. There is at most one of each site.
	adverts []routing.Advert
	queue   []*message.Message
	size    int
	// lately has the last parcels, which may not have got through if the link ends.
	lately     []sentParcel
	latelySize int
}

type sentParcel struct {
	*message.Message
	at time.Time
}

func (l *link) tell(adverts []routing.Advert) {
	for _, advert := range adverts {
		l.adverts = append(slices.DeleteFunc(l.adverts, func(a routing.Advert) bool { return a.Site == advert.Site }), advert)
	}
	l.adverts = l.adverts[max(0, len(l.adverts)-routing.MaxSites):]
	l.writing.Send()
}

// offer reports whether there was room.
func (l *link) offer(passing *message.Message, now time.Time) bool {
	if l.size >= maxQueueBytes {
		return false
	}
	l.queue, l.size = append(l.queue, passing), l.size+passing.Size()
	if _, is := passing.Body.(*message.Parcel); is {
		l.lately, l.latelySize = append(l.lately, sentParcel{passing, now}), l.latelySize+passing.Size()
		l.forgetBefore(time.Time{})
	}
	l.writing.Send()
	return true
}

func (l *link) forgetBefore(oldest time.Time) {
	for len(l.lately) > 0 && (l.latelySize > maxLatelyBytes || l.lately[0].at.Before(oldest)) {
		l.latelySize -= l.lately[0].Size()
		l.lately[0] = sentParcel{}
		l.lately = l.lately[1:]
	}
}

// next returns what to write, or nil.
func (l *link) next() (next *message.Message) {
	if len(l.adverts) > 0 {
		next, l.adverts = &message.Message{Body: &message.Adverts{List: l.adverts}}, nil
	} else if len(l.queue) > 0 {
		next, l.queue[0] = l.queue[0], nil
		l.queue, l.size = l.queue[1:], l.size-next.Size()
	}
	return next
}

// linkTo returns the newest link to a neighbour, as an older one may be to a run that is over. It may be nil.
func (m *mesh) linkTo(site string) *link {
	for _, l := range slices.Backward(m.links) {
		if l.conn.Site() == site {
			return l
		}
	}
	return nil
}

func (m *mesh) acceptLinks(ctx context.Context) error {
	for {
		conn, err := m.endpoint.Accept(ctx)
		if err != nil {
			return err
		}
		m.workers.Go(func() { m.serveLink(ctx, conn) })
	}
}

func (m *mesh) serveLink(ctx context.Context, conn *peer.Conn) {
	l := &link{conn: conn, writing: nudge.New()}
	m.locked(func(now time.Time) {
		if m.links = append(m.links, l); conn.Dialled() {
			m.answered[conn.Address()] = true
		}
		m.relink(now)
		l.tell(m.table.Adverts())
	})
	m.Logger.Info("linked to a site", "site", conn.Site(), "address", conn.Address())
	m.workers.Go(func() { m.writeLink(ctx, l) })
	err := errors.Join(m.readLink(ctx, conn), conn.Close())
	if ctx.Err() != nil {
		return
	}
	m.Logger.Warn("the link to a site is down", "site", conn.Site(), "address", conn.Address(), "reason", err)
	m.locked(func(now time.Time) {
		m.links = slices.DeleteFunc(m.links, func(other *link) bool { return other == l })
		past := m.pastLinks[conn.Site()]
		past.add(conn)
		m.pastLinks[conn.Site()] = past
		m.relink(now)
		for _, parcel := range l.lately {
			m.hold(parcel.Message, true, now)
		}
	})
}

func (m *mesh) relink(now time.Time) {
	var names []string
	for _, l := range m.links {
		if name := l.conn.Site(); !slices.Contains(names, name) && len(names) < routing.MaxSites {
			names = append(names, name)
		}
	}
	m.flood([]routing.Advert{m.table.SetNeighbours(names)})
	m.rerouted(now)
}

func (m *mesh) readLink(ctx context.Context, conn *peer.Conn) error {
	var dictionary message.Dictionary
	for {
		data, err := conn.Receive(ctx)
		if err != nil {
			return err
		}
		received, err := message.Decode(data, &dictionary)
		if err != nil {
			return fmt.Errorf("a message makes no sense: %w", err)
		}
		m.locked(func(now time.Time) { m.receive(received, now) })
	}
}

func (m *mesh) writeLink(ctx context.Context, l *link) {
	var dictionary message.Dictionary
	for {
		var next *message.Message
		if m.locked(func(time.Time) { next = l.next() }); next == nil {
			select {
			case <-l.writing:
				continue
			case <-l.conn.Done():
				return
			}
		}
		if err := l.conn.Send(ctx, message.Encode(next, &dictionary)); err != nil {
			// The dictionaries would differ from here on.
			m.Logger.Debug("a link takes no more", "site", l.conn.Site(), "reason", cmp.Or(l.conn.Close(), err))
			return
		}
	}
}
