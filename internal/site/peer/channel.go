package peer

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/transport/v5/deadline"
)

const (
	// socketBuffer is asked of the kernel, which may grant less.
	socketBuffer = 4 << 20
	// maxDatagram is more than any peer sends, so a longer one is cut and refused.
	maxDatagram = 1500
	// maxWaiting is the most datagrams that wait for decryption. More are lost.
	maxWaiting = 2048
	// maxUnproven is the most datagrams taken from a peer before it proves the key.
	maxUnproven = 512
)

// readSocket hands datagrams to take until the socket is closed, and then
// closes the returned channel. Other errors stem from ICMP, which anyone can
// forge, so they end nothing.
func readSocket(socket *net.UDPConn, take func(from netip.AddrPort, datagram []byte)) <-chan struct{} {
	_ = socket.SetReadBuffer(socketBuffer)
	_ = socket.SetWriteBuffer(socketBuffer)
	done := make(chan struct{})
	go func() {
		defer close(done)
		buffer := make([]byte, maxDatagram)
		for {
			size, from, err := socket.ReadFromUDPAddrPort(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil {
				take(netip.AddrPortFrom(from.Addr().Unmap(), from.Port()), buffer[:size])
			}
		}
	}()
	return done
}

// A channel is the datagrams to and from one address, as the net.PacketConn
// that DTLS runs on. It keeps from DTLS what has no place in the connection.
type channel struct {
	remote   *net.UDPAddr
	refusals *refusals
	send     func(datagram []byte) // a failure is one more lost datagram

	waiting   chan []byte
	deadline  *deadline.Deadline
	closed    chan struct{}
	closeOnce sync.Once

	identity    atomic.Pointer[string] // what the peer calls its protocol, once it has said
	secured     atomic.Bool            // our half of the handshake is done
	confirmed   atomic.Bool            // so is the peer's: it has sent data
	keyRejected atomic.Bool            // the peer could not decrypt our handshake
	unproven    int                    // datagrams taken before secured
}

func newChannel(remote *net.UDPAddr, refusals *refusals, send func(datagram []byte)) *channel {
	return &channel{
		remote: remote, refusals: refusals, send: send,
		waiting: make(chan []byte, maxWaiting), deadline: deadline.New(), closed: make(chan struct{}),
	}
}

func (c *channel) refuse(cause Cause) { c.refusals.add(c.remote.String(), refusal{cause: cause}) }

// deliver is called by the one goroutine that reads the socket.
func (c *channel) deliver(datagram []byte) {
	switch classify(datagram) {
	case malformed:
		c.refuse(Damaged)
		return
	case keyAlert:
		c.keyRejected.Store(true)
		fallthrough
	case handshaking:
		if c.confirmed.Load() {
			c.refuse(Replayed)
			return
		}
	case encrypted:
	}
	if !c.secured.Load() {
		if c.unproven++; c.unproven > maxUnproven {
			c.refuse(Busy)
			return
		}
	}
	select {
	case c.waiting <- bytes.Clone(datagram):
	default:
	}
}

func (c *channel) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case datagram := <-c.waiting:
		return copy(buffer, datagram), c.remote, nil
	case <-c.deadline.Done():
		return 0, nil, os.ErrDeadlineExceeded
	case <-c.closed:
		return 0, nil, net.ErrClosed
	}
}

func (c *channel) WriteTo(datagram []byte, _ net.Addr) (int, error) {
	c.send(datagram)
	return len(datagram), nil
}

func (c *channel) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

func (c *channel) SetReadDeadline(t time.Time) error {
	c.deadline.Set(t)
	return nil
}

func (c *channel) SetDeadline(t time.Time) error  { return c.SetReadDeadline(t) }
func (*channel) SetWriteDeadline(time.Time) error { return nil }
func (*channel) LocalAddr() net.Addr              { return &net.UDPAddr{} }
