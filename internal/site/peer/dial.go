package peer

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// The pause before dialling again doubles with each failure. A handshake
	// repeats its own packets, so a peer that comes back is mostly found by one.
	firstPause = 100 * time.Millisecond
	maxPause   = 2 * time.Second
)

func (e *Endpoint) keepDialling(address string) {
	pause, reported := firstPause, false
	for {
		err := e.dial(address)
		var refused refusal
		switch {
		case e.lifetime.Err() != nil:
			return
		case err == nil:
			pause, reported = firstPause, false
		case errors.As(err, &refused):
			e.refusals.add(address, refused)
		case !reported:
			e.config.Logger.Warn("cannot reach a site, and will keep trying", "address", address, "error", err)
			reported = true
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, maxPause)
		case <-e.lifetime.Done():
			return
		}
	}
}

// dial returns nil once a connection was made and has ended. Each attempt has
// a socket of its own, so the peer never takes it for an earlier one.
func (e *Endpoint) dial(address string) error {
	dialled, err := e.config.DialSocket(e.lifetime, "udp", address)
	if err != nil {
		return err
	}
	socket := dialled.(*net.UDPConn)
	c := newChannel(socket.RemoteAddr().(*net.UDPAddr), e.refusals, func(datagram []byte) { _, _ = socket.Write(datagram) })
	reading := readSocket(socket, func(_ netip.AddrPort, datagram []byte) { c.deliver(datagram) })
	defer func() {
		_ = socket.Close()
		<-reading
	}()

	conn, err := e.connect(e.lifetime, c, address)
	if err != nil {
		return err
	}
	e.serve(conn)
	return nil
}
