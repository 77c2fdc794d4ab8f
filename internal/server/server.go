// Package server is hark serve: it reads the settings, and joins a broker to its HTTP API and its NATS gateway.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/gateway"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
)

type server struct {
	config *Config
	tls    *tls.Config
	front  *front
	guest  Guest
	// gateway is nil without NATS clients.
	gateway *gateway.Gateway
	broker  *broker.Broker

	senders map[broker.PushKind]deliver.Sender
	api     api.Options
	stops   []func(context.Context)
}

// Run serves until ctx is done, and then stops cleanly and returns nil. The configuration must have its logger.
func Run(ctx context.Context, config *Config) error { return RunWith(ctx, config, nil) }

// RunWith is Run with a guest, which may be nil.
func RunWith(ctx context.Context, config *Config, guest Guest) (err error) {
	s := &server{config: config, guest: guest, front: newFront(config), senders: make(map[broker.PushKind]deliver.Sender)}
	defer func() { err = errors.Join(err, s.close()) }()
	began := time.Now()
	if err := s.start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil // The start was cut short on request.
		}
		return err
	}
	logger, stats := config.Broker.Logger, s.broker.Stats()
	logger.Info("ready", "url", s.front.url, "data", config.Broker.Storage.Dir, "subscriptions", stats.Subscriptions,
		"last_seq", stats.LastSeq, "tokens", stats.Tokens, "took", time.Since(began).Round(time.Millisecond).String())
	guestFailed, stopGuest := s.startGuest(ctx)
	select {
	case <-ctx.Done():
		logger.Info("stopping")
	case <-s.broker.Done():
		err = fmt.Errorf("the broker failed: %w", s.broker.Err())
	case failure := <-s.front.failed:
		err = fmt.Errorf("serving HTTP: %w", failure)
	case err = <-guestFailed:
	}
	stopGuest()
	s.drain()
	return err
}

func (s *server) start(ctx context.Context) (err error) {
	c := s.config
	if s.tls, err = c.tlsConfig(); err != nil {
		return err
	}
	if c.checkExposure(c.expectsTokens()) == nil {
		if err := s.front.listen(s.tls); err != nil {
			return err
		}
	}
	if c.Broker.Storage.URL == "" {
		return s.startBroker(ctx)
	}
	// An election may fall between any two steps, and other nodes may remove what this one is reading.
	const mostOvertaken = 5
	overtaken := 0
	return journal.Persist(ctx, c.Broker.Logger, "starting", func() error {
		err := s.startBroker(ctx)
		if errors.Is(err, broker.ErrGone) && overtaken < mostOvertaken {
			overtaken++
			err = refusal.New(broker.ErrUnavailable, "%w", err)
		}
		if journal.Passing(err) {
			return cmp.Or(s.closeBroker(), err)
		}
		return err
	})
}

func (s *server) startBroker(ctx context.Context) error {
	c := s.config
	if err := s.openBroker(ctx); err != nil {
		return err
	}
	if err := c.admit(ctx, s.broker); err != nil {
		return err
	}
	if s.front.url == "" {
		if err := s.front.listen(s.tls); err != nil {
			return err
		}
	}
	s.api = api.Options{Logger: c.Broker.Logger, Version: c.Version, Hosts: c.Hosts, PublicMetrics: c.Metrics == "public", Stopping: s.front.streams}
	if s.gateway != nil {
		s.api.Collectors = s.gateway.Collectors()
		if err := s.gateway.Start(ctx, s.broker); err != nil {
			return err
		}
		if address := s.gateway.Address(); address != nil {
			c.Broker.Logger.Info("taking NATS clients", "address", address.String())
		}
	}
	for _, p := range c.parts() {
		if err := p.start(s); err != nil {
			return err
		}
	}
	s.broker.Started()
	if s.tls == nil && (isPublic(c.Listen) || isPublic(c.NATSListen)) {
		c.Broker.Logger.Warn("tokens cross the network in the clear; set tls-cert and tls-key, unless a proxy in front has TLS")
	}
	s.front.open(s.withGuest(api.New(s.broker, s.api)))
	return nil
}

func (s *server) openBroker(ctx context.Context) (err error) {
	config, options := s.config.Broker, gateway.Options{TLS: s.tls}
	config.Node.URL, config.Node.Version = s.front.url, s.config.Version
	config.Site = s.config.sites.forBroker()
	if s.config.NATSListen != "" {
		if options.Listen, err = net.ResolveTCPAddr("tcp", pinLocalhost(s.config.NATSListen)); err != nil {
			return fmt.Errorf("nats-listen: %w", err)
		}
	}
	if options.Listen != nil || config.Storage.URL != "" {
		s.gateway = gateway.New(&config, options)
	}
	s.broker, err = broker.Open(ctx, config)
	return err
}

// drain lets the requests under way finish, and ends the streams.
func (s *server) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), s.config.StopTimeout)
	defer cancel()
	var draining sync.WaitGroup
	if s.gateway != nil {
		draining.Go(func() { s.gateway.Stop(ctx) })
	}
	s.front.drain(ctx)
	draining.Wait()
	s.stopParts(ctx)
	if s.broker.Err() != nil {
		return
	}
	ctx, cancel = context.WithTimeout(context.Background(), s.config.StopTimeout)
	defer cancel()
	if err := s.broker.Snapshot(ctx); err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("it takes over the %s of stop-timeout", s.config.StopTimeout)
		}
		s.config.Broker.Logger.Info("stopping without a last snapshot; the next start replays more of the log", "reason", err)
	}
}

func (s *server) close() error {
	s.front.close()
	return s.closeBroker()
}

func (s *server) closeBroker() (err error) {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	s.stopParts(over)
	if s.broker != nil {
		err = s.broker.Close()
	}
	if s.gateway != nil {
		s.gateway.Close()
	}
	s.broker, s.gateway = nil, nil
	return err
}
