package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"
)

const (
	// exchangeTimeout bounds connecting, each write, and each wait for an answer.
	exchangeTimeout  = 30 * time.Second
	keepAliveSeconds = 30
	// Window is the most messages that a connection takes ahead of its acknowledgements.
	Window = 1024
)

// A Server is the operator's MQTT broker.
type Server struct {
	// Address has a host and a port.
	Address string
	// TLS is nil for none.
	TLS            *tls.Config
	User, Password string
}

// A Login says who connects.
type Login struct {
	ClientID string
	// Expiry is how long the session outlives a connection. Without it, the session starts clean.
	Expiry time.Duration
	// Receive is called for each message in turn. Nothing is acknowledged until Acknowledge.
	Receive func(*paho.Publish)
}

// A Connection speaks MQTT 5 until it is lost or closed.
type Connection struct {
	*paho.Client
	// Resumed says that the server still had the session.
	Resumed bool

	socket  *socket
	session *state.State
	// maxPacketBytes is the server's limit, or 0.
	maxPacketBytes int
	ended          chan error
}

// byHand keeps paho from acknowledging. Its own manual mode polls on a timer, and drops what is pending at a close.
type byHand struct{ *state.State }

func (byHand) Ack(*packets.Publish) error { return nil }

// Connect connects and logs in.
func (s Server) Connect(ctx context.Context, login Login) (*Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if s.TLS != nil {
		dial = (&tls.Dialer{Config: s.TLS}).DialContext
	}
	raw, err := dial(ctx, "tcp", s.Address)
	if err != nil {
		return nil, fmt.Errorf("connecting to the MQTT broker: %w", err)
	}
	c := &Connection{socket: &socket{Conn: raw, reader: bufio.NewReaderSize(raw, 32<<10)}, session: state.NewInMemory(), ended: make(chan error, 1)}
	c.Client = paho.NewClient(paho.ClientConfig{
		Conn: c.socket, Session: byHand{c.session}, PacketTimeout: exchangeTimeout, OnClientError: c.end,
		OnServerDisconnect: func(d *paho.Disconnect) { c.end(errors.New(d.Packet().Reason())) },
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(received paho.PublishReceived) (bool, error) {
			if login.Receive != nil {
				login.Receive(received.Packet)
			}
			return true, nil
		}},
	})
	answer, err := c.Connect(ctx, &paho.Connect{
		ClientID: login.ClientID, CleanStart: login.Expiry == 0, KeepAlive: keepAliveSeconds,
		Username: s.User, UsernameFlag: s.User != "", Password: []byte(s.Password), PasswordFlag: s.Password != "",
		Properties: &paho.ConnectProperties{
			SessionExpiryInterval: new(uint32(min(login.Expiry.Seconds(), 1<<32-1))), ReceiveMaximum: new(uint16(Window)), RequestProblemInfo: true,
		},
	})
	switch {
	case err != nil && answer != nil && answer.ReasonCode >= firstRefusal:
		return nil, fmt.Errorf("the MQTT broker refuses the connection: %s", (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	case err != nil:
		return nil, fmt.Errorf("opening an MQTT 5 session: %w", err)
	case answer.Properties != nil && answer.Properties.MaximumPacketSize != nil:
		c.maxPacketBytes = int(*answer.Properties.MaximumPacketSize)
	}
	c.Resumed = answer.SessionPresent
	return c, nil
}

// firstRefusal is the least reason code that is a failure.
const firstRefusal = 0x80

func (c *Connection) end(cause error) {
	select {
	case c.ended <- cause:
	default:
	}
}

// Loss says why the connection ended. Call it once Done is closed.
func (c *Connection) Loss() error {
	cause := io.ErrUnexpectedEOF
	select {
	case cause = <-c.ended:
		c.end(cause)
	case <-time.After(100 * time.Millisecond): // Paho reports the cause a moment after the end.
	}
	return fmt.Errorf("the connection to the MQTT broker was lost: %w", cause)
}

// Acknowledge answers messages, which must be the oldest that are unanswered, in one write. A failure ends the connection.
func (c *Connection) Acknowledge(messages []*paho.Publish) {
	c.socket.Lock()
	defer c.socket.Unlock()
	for _, m := range messages {
		if m.QoS > 0 {
			_, _ = (&packets.Puback{PacketID: m.PacketID, Properties: new(packets.Properties)}).WriteTo(&c.socket.pending) // It is a buffer.
		}
	}
}

// Flush waits a moment for the server to have read the acknowledgements. It drops those that it has
// not when the next connection takes the session over. The answer to any request shows that, and this one changes nothing.
func (c *Connection) Flush() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = c.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{"hark/no filter"}}) // After a failure, some messages come again.
}

// Close disconnects, and returns once Receive has returned for the last time.
func (c *Connection) Close() {
	defer time.AfterFunc(time.Second, func() { _ = c.socket.Close() }).Stop()
	// It may be lost already.
	_, _ = c.Disconnect(new(paho.Disconnect)), c.session.Close()
}

// A socket buffers both ways, as paho reads and writes a packet in several pieces. Paho locks it around each packet.
type socket struct {
	net.Conn
	reader *bufio.Reader
	sync.Mutex
	pending bytes.Buffer
}

func (s *socket) Read(to []byte) (int, error)    { return s.reader.Read(to) }
func (s *socket) Write(data []byte) (int, error) { return s.pending.Write(data) }

// Unlock sends what was written. If that fails it closes the socket, which the reader then reports.
func (s *socket) Unlock() {
	defer s.Mutex.Unlock()
	deadline := s.SetWriteDeadline(time.Now().Add(exchangeTimeout))
	if _, err := s.pending.WriteTo(s.Conn); cmp.Or(deadline, err) != nil {
		s.pending.Reset()
		_ = s.Close()
	}
}
