package site

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hark/hark/internal/site/peer"
)

// A Status describes a site. Its counts are since this node began to lead, unless they say otherwise.
type Status struct {
	Site string
	// Links has one for each neighbour, and then one without a Site for each address that has never answered.
	Links []LinkStatus
	Sites []SiteStatus
	Counts
}

// Counts are of all streams together.
type Counts struct {
	// Gossiped counts the parcels that gossip brought here, and Resent those that this site sent again as their origin.
	Gossiped, Resent uint64
	// Dropped counts the messages that had no way on, or no room on it.
	Dropped uint64
}

// A LinkStatus sums up the connections to a neighbour.
type LinkStatus struct {
	Site, Address string
	Up            bool
	RoundTrip     time.Duration
	Loss          float64
	// Repairs counts coded repairs and retransmissions.
	SentBytes, ReceivedBytes, Repairs uint64
}

func (s *LinkStatus) add(conn *peer.Conn) {
	stats := conn.Stats()
	s.Site, s.Address, s.RoundTrip, s.Loss = conn.Site(), conn.Address(), stats.RoundTrip, stats.Loss
	s.SentBytes += stats.BytesSent
	s.ReceivedBytes += stats.BytesReceived
	s.Repairs += stats.Repairs + stats.Retransmissions
}

// A SiteStatus describes the streams to and from another site.
type SiteStatus struct {
	Site      string
	Reachable bool
	// Via is "" unless it is Reachable.
	Via        string
	EventsSent uint64
	// EventsReceived and Gaps are over the life of this site's log.
	EventsReceived, Gaps uint64
	Behind               time.Duration
}

func (m *mesh) status() Status {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	status := Status{Site: m.Name, Links: m.linkStatuses(), Counts: m.counts}
	cursors, now := m.store.Ledger().View().Cursors, time.Now()
	for _, route := range m.table.Routes() {
		other := SiteStatus{Site: route.Site, Reachable: route.Reachable, EventsSent: m.sent[route.Site]}
		if route.Reachable {
			other.Via = route.Via
		}
		if in := m.intakes[route.Site]; in != nil {
			other.Behind = in.Behind(now)
		}
		for source, cursor := range cursors {
			if source.Site == route.Site {
				other.EventsReceived, other.Gaps = other.EventsReceived+cursor.Events, other.Gaps+cursor.Gaps
			}
		}
		status.Sites = append(status.Sites, other)
	}
	return status
}

func (m *mesh) linkStatuses() (all []LinkStatus) {
	bySite := maps.Clone(m.pastLinks)
	for _, l := range m.links {
		sum := bySite[l.conn.Site()]
		sum.add(l.conn)
		sum.Up = true
		bySite[l.conn.Site()] = sum
	}
	for _, site := range slices.Sorted(maps.Keys(bySite)) {
		all = append(all, bySite[site])
	}
	for _, address := range m.Dial {
		if !m.answered[address] {
			all = append(all, LinkStatus{Address: address})
		}
	}
	return all
}

// A Coverage sorts the other known sites by whether they have this site's interest.
type Coverage struct {
	Ready, Waiting []string
	// Complete says that some site is ready, and none is waited for.
	Complete bool
}

type coverageQuestion struct {
	Step uint64
	Wait time.Duration
}

func (m *mesh) awaitCoverage(ctx context.Context, q coverageQuestion) Coverage {
	timer := time.NewTimer(q.Wait)
	defer timer.Stop()
	for {
		news := m.news.Beyond(m.news.Load())
		coverage := m.coverage(q.Step)
		if coverage.Complete {
			return coverage
		}
		select {
		case <-news:
			continue
		case <-timer.C:
		case <-ctx.Done():
		}
		return coverage
	}
}

func (m *mesh) coverage(step uint64) (c Coverage) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, route := range m.table.Routes() {
		if in := m.intakes[route.Site]; in != nil && m.covered(in) >= step {
			c.Ready = append(c.Ready, route.Site)
		} else {
			c.Waiting = append(c.Waiting, route.Site)
		}
	}
	c.Complete = c.Ready != nil && c.Waiting == nil
	return c
}

// covered returns the step up to which an origin surely serves this site's subscriptions.
func (m *mesh) covered(in *intake) uint64 {
	if confirmed := in.Confirmed(); confirmed != m.summary {
		return confirmed.Step
	}
	return m.summaryStep
}
