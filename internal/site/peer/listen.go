package peer

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/time/rate"
)

const (
	// These bound the work that someone without the key can cause.
	maxHandshakes       = 64
	handshakesPerSecond = 200
	// maxChannels bounds connections and handshakes together.
	maxChannels = 1024
)

// A listener shares one socket among the peers that dial us.
type listener struct {
	endpoint *Endpoint
	socket   *net.UDPConn
	reading  <-chan struct{}
	starts   *rate.Limiter

	mutex      sync.Mutex
	channels   map[netip.AddrPort]*channel
	handshakes []handshakeInProgress // oldest first
	closing    bool
}

type handshakeInProgress struct {
	channel *channel
	abandon context.CancelCauseFunc
}

func listen(e *Endpoint) (*listener, error) {
	socket, err := net.ListenPacket("udp", e.config.Listen)
	if err != nil {
		return nil, err
	}
	l := &listener{
		endpoint: e, socket: socket.(*net.UDPConn),
		starts: rate.NewLimiter(handshakesPerSecond, maxHandshakes), channels: map[netip.AddrPort]*channel{},
	}
	l.reading = readSocket(l.socket, func(from netip.AddrPort, datagram []byte) {
		if c, cause := l.channelFor(from, datagram); c != nil {
			c.deliver(datagram)
		} else if e.lifetime.Err() == nil {
			e.refusals.add(from.String(), refusal{cause: cause})
		}
	})
	return l, nil
}

// channelFor returns the channel that a datagram belongs to or opens, or why
// there is none.
func (l *listener) channelFor(from netip.AddrPort, datagram []byte) (*channel, Cause) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if c := l.channels[from]; c != nil {
		return c, ""
	}
	if !opensHandshake(datagram) {
		return nil, Stranger
	}
	if l.closing || len(l.channels) >= maxChannels || !l.starts.Allow() || !l.makeRoom() {
		return nil, Busy
	}
	c := newChannel(net.UDPAddrFromAddrPort(from), l.endpoint.refusals, func(datagram []byte) {
		_, _ = l.socket.WriteToUDPAddrPort(datagram, from)
	})
	ctx, abandon := context.WithCancelCause(l.endpoint.lifetime)
	l.channels[from] = c
	l.handshakes = append(l.handshakes, handshakeInProgress{c, abandon})
	l.endpoint.sessions.Go(func() {
		defer abandon(nil)
		l.answer(ctx, c)
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.channels, from)
	})
	return c, ""
}

// makeRoom gives up the oldest handshake that has not reached its key
// exchange, so that hellos which lead nowhere cannot keep a real site out.
func (l *listener) makeRoom() bool {
	if len(l.handshakes) < maxHandshakes {
		return true
	}
	oldest := slices.IndexFunc(l.handshakes, func(h handshakeInProgress) bool { return h.channel.identity.Load() == nil })
	if oldest < 0 {
		return false
	}
	l.handshakes[oldest].abandon(refusal{cause: Busy})
	l.handshakes = slices.Delete(l.handshakes, oldest, oldest+1)
	return true
}

func (l *listener) answer(ctx context.Context, c *channel) {
	conn, err := l.endpoint.connect(ctx, c, "")
	l.mutex.Lock()
	l.handshakes = slices.DeleteFunc(l.handshakes, func(h handshakeInProgress) bool { return h.channel == c })
	l.mutex.Unlock()
	if err == nil {
		l.endpoint.serve(conn)
	} else if l.endpoint.lifetime.Err() == nil {
		refused := refusal{Unfinished, err.Error()}
		errors.As(err, &refused)
		l.endpoint.refusals.add(c.remote.String(), refused)
	}
}

func (l *listener) stopAdmitting() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.closing = true
}

func (l *listener) close() error {
	err := l.socket.Close()
	<-l.reading
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
