// Package site links a broker to others, so that a subscription at one gets the events of all, while only the events
// that somebody wants cross.
//
//	origin: log → picker (interest.Selector) → stream.Outlet → link ⇢ relays ⇢ link → stream.Inlet → intake → log: home
//
// Each site is the origin of a stream to every other, and the home of one from every other. Relays pass parcels on
// and keep them a while for gossip, and store nothing. All that must last is the home's cursor, which its log moves
// together with the events. The packages below hold the state machines, and this one their goroutines.
package site

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/site/message"
	"github.com/hark/hark/internal/site/peer"
)

// protocol is the version of package message. Sites with another are refused.
const protocol = 1

// A Config sets up a site. Those fields that peer.Config has too are as there.
type Config struct {
	Name    string
	Key     []byte
	Listen  string
	Dial    []string
	RateCap int
	Timeout time.Duration
	Gossip  gossip.Config
	Logger  *slog.Logger
}

// CheckName says what is wrong with the name of a site.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	if name == "" || len(name) > message.MaxNameBytes || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%.80q is not a site's name, which has 1 to %d ASCII letters, digits, '-', '_' or '.'", name, message.MaxNameBytes)
	}
	return nil
}

func (c *Config) open(dial []string) (*peer.Endpoint, error) {
	return peer.Open(peer.Config{
		Site: c.Name, Key: c.Key, Listen: c.Listen, Dial: dial, Protocol: protocol, RateCap: c.RateCap, Timeout: c.Timeout, Logger: c.Logger,
	})
}

// A Site is one node's part in a site. Only the node that leads has links, and any node answers. It is safe for concurrent use.
type Site struct {
	config Config
	broker *broker.Broker
	// mesh is nil unless this node leads.
	mesh atomic.Pointer[mesh]
	stop func()

	askStatus   func(context.Context, int, struct{}) (Status, error)
	askToForget func(context.Context, int, string) (struct{}, error)
	askCoverage func(context.Context, int, coverageQuestion) (Coverage, error)
}

// Start links a broker until Stop. What goes wrong later, such as a name that is taken, ends the broker.
func Start(b *broker.Broker, config Config) (*Site, error) {
	if err := errors.Join(CheckName(config.Name), config.Gossip.Check()); err != nil {
		return nil, err
	}
	// A node should learn of an address in use now, and not when it comes to lead.
	trial, err := config.open(nil)
	if err == nil {
		err = trial.Close()
	}
	if err != nil {
		return nil, err
	}
	s := &Site{config: config, broker: b}
	s.askStatus = broker.NewQuestion(b, "site status", func(context.Context, int, struct{}) (Status, error) {
		if m := s.mesh.Load(); m != nil {
			return m.status(), nil
		}
		return Status{}, errStarting
	})
	s.askCoverage = broker.NewQuestion(b, "site coverage", func(ctx context.Context, _ int, q coverageQuestion) (Coverage, error) {
		if m := s.mesh.Load(); m != nil {
			return m.awaitCoverage(ctx, q), nil
		}
		return Coverage{}, errStarting
	})
	s.askToForget = broker.NewQuestion(b, "site forgetting", func(ctx context.Context, _ int, name string) (struct{}, error) {
		if m := s.mesh.Load(); m != nil {
			return struct{}{}, m.forget(ctx, name)
		}
		return struct{}{}, errStarting
	})
	s.stop = b.WhileHolding("linking sites", func(ctx context.Context, hold broker.Hold) error {
		if hold.Partition != broker.Leading {
			return nil
		}
		return s.lead(ctx)
	})
	return s, nil
}

var errStarting = refusal.New(refusal.ErrUnavailable, "the site's links are starting or stopping")

func (s *Site) lead(ctx context.Context) error {
	m, err := newMesh(ctx, &s.config, s.broker)
	if err != nil {
		return err
	}
	if address := m.endpoint.Address(); address != "" {
		m.Logger.Info("taking links", "site", m.Name, "address", address)
	}
	s.mesh.Store(m)
	defer s.mesh.Store(nil)
	return m.run()
}

// Stop ends the links. Nothing is lost by that.
func (s *Site) Stop() { s.stop() }

// Status describes the links and the other sites.
func (s *Site) Status(ctx context.Context) (Status, error) {
	return patiently(ctx, func() (Status, error) { return s.askStatus(ctx, broker.Leading, struct{}{}) })
}

// Forget drops all that is known of another site, which must be out of reach. Should it come back, it is met as a new one.
func (s *Site) Forget(ctx context.Context, name string) error {
	_, err := patiently(ctx, func() (struct{}, error) { return s.askToForget(ctx, broker.Leading, name) })
	return err
}

// Coverage says which sites pick their events by the catalog as it was at a step of the log, or by a later one.
// It waits for at most so long until all do.
func (s *Site) Coverage(ctx context.Context, step uint64, wait time.Duration) (Coverage, error) {
	// Each question is short, so that it soon follows the links to another node.
	const longest = time.Second
	for deadline := time.Now().Add(wait); ; {
		coverage, err := patiently(ctx, func() (Coverage, error) {
			return s.askCoverage(ctx, broker.Leading, coverageQuestion{step, min(longest, time.Until(deadline))})
		})
		if err != nil || coverage.Complete || !time.Now().Before(deadline) {
			return coverage, err
		}
	}
}

// patiently asks again for a moment while no node has the links.
func patiently[A any](ctx context.Context, ask func() (A, error)) (A, error) {
	const patience, pause = 2 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		answer, err := ask()
		if ctx.Err() != nil {
			return answer, context.Cause(ctx)
		}
		if !errors.Is(err, refusal.ErrUnavailable) || time.Now().After(deadline) {
			return answer, err
		}
	}
}
