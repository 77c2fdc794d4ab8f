package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"syscall"

	sitepeer "github.com/hark/hark/internal/site/peer"
)

// A carrier takes events from the near host to the far one.
type carrier struct {
	name string
	// open returns both ends of a connection, and closes them when ctx ends.
	open func(ctx context.Context, network *BadNetwork) (eventPipe, error)
}

type eventPipe struct {
	send    func(event []byte) error
	receive func() ([]byte, error)
}

func harkCarrier(name string, coding bool) carrier {
	return carrier{name, func(ctx context.Context, network *BadNetwork) (eventPipe, error) {
		key := []byte(rand.Text() + rand.Text())
		var far *sitepeer.Endpoint
		if err := network.far.inside(func() (err error) {
			far, err = sitepeer.Open(sitepeer.Config{Site: "far", Key: key, Listen: network.far.address + ":0"})
			return err
		}); err != nil {
			return eventPipe{}, err
		}
		closeWith(ctx, far)
		near, err := sitepeer.Open(sitepeer.Config{Site: "near", Key: key, Dial: []string{far.Address()}, DialSocket: network.near.dial, NoCoding: !coding})
		if err != nil {
			return eventPipe{}, err
		}
		closeWith(ctx, near)
		out, outErr := near.Accept(ctx)
		in, inErr := far.Accept(ctx)
		return eventPipe{
			send:    func(event []byte) error { return out.Send(ctx, event) },
			receive: func() ([]byte, error) { return in.Receive(ctx) },
		}, errors.Join(outErr, inErr)
	}}
}

// tcpCarrier gives TCP its best case: no delay for small writes, no framing
// and no encryption.
func tcpCarrier(name, algorithm string) carrier {
	return carrier{name, func(ctx context.Context, network *BadNetwork) (eventPipe, error) {
		var listener net.Listener
		if err := network.far.inside(func() (err error) {
			listener, err = net.Listen("tcp", network.far.address+":0")
			return err
		}); err != nil {
			return eventPipe{}, err
		}
		closeWith(ctx, listener)
		dialer := net.Dialer{Control: func(_, _ string, socket syscall.RawConn) error { return setCongestionControl(socket, algorithm) }}
		var out net.Conn
		if err := network.near.inside(func() (err error) {
			out, err = dialer.DialContext(ctx, "tcp", listener.Addr().String())
			return err
		}); err != nil {
			return eventPipe{}, err
		}
		// Unsent bytes would otherwise keep the namespace alive for minutes.
		_ = out.(*net.TCPConn).SetLinger(0)
		closeWith(ctx, out)
		in, err := listener.Accept()
		if err != nil {
			return eventPipe{}, err
		}
		_ = in.(*net.TCPConn).SetLinger(0)
		closeWith(ctx, in)
		event := make([]byte, linkEventSize)
		return eventPipe{
			send:    func(event []byte) error { _, err := out.Write(event); return err },
			receive: func() ([]byte, error) { _, err := io.ReadFull(in, event); return event, err },
		}, nil
	}}
}

func closeWith(ctx context.Context, closer io.Closer) {
	context.AfterFunc(ctx, func() { _ = closer.Close() })
}
