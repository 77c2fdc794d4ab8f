// Package peer runs links between sites over UDP, encrypted by DTLS with a key
// that the sites share. All methods are safe for concurrent use.
package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/hark/hark/internal/site/link"
)

const (
	// MaxMessage is the size of the largest message.
	MaxMessage = link.MaxMessage
	// MaxSite is the most bytes in a site's name.
	MaxSite = 255
	// MinRateCap leaves room for a few datagrams a second.
	MinRateCap = 10_000
	// DefaultTimeout is the Timeout of a Config that sets none.
	DefaultTimeout = 5 * time.Second
	// MinTimeout allows an idle peer its second of silence, and a few losses.
	MinTimeout = 2 * time.Second
)

// ErrClosed is the error of an endpoint or connection that was closed at this end.
var ErrClosed = errors.New("the link was closed")

// Config describes an endpoint.
type Config struct {
	// Site is our name, which peers learn once they have proved the key.
	Site string
	// Key is the secret that all sites share. See ReadKey.
	Key []byte
	// Listen is the UDP address to take connections on, or "" for none.
	Listen string
	// Dial lists the addresses to keep a connection to.
	Dial []string
	// Protocol is the version of the messages that the caller will send.
	// Peers with another are refused.
	Protocol int
	// RateCap is the most bytes a second that each connection sends, headers
	// included, or 0 for no cap.
	RateCap int
	// NoCoding leaves all losses to retransmission.
	NoCoding bool
	// Timeout ends a handshake that takes so long, and a connection whose peer
	// is silent for so long.
	Timeout time.Duration
	// DialSocket, if set, makes the UDP sockets for Dial in place of a net.Dialer.
	DialSocket func(ctx context.Context, network, address string) (net.Conn, error)
	// Logger is told of refusals and of addresses that do not answer. It may be nil.
	Logger *slog.Logger
}

func (c Config) check() error {
	switch {
	case !validSite(c.Site):
		return fmt.Errorf("a site's name must be 1 to %d bytes of UTF-8", MaxSite)
	case c.RateCap != 0 && c.RateCap < MinRateCap:
		return fmt.Errorf("a rate cap must be at least %d bytes a second, or 0 for none", MinRateCap)
	case c.Timeout < MinTimeout:
		return fmt.Errorf("a link's timeout must be at least %v", MinTimeout)
	}
	for _, address := range c.Dial {
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return fmt.Errorf("cannot dial %q: write a site's address as host:port", address)
		}
	}
	return checkKey(c.Key)
}

func validSite(name string) bool {
	return name != "" && len(name) <= MaxSite && utf8.ValidString(name)
}

// Stats describes an endpoint.
type Stats struct {
	// Connections are open now, and Established were ever opened.
	Connections, Established uint64
	// Refusals has a count for every Cause.
	Refusals map[Cause]uint64
}

// Endpoint listens for other sites and dials them.
type Endpoint struct {
	config   Config
	listener *listener // nil without Config.Listen
	refusals *refusals
	ready    chan *Conn

	lifetime context.Context
	stop     context.CancelFunc
	sessions sync.WaitGroup

	open        atomic.Int64
	established atomic.Uint64
}

// Open starts to listen and to dial.
func Open(config Config) (*Endpoint, error) {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.DialSocket == nil {
		config.DialSocket = (&net.Dialer{Timeout: config.Timeout}).DialContext
	}
	config.Key = slices.Clone(config.Key)
	if err := config.check(); err != nil {
		return nil, err
	}
	e := &Endpoint{config: config, refusals: newRefusals(config.Logger), ready: make(chan *Conn)}
	e.lifetime, e.stop = context.WithCancel(context.Background())
	if config.Listen != "" {
		var err error
		if e.listener, err = listen(e); err != nil {
			e.stop()
			return nil, fmt.Errorf("cannot listen for sites: %w", err)
		}
	}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(config.Dial))) {
		e.sessions.Go(func() { e.keepDialling(address) })
	}
	return e, nil
}

// Address returns the address that the endpoint listens on, or "".
func (e *Endpoint) Address() string {
	if e.listener == nil {
		return ""
	}
	return e.listener.socket.LocalAddr().String()
}

// Accept returns the next connection, dialled or accepted. When a dialled one
// ends, its address is dialled again. There can be several to one site: when
// each dials the other, or when it restarted and the old one has yet to time out.
func (e *Endpoint) Accept(ctx context.Context) (*Conn, error) {
	select {
	case conn := <-e.ready:
		return conn, nil
	case <-e.lifetime.Done():
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Stats returns the endpoint's figures.
func (e *Endpoint) Stats() Stats {
	return Stats{Connections: uint64(e.open.Load()), Established: e.established.Load(), Refusals: e.refusals.snapshot()}
}

// Close ends every connection, tells their peers, and frees the address.
func (e *Endpoint) Close() error {
	e.stop()
	if e.listener != nil {
		e.listener.stopAdmitting()
	}
	e.sessions.Wait()
	if e.listener != nil {
		return e.listener.close()
	}
	return nil
}

// serve offers a connection to Accept, and returns when it has ended.
func (e *Endpoint) serve(conn *Conn) {
	e.established.Add(1)
	e.open.Add(1)
	defer e.open.Add(-1)
	defer context.AfterFunc(e.lifetime, func() { conn.end(ErrClosed) })()
	select {
	case e.ready <- conn:
	case <-conn.Done():
	}
	conn.running.Wait()
}
