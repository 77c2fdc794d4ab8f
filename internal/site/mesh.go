package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/message"
	"github.com/hark/hark/internal/site/peer"
	"github.com/hark/hark/internal/site/routing"
)

const (
	tickInterval = 100 * time.Millisecond
	// complaintInterval is how often the same trouble is logged.
	complaintInterval = time.Minute
)

// A mesh is one run of a site among the others. It joins the state machines to links, the log and the clock.
type mesh struct {
	*Config
	store    *broker.Broker
	endpoint *peer.Endpoint
	// life ends with the run, and fail ends it.
	life    context.Context
	fail    context.CancelCauseFunc
	workers sync.WaitGroup
	// offering wakes the goroutine that sends this site's interest.
	offering nudge.Nudge
	// news rises whenever the answer to who has that interest may have changed.
	news watermark.Mark

	// mutex guards the rest. Nothing waits while it is held.
	mutex sync.Mutex
	table *routing.Table
	links []*link
	// pastLinks sums up the links that have ended, by site, and answered has the addresses that ever did.
	pastLinks map[string]LinkStatus
	answered  map[string]bool
	intakes   map[string]*intake
	senders   map[string]*sender
	// sent counts the events for each site, as senders come and go.
	sent   map[string]uint64
	gossip *gossip.Node
	// summary is the current version of this site's interest, which serves the subscriptions up to summaryStep.
	summary     interest.Version
	summaryStep uint64
	counts      Counts
	complained  map[string]time.Time
}

func newMesh(ctx context.Context, config *Config, store *broker.Broker) (*mesh, error) {
	view, err := catchUp(ctx, store.Ledger(), config.Logger)
	if err != nil {
		return nil, err
	}
	m := &mesh{
		Config: config, store: store, offering: nudge.New(), intakes: make(map[string]*intake), senders: make(map[string]*sender),
		sent: make(map[string]uint64), complained: make(map[string]time.Time),
		pastLinks: make(map[string]LinkStatus), answered: make(map[string]bool),
	}
	if m.gossip, err = gossip.New(config.Gossip, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))); err != nil {
		return nil, err
	}
	if m.endpoint, err = config.open(config.Dial); err != nil {
		return nil, err
	}
	m.life, m.fail = context.WithCancelCause(ctx)
	var heardOf []string
	for source := range view.Cursors {
		heardOf = append(heardOf, source.Site)
	}
	m.table = routing.New(config.Name, view.Epochs[0].ID, time.Now(), heardOf)
	// Gossip can go on with a stream whose origin is away.
	m.locked(func(now time.Time) {
		for source := range view.Cursors {
			if source.Site != m.Name {
				m.beginIntake(source, now)
			}
		}
	})
	return m, nil
}

func catchUp(ctx context.Context, log *ledger.Ledger, logger *slog.Logger) (view *ledger.View, err error) {
	err = journal.Persist(ctx, logger, "reading the log for other sites", func() (err error) {
		view, err = log.CatchUp(ctx)
		return err
	})
	return view, err
}

func (m *mesh) locked(work func(now time.Time)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	work(time.Now())
}

// run returns once the mesh's life has ended, and all its goroutines with it.
func (m *mesh) run() error {
	m.workers.Go(func() { m.fail(m.offerInterest(m.life)) })
	m.workers.Go(func() { m.fail(m.acceptLinks(m.life)) })
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for m.life.Err() == nil {
		select {
		case <-ticker.C:
			m.locked(m.tick)
		case <-m.life.Done():
		}
	}
	err := m.endpoint.Close()
	m.workers.Wait()
	return errors.Join(context.Cause(m.life), err)
}

func (m *mesh) tick(now time.Time) {
	m.flood(m.table.Tick(now))
	for _, l := range m.links {
		// A link is known to be down only after it has been silent for its timeout.
		l.forgetBefore(now.Add(-cmp.Or(m.Timeout, peer.DefaultTimeout) - time.Second))
	}
	for name, in := range m.intakes {
		if route := m.table.Route(name); route.Site == "" {
			m.drop(name)
		} else if route.Reachable {
			m.tend(in, in.Tick(now), now)
		}
	}
	for name, s := range m.senders {
		if m.table.Route(name).Reachable {
			s.reached = now
		} else if now.Sub(s.reached) >= senderGrace {
			m.endSender(name)
		}
	}
	m.actOnGossip(m.gossip.Tick(now), now)
}

