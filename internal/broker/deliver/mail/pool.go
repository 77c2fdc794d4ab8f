package mail

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hark/hark/internal/broker/deliver"
)

const (
	// linger is how long a connection waits for another mail.
	linger = 2 * time.Second
	// stallTime is how long a healthy channel's mail keeps its place. It then goes on without, as to give it up could make a duplicate.
	stallTime = 2 * time.Second
)

// A pool paces mail, and shares a few connections to the relay while there is any.
type pool struct {
	relay Relay
	pace  *rate.Limiter
	// These have a place for each mail under way, so that recipients at which the relay hangs wait only for each other.
	healthy, troubled chan struct{}

	mutex sync.Mutex
	idle  []idleConnection
}

type idleConnection struct {
	*connection
	expiry *time.Timer
}

func newPool(relay Relay) *pool {
	return &pool{
		relay: relay, pace: rate.NewLimiter(rate.Limit(relay.Rate), 1),
		healthy: make(chan struct{}, relay.Connections), troubled: make(chan struct{}, relay.Connections),
	}
}

// send composes a message only at its turn, so that a crowd of digests takes neither memory nor processor time at once.
func (p *pool) send(ctx context.Context, batch *deliver.Batch, from, to string, compose func() ([]byte, error)) error {
	places, came := p.healthy, time.Now()
	if batch.Troubled {
		places = p.troubled
	}
	leave := sync.OnceFunc(func() { <-places })
	select {
	case places <- struct{}{}:
		defer leave()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := p.pace.Wait(ctx); err != nil {
		return err
	}
	if batch.Queued = time.Since(came); !batch.Troubled {
		defer time.AfterFunc(stallTime, leave).Stop()
	}
	message, err := compose()
	if err != nil {
		return err
	}
	if c := p.take(); c != nil {
		// The relay may have closed it meanwhile, or take only so many mails on one.
		if begun, err := p.sendOn(ctx, c, from, to, message); begun {
			return err
		}
	}
	c, err := p.relay.connect(ctx)
	if err != nil {
		return err
	}
	_, err = p.sendOn(ctx, c, from, to, message)
	return err
}

func (p *pool) sendOn(ctx context.Context, c *connection, from, to string, message []byte) (begun bool, err error) {
	begun, fit, err := c.send(ctx, from, to, message)
	if fit {
		p.keep(c)
	} else {
		c.drop()
	}
	return begun, err
}

// take returns the connection that was used last, or nil, so that spare ones expire.
func (p *pool) take() *connection {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	last := p.idle[len(p.idle)-1]
	last.expiry.Stop()
	p.idle = slices.Delete(p.idle, len(p.idle)-1, len(p.idle))
	return last.connection
}

func (p *pool) keep(c *connection) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, idleConnection{c, time.AfterFunc(linger, func() {
		if p.remove(c) {
			c.quit()
		}
	})})
}

func (p *pool) remove(c *connection) (wasIdle bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	before := len(p.idle)
	p.idle = slices.DeleteFunc(p.idle, func(idle idleConnection) bool { return idle.connection == c })
	return len(p.idle) < before
}

func (p *pool) close() {
	var quitting sync.WaitGroup
	for c := p.take(); c != nil; c = p.take() {
		quitting.Go(c.quit)
	}
	quitting.Wait()
}
