package main

import (
	"context"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hark/hark/internal/testkit/lossy"
)

// A host is a network namespace whose only way out is a TUN device.
type host struct {
	address           string
	namespace, tunnel *os.File
	// sent is the bytes of all IP packets that left, whether they arrived or not.
	sent atomic.Int64
}

// dial connects from inside the host, and suits an http.Transport. The
// address must be numeric.
func (h *host) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = h.inside(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

func (h *host) close() {
	_ = h.tunnel.Close()
	_ = h.namespace.Close()
}

// A BadNetwork is two hosts, and a relay that carries IP packets between them
// as a simulated path would. The kernel's own protocols run over it unchanged.
// To run a server on it, call near.inside(command.Start).
type BadNetwork struct {
	near, far *host
	lines     []*lossy.Line
	relaying  sync.WaitGroup
}

// NewBadNetwork joins two new hosts by path in each direction. It takes root.
func NewBadNetwork(path lossy.Path, seed uint64) (*BadNetwork, error) {
	// These addresses are set aside for documentation (RFC 5737).
	near, err := newHost("192.0.2.1")
	if err != nil {
		return nil, err
	}
	far, err := newHost("192.0.2.2")
	if err != nil {
		near.close()
		return nil, err
	}
	n := &BadNetwork{near: near, far: far}
	n.relay(near, far, path, 2*seed)
	n.relay(far, near, path, 2*seed+1)
	return n, nil
}

func (n *BadNetwork) relay(from, to *host, path lossy.Path, seed uint64) {
	line := lossy.NewLine(path, seed, func(packet []byte) { _, _ = to.tunnel.Write(packet) })
	n.lines = append(n.lines, line)
	n.relaying.Go(func() {
		packet := make([]byte, 1<<16)
		for {
			size, err := from.tunnel.Read(packet)
			if err != nil {
				return
			}
			// The kernel also looks for IPv6 routers, which is none of our traffic.
			if version := packet[0] >> 4; version == 4 {
				from.sent.Add(int64(size))
				line.Put(packet[:size])
			}
		}
	})
}

// Close removes the devices. Each namespace goes with its last socket or process.
func (n *BadNetwork) Close() {
	n.near.close()
	n.far.close()
	n.relaying.Wait()
	for _, line := range n.lines {
		line.Close()
	}
}
