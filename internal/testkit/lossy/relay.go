// Package lossy puts a bad network between real sockets, for tests and
// benchmarks.
package lossy

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/hark/hark/internal/site/link/simulated"
)

// Path describes each direction: delay, loss, bursts, reordering, duplication
// and a bottleneck.
type Path = simulated.Path

const (
	maxDatagram  = 1 << 16
	socketBuffer = 4 << 20
)

// Config describes a relay.
type Config struct {
	// Target is the UDP address to relay to. Nothing need listen there yet.
	Target string
	Path   Path
	Seed   uint64
	// Tamper, if set, sees each datagram for the target, and returns those to
	// send in its place. It may change the datagram, but not keep it.
	Tamper func(datagram []byte) [][]byte
}

// Relay forwards datagrams between its clients and a target, which sees each
// client at an address of its own.
type Relay struct {
	target  *net.UDPAddr
	socket  *net.UDPConn
	cut     atomic.Bool
	serving sync.WaitGroup

	mutex   sync.Mutex
	config  Config
	clients map[netip.AddrPort]*client
}

type client struct {
	socket   *net.UDPConn
	up, down *Line
	reading  sync.WaitGroup
}

// Start starts a relay on a free loopback port.
func Start(config Config) (*Relay, error) {
	target, err := net.ResolveUDPAddr("udp", config.Target)
	if err != nil {
		return nil, err
	}
	if !target.IP.IsLoopback() {
		return nil, errors.New("a relay's target must be on loopback")
	}
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	r := &Relay{target: target, socket: socket, config: config, clients: map[netip.AddrPort]*client{}}
	r.serving.Go(func() {
		r.read(socket, func(from netip.AddrPort, datagram []byte) {
			datagrams := [][]byte{datagram}
			if config.Tamper != nil {
				datagrams = config.Tamper(datagram)
			}
			if c := r.clientAt(from); c != nil {
				for _, datagram := range datagrams {
					c.up.Put(datagram)
				}
			}
		})
	})
	return r, nil
}

// Address returns the address to dial in place of the target's.
func (r *Relay) Address() string { return r.socket.LocalAddr().String() }

// Cut drops all datagrams until Heal.
func (r *Relay) Cut() { r.cut.Store(true) }

// Heal ends a Cut.
func (r *Relay) Heal() { r.cut.Store(false) }

// SetPath changes what happens to datagrams from now on.
func (r *Relay) SetPath(path Path) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.config.Path = path
	for _, c := range r.clients {
		c.up.SetPath(path)
		c.down.SetPath(path)
	}
}

// Close stops the relay, and may be called again.
func (r *Relay) Close() {
	_ = r.socket.Close()
	r.serving.Wait()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, c := range r.clients {
		_ = c.socket.Close()
		c.reading.Wait()
		c.up.Close()
		c.down.Close()
	}
	clear(r.clients)
}

// read outlives errors, which only say that the target is not there just now.
func (r *Relay) read(socket *net.UDPConn, take func(from netip.AddrPort, datagram []byte)) {
	_ = socket.SetReadBuffer(socketBuffer)
	buffer := make([]byte, maxDatagram)
	for {
		size, from, err := socket.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil && !r.cut.Load() {
			take(from, buffer[:size])
		}
	}
}

// clientAt returns nil if there is no socket to be had, which is one more loss.
func (r *Relay) clientAt(address netip.AddrPort) *client {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if c := r.clients[address]; c != nil {
		return c
	}
	socket, err := net.DialUDP("udp", nil, r.target)
	if err != nil {
		return nil
	}
	seed := r.config.Seed<<16 + 2*uint64(len(r.clients))
	c := &client{
		socket: socket,
		up:     NewLine(r.config.Path, seed, func(datagram []byte) { _, _ = socket.Write(datagram) }),
		down:   NewLine(r.config.Path, seed+1, func(datagram []byte) { _, _ = r.socket.WriteToUDPAddrPort(datagram, address) }),
	}
	c.reading.Go(func() { r.read(socket, func(_ netip.AddrPort, datagram []byte) { c.down.Put(datagram) }) })
	r.clients[address] = c
	return c
}