// drop lets go of a site that the table no longer has.
func (m *mesh) drop(site string) {
	m.endIntake(site)
	m.endSender(site)
	delete(m.sent, site)
	delete(m.pastLinks, site)
	m.tellNews()
}

func (m *mesh) forget(ctx context.Context, site string) error {
	var route routing.Route
	m.locked(func(time.Time) {
		if route = m.table.Route(site); !route.Reachable {
			m.table.Forget(site)
			m.drop(site)
		}
	})
	if route.Reachable {
		return refusal.New(refusal.ErrConflict, "the site %s can still be reached; stop it, or unlink it, first", site)
	}
	stored, err := m.store.Ledger().Forget(ctx, site)
	if err == nil && !stored && route.Site == "" {
		return refusal.New(refusal.ErrNotFound, "there is no other site %.80q", site)
	}
	return err
}

func (m *mesh) tellNews() { m.news.Raise(m.news.Load() + 1) }

// send passes a message of this site's on its way.
func (m *mesh) send(to string, body message.Body, now time.Time) {
	m.forward(&message.Message{From: m.Name, To: to, Body: body}, now)
}

// forward drops what has no way, or no room on it. The ends of a stream make up for that.
func (m *mesh) forward(passing *message.Message, now time.Time) {
	next := m.linkTo(m.table.Route(passing.To).Via)
	queued := next != nil && passing.Hops < routing.MaxSites && next.offer(passing, now)
	if !queued {
		m.counts.Dropped++
	}
	if _, is := passing.Body.(*message.Parcel); is {
		m.hold(passing, !queued, now)
	}
}

func (m *mesh) flood(adverts []routing.Advert) {
	if len(adverts) > 0 {
		for _, l := range m.links {
			l.tell(adverts)
		}
	}
}

// receive takes a message from a link.
func (m *mesh) receive(received *message.Message, now time.Time) {
	if adverts, is := received.Body.(*message.Adverts); is {
		m.hear(adverts.List, now)
		return
	}
	if received.To != m.Name {
		received.Hops++
		m.forward(received, now)
		return
	}
	switch body := received.Body.(type) {
	case *message.Open:
		m.beginSender(received.From, body, now)
	case *message.Interest:
		m.tellSender(received.From, body.Stream, body, now)
	case *message.Ack:
		m.tellSender(received.From, body.Stream, body, now)
	case *message.Gossip:
		output, err := m.gossip.Receive(now, received.From, body.Data)
		m.complain("gossip from another site makes no sense", received.From, err, now)
		m.actOnGossip(output, now)
	default:
		if in := m.intakes[received.From]; in != nil {
			m.tellIntake(in, body, now)
		}
	}
}

func (m *mesh) hear(adverts []routing.Advert, now time.Time) {
	flood, rival, err := m.table.Hear(adverts)
	m.flood(flood)
	if own := m.table.Own(); errors.Is(err, routing.ErrNamesake) && rival.Log != own.Log && rival.Run < own.Run {
		m.fail(fmt.Errorf("another site is named %s, and was there first; give each site a name of its own", m.Name))
	} else {
		m.complain("the sites cannot agree on their routes", m.Name, err, now)
	}
	if len(flood) > 0 {
		m.rerouted(now)
	}
}

// rerouted follows a change of the table.
func (m *mesh) rerouted(now time.Time) {
	var reachable []string
	for _, route := range m.table.Routes() {
		if !route.Reachable {
			continue
		}
		reachable = append(reachable, route.Site)
		source := ledger.Source{Site: route.Site, Log: route.Log}
		if in := m.intakes[route.Site]; in == nil || in.source != source {
			m.beginIntake(source, now)
		}
		// A site that has started again has no stream, and says so when asked.
		in := m.intakes[route.Site]
		m.tend(in, in.run != route.Run, now)
		in.run = route.Run
	}
	m.gossip.SetPeers(reachable)
	m.tellNews()
}

// complain logs an error, unless it is nil or the like was logged lately.
func (m *mesh) complain(trouble, site string, err error, now time.Time) {
	if err != nil && now.Sub(m.complained[trouble]) >= complaintInterval {
		m.complained[trouble] = now
		m.Logger.Error(trouble, "site", site, "error", err)
	}
}
