// Package gateway connects NATS clients to a broker. It stores what they publish on
// hark.pub.<topic>, sends nats channels on hark.out.<owner>.<channel>, and calls nats(…) functions.
//
// On the embedded server each token has a NATS account of its own, which holds that token's
// clients and one connection of the gateway's. So the gateway knows who sent a message, and a
// client sees only what the gateway sends to its token. On the user's server there is one
// connection, and that server decides who may do what. There the storage's prefix takes the place of "hark".
//
// The order of calls is New, broker.Open, Start, the start of pushing, Stop, the end of pushing, the broker's Close, and Close.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
)

// Options set up a gateway.
type Options struct {
	// Listen is where the embedded server takes clients. It is not used with Storage.URL.
	Listen *net.TCPAddr
	// TLS, unless nil, is required of those clients.
	TLS *tls.Config
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	options    Options
	storage    broker.Storage
	logger     *slog.Logger
	metrics    metrics
	complaints throttle
	// publishPrefix and outPrefix start the clients' subjects.
	publishPrefix, outPrefix string
	// password lets the gateway's own connections into the embedded server.
	password string

	// started is closed once the fields below it are set.
	started   chan struct{}
	startTime time.Time
	broker    *broker.Broker
	life      context.Context
	end       context.CancelFunc
	workers   sync.WaitGroup

	// door is held while a client is let in, and while tenants are turned out.
	door     sync.Mutex
	byDigest map[digest]*tenant
	accounts accounts
	stopping bool

	mutex sync.RWMutex
	// readers has the subscribers' tenants by their owner, and the admins' under everyOwner.
	readers map[string][]*tenant
}

// everyOwner is no valid owner.
const everyOwner = ""

// New returns a gateway, and adds to config what the broker needs for it. The config must have its Logger.
func New(config *broker.Config, options Options) *Gateway {
	g := &Gateway{
		options: options, storage: config.Storage, logger: config.Logger.With("part", "nats"), metrics: newMetrics(), password: rand.Text(),
		started: make(chan struct{}), byDigest: make(map[digest]*tenant), readers: make(map[string][]*tenant),
	}
	g.life, g.end = context.WithCancel(context.Background())
	prefix := cmp.Or(config.Storage.Prefix, usualPrefix)
	if config.NATSFunction = g.function; config.Storage.URL == "" {
		config.Storage.Configure, prefix = g.configure, usualPrefix
	}
	g.publishPrefix, g.outPrefix = prefix+".pub.", prefix+".out."
	return g
}

// configure leaves the listener shut until Start. A client that was turned away
// during a long replay would take that for a bad token, and give up.
func (g *Gateway) configure(options *server.Options) {
	if options.Host, options.Port = "0.0.0.0", g.options.Listen.Port; g.options.Listen.IP != nil {
		options.Host = g.options.Listen.IP.String()
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	options.TLSConfig, options.TLSTimeout, options.AuthTimeout = g.options.TLS, 10, 10
	options.MaxSubs = maxSubscriptionsPerClient
	options.MaxClosedClients = 1 // With 0 it would keep a report on each of the last 10,000, which nothing reads.
	options.CustomClientAuthentication = doorkeeper{g}
}

// Start opens the listener, or joins the user's server. Ctx bounds only the start.
func (g *Gateway) Start(ctx context.Context, b *broker.Broker) (err error) {
	if g.broker, g.startTime = b, time.Now(); b.NATS() == nil {
		err = g.join(ctx)
	} else {
		err = g.listen()
	}
	if err != nil {
		return err
	}
	close(g.started)
	return nil
}

func (g *Gateway) join(ctx context.Context) error {
	t, err := g.connect(ctx, g.broker.Trusted(broker.DefaultOwner), nil, g.storage.URL,
		slices.Concat([]nats.Option{nats.MaxReconnects(-1)}, g.storage.Connect)...)
	if err != nil {
		return fmt.Errorf("connecting to NATS: %w", err)
	}
	g.door.Lock()
	defer g.door.Unlock()
	g.add(digest{}, t)
	return nil
}

func (g *Gateway) listen() error {
	if g.broker.NATS().AcceptLoop(make(chan struct{})); g.Address() == nil {
		return fmt.Errorf("cannot listen for NATS clients on %s", g.options.Listen)
	}
	g.workers.Go(g.followTokens)
	return nil
}

// Address returns where the embedded server listens after Start, or nil.
func (g *Gateway) Address() net.Addr {
	if embedded := g.broker.NATS(); embedded != nil {
		return embedded.Addr()
	}
	return nil
}

// Stop stores and answers what has arrived, for as long as ctx allows.
// Functions can still be called, as a call that failed now would cost a notification.
func (g *Gateway) Stop(ctx context.Context) {
	g.door.Lock()
	g.stopping = true
	var draining sync.WaitGroup
	for _, t := range g.byDigest {
		draining.Go(func() { t.intake.drain(ctx) })
	}
	g.door.Unlock()
	draining.Wait()
	g.end()
	g.workers.Wait()
}

// Close ends the gateway's connections.
func (g *Gateway) Close() {
	g.end()
	g.workers.Wait()
	g.door.Lock()
	defer g.door.Unlock()
	g.stopping = true
	for key := range g.byDigest {
		g.remove(key)
	}
}
