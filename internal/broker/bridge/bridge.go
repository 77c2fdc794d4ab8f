// Package bridge stores the messages of the operator's MQTT broker as events, at least once and in order.
package bridge

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/paho"
	"golang.org/x/time/rate"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/mqtt"
)

// Options set up a bridge.
type Options struct {
	mqtt.Options
	// Filters have passed CheckFilters.
	Filters []string
	// Retained asks for the retained messages of a filter that is new to the session.
	Retained bool
	// Expiry is how long the MQTT broker is to keep messages while hark is away.
	Expiry time.Duration
}

// The pauses between attempts to connect or to store.
const (
	leastPause = 50 * time.Millisecond
	mostPause  = 5 * time.Second
)

// A Bridge runs on the node that leads.
type Bridge struct {
	options Options
	broker  *broker.Broker
	publish publisher
	logger  *slog.Logger
	metrics metrics
	// named are the filters that name levels.
	named []namedFilter
	// Each keeps one kind of trouble to a line of the log in a while.
	disconnections, refusals, delays rate.Sometimes

	tried     chan struct{}
	markTried func()
	stop      func()
}

// Start starts a bridge.
func Start(b *broker.Broker, options Options) *Bridge {
	return start(b, options, b.Trusted(broker.DefaultOwner).Publish)
}

type publisher func(context.Context, []broker.Event, broker.PublishOptions) (broker.Receipt, error)

func start(b *broker.Broker, options Options, publish publisher) *Bridge {
	const quiet = 10 * time.Second
	br := &Bridge{options: options, broker: b, publish: publish, logger: options.Logger, metrics: newMetrics(), tried: make(chan struct{})}
	br.options.Filters, br.named = separateNames(options.Filters)
	br.disconnections.Interval, br.refusals.Interval, br.delays.Interval = quiet, quiet, quiet
	br.markTried = sync.OnceFunc(func() { close(br.tried) })
	br.stop = b.WhileHolding("the MQTT bridge", func(ctx context.Context, hold broker.Hold) error {
		if hold.Partition == broker.Leading {
			br.run(ctx, hold)
		}
		return nil
	})
	return br
}

// Tried is closed once this node has subscribed, or failed to.
func (br *Bridge) Tried() <-chan struct{} { return br.tried }

// Stop returns once the connection is closed. The MQTT broker keeps what was not acknowledged.
func (br *Bridge) Stop() { br.stop() }

func (br *Bridge) run(ctx context.Context, hold broker.Hold) {
	for pause := leastPause; ctx.Err() == nil; pause = min(2*pause, mostPause) {
		// To connect is to take the session from whichever node has it.
		if hold.Valid() {
			began := time.Now()
			err := br.converse(ctx)
			if br.markTried(); ctx.Err() == nil {
				br.disconnections.Do(func() { br.logger.Warn("the MQTT bridge is down, and will try again", "error", err) })
			}
			if time.Since(began) > mostPause {
				pause = leastPause
			}
		}
		sleep(ctx, pause)
	}
}

func sleep(ctx context.Context, about time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(about/2 + rand.N(about/2)):
	}
}

// converse lasts for one connection. When that is lost, it still stores what has come, which the MQTT broker may have forgotten.
func (br *Bridge) converse(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	arrivals := make(chan *paho.Publish, mqtt.Window)
	c, err := br.options.Server.Connect(ctx, mqtt.Login{ClientID: br.options.ClientID, Expiry: br.options.Expiry, Receive: func(m *paho.Publish) {
		select {
		case arrivals <- m:
		case <-ctx.Done():
		}
	}})
	if err != nil {
		return err
	}
	// The messages that waited come ahead of the answer to a subscription, so storing must not wait for that.
	var watching sync.WaitGroup
	watching.Go(func() {
		err := br.subscribe(ctx, c)
		if br.markTried(); err != nil && ctx.Err() == nil {
			br.disconnections.Do(func() { br.logger.Warn("the MQTT bridge could not subscribe, and will try again", "error", err) })
			c.Close()
		}
		<-c.Done()
		br.metrics.filters.Set(0)
		close(arrivals)
	})
	err = br.storeAll(ctx, arrivals, c.Acknowledge)
	if cancel(); err != nil {
		c.Flush()
	}
	c.Close()
	watching.Wait()
	if err == nil {
		return c.Loss()
	}
	return err
}
