package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/pion/dtls/v3"

	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/site/link"
)

var (
	// ErrPeerClosed is the error of a connection that the peer closed.
	ErrPeerClosed = errors.New("the peer closed the link")
	// ErrSilent is the error of a connection whose peer stopped answering.
	ErrSilent = errors.New("the peer stopped answering")
)

// ConnStats describes a connection. Its bytes include IP, UDP and DTLS headers.
type ConnStats = link.Stats

// Conn carries messages to and from one site, each once and in order, until
// it ends. What was not yet acknowledged then may or may not have arrived.
type Conn struct {
	site    string
	dialled string
	channel *channel
	secure  *dtls.Conn
	start   time.Time
	timeout time.Duration

	wake    nudge.Nudge // tells the writer that the link may have output
	done    chan struct{}
	running sync.WaitGroup

	mutex    sync.Mutex
	link     *link.Link
	wakeAt   time.Duration // when the writer wakes by itself
	progress chan struct{} // closed when the link has moved on; nil while nobody waits
	err      error
}

func startConn(config Config, c *channel, secure *dtls.Conn, dialled string) *Conn {
	conn := &Conn{
		dialled: dialled, channel: c, secure: secure, start: time.Now(), timeout: config.Timeout,
		wake: nudge.New(), done: make(chan struct{}),
		link: link.New(link.Config{NoCoding: config.NoCoding, RateCap: config.RateCap, Overhead: overhead(c.remote)}),
	}
	conn.running.Go(conn.read)
	conn.running.Go(conn.write)
	return conn
}

func overhead(remote *net.UDPAddr) int {
	const udp, ipv4, ipv6 = 8, 20, 40
	if remote.IP.To4() != nil {
		return ipv4 + udp + recordOverhead
	}
	return ipv6 + udp + recordOverhead
}

// Site returns the peer's name.
func (c *Conn) Site() string { return c.site }

// Address returns the entry of Config.Dial that was dialled, or else the
// address that the peer dialled from.
func (c *Conn) Address() string { return cmp.Or(c.dialled, c.channel.remote.String()) }

// Dialled reports whether this end made the connection.
func (c *Conn) Dialled() bool { return c.dialled != "" }

// Send queues a copy of message, and waits while link.MaxQueue bytes are queued.
func (c *Conn) Send(ctx context.Context, message []byte) error {
	var err error
	waitErr := c.await(ctx, func() bool {
		err = c.queue(message)
		return !errors.Is(err, link.ErrFull)
	})
	return cmp.Or(waitErr, err)
}

func (c *Conn) queue(message []byte) error {
	if c.err != nil {
		return c.err
	}
	defer c.wakeIfDue()
	return c.link.Send(message)
}

// Receive returns the next message, which is the caller's to keep. After the
// connection has ended it returns those that had arrived, and then Err.
func (c *Conn) Receive(ctx context.Context) (message []byte, err error) {
	err = c.await(ctx, func() (ok bool) {
		message, ok = c.link.Receive()
		c.wakeIfDue()
		return ok
	})
	return message, err
}

// Flush waits until the peer has acknowledged every message.
func (c *Conn) Flush(ctx context.Context) error { return c.await(ctx, c.link.Settled) }

// Done is closed when the connection ends.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err returns why the connection ended, or nil.
func (c *Conn) Err() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.err
}

// Close ends the connection at once; Flush first to lose nothing.
func (c *Conn) Close() error {
	c.end(ErrClosed)
	c.running.Wait()
	return nil
}

// Stats returns the connection's figures.
func (c *Conn) Stats() ConnStats {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.link.Stats()
}

// await calls attempt under the mutex until it succeeds.
func (c *Conn) await(ctx context.Context, attempt func() bool) error {
	for {
		c.mutex.Lock()
		if attempt() {
			c.mutex.Unlock()
			return nil
		}
		if c.progress == nil {
			c.progress = make(chan struct{})
		}
		progress, err := c.progress, c.err
		c.mutex.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-progress:
		case <-c.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// announce needs the mutex.
func (c *Conn) announce() {
	if c.progress != nil {
		close(c.progress)
		c.progress = nil
	}
}

// wakeIfDue needs the mutex.
func (c *Conn) wakeIfDue() {
	if c.link.Deadline() < c.wakeAt || c.link.Err() != nil {
		c.wake.Send()
	}
}

func (c *Conn) end(err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.err == nil {
		c.err = err
		close(c.done)
	}
}

func (c *Conn) read() {
	buffer := make([]byte, maxDatagram)
	for {
		size, err := c.secure.Read(buffer)
		if errors.Is(err, io.EOF) {
			c.end(ErrPeerClosed)
			return
		}
		if err == nil {
			c.channel.confirmed.Store(true)
			c.mutex.Lock()
			err = c.link.Input(time.Since(c.start), buffer[:size])
			c.announce()
			c.wakeIfDue()
			c.mutex.Unlock()
		}
		if err != nil {
			c.channel.refuse(Damaged)
		}
	}
}

func (c *Conn) write() {
	defer func() { _ = c.secure.Close() }()
	timer := time.NewTimer(0)
	defer timer.Stop()
	buffer := make([]byte, link.MaxDatagram)
	for c.Err() == nil {
		datagram, wait, err := c.output(buffer)
		switch {
		case err != nil:
			c.end(err)
		case datagram != nil:
			// It fails only on a closed connection, which the reader reports.
			_, _ = c.secure.Write(datagram)
		default:
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-c.wake:
			case <-c.done:
			}
		}
	}
}

// output returns a datagram to send, or else how long to wait for one.
func (c *Conn) output(buffer []byte) (datagram []byte, wait time.Duration, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now, silentAt := time.Since(c.start), c.link.HeardAt()+c.timeout
	if err := c.link.Err(); err != nil {
		c.channel.refuse(Damaged)
		return nil, 0, fmt.Errorf("the peer broke the protocol: %w", err)
	}
	if now >= silentAt {
		return nil, 0, ErrSilent
	}
	if datagram = c.link.Output(now, buffer); datagram != nil {
		c.wakeAt = 0
		c.announce()
		return datagram, 0, nil
	}
	c.wakeAt = min(c.link.Deadline(), silentAt)
	return nil, c.wakeAt - now, nil
}
