// Package mqtt is a client of the operator's MQTT broker, and publishes feeds there.
package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
)

// Options are shared by the sender and the bridge.
type Options struct {
	Server Server
	// ClientID is the bridge's. It is the same on every node.
	ClientID string
	// Prefix has the topics of all owners below it.
	Prefix string
	Logger *slog.Logger
}

// originProperty is the user property that has the ClientID in all that is sent.
const originProperty = "hark-origin"

// IsOutput reports whether a message is one that a channel sent, from any node. The prefix
// counts by itself, since a property does not survive a hop through MQTT 3.
func (o *Options) IsOutput(m *paho.Publish) bool {
	return strings.HasPrefix(m.Topic, o.Prefix+"/") || m.Properties != nil && m.Properties.User.Get(originProperty) == o.ClientID
}

// redialPause is the least time between two attempts to connect, however many channels wait.
const redialPause = time.Second

// A Sender is the deliver.Sender of MQTT channels. They share one connection, which the first batch opens.
type Sender struct {
	options Options
	// away says that the last attempt to connect failed.
	away atomic.Bool

	// turn guards the rest. It is a channel, so that waiting for it can be given up.
	turn       chan struct{}
	connection *Connection
	// refused is why the last attempt to connect failed, or nil.
	refused   error
	refusedAt time.Time
}

// New returns a sender that is not connected yet.
func New(options Options) *Sender { return &Sender{options: options, turn: make(chan struct{}, 1)} }

// Close ends the connection. Call it after the last Send.
func (s *Sender) Close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.disconnect()
}

func (s *Sender) disconnect() {
	if s.connection != nil {
		s.connection.Close()
		s.connection = nil
	}
}

func (s *Sender) connect(ctx context.Context) (*Connection, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.connection != nil {
		select {
		case <-s.connection.Done():
			s.disconnect()
		default:
			return s.connection, nil
		}
	}
	if s.refused != nil && time.Since(s.refusedAt) < redialPause {
		return nil, s.refused
	}
	c, err := s.options.Server.Connect(ctx, Login{ClientID: s.options.ClientID + "out" + rand.Text()[:4]})
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	if err != nil && s.refused == nil {
		s.options.Logger.Warn("mqtt channels wait for their broker", "error", err)
	}
	s.connection, s.refused, s.refusedAt = c, err, time.Now()
	s.away.Store(err != nil)
	return c, err
}

// Send publishes each notification as a message at QoS 1. It sends ahead, as far as the server allows, and then awaits all answers.
func (s *Sender) Send(ctx context.Context, batch *deliver.Batch) error {
	o := outletOf(batch.Channel.Push.Settings)
	if err := s.check(o, batch.Channel.Owner); err != nil {
		return &deliver.Failure{Err: err, Fate: deliver.Stop}
	}
	c, err := s.connect(ctx)
	if err != nil {
		return &deliver.Failure{Err: err, Fate: deliver.Wait, After: redialPause}
	}
	var answers []<-chan packets.ControlPacket
	var hopeless error
	for i := range batch.Notifications {
		answer, err := c.publish(ctx, s.message(o.Topic, &batch.Notifications[i], batch.Gap && i == 0))
		switch {
		case isHopeless(err):
			hopeless = err
		case err != nil:
			return err
		default:
			answers = append(answers, answer)
		}
	}
	for _, answer := range answers {
		if err := c.await(ctx, answer); isHopeless(err) {
			hopeless = cmp.Or(hopeless, err)
		} else if err != nil {
			return err
		}
	}
	return hopeless
}

// isHopeless reports whether a failure is one message's own, and so must not keep the others from going out.
func isHopeless(err error) bool {
	failure, ok := errors.AsType[*deliver.Failure](err)
	return ok && failure.Fate == deliver.Bury
}

func (s *Sender) message(topic string, n *broker.Notification, afterGap bool) *packets.Publish {
	properties := &packets.Properties{ContentType: "application/json", User: []packets.User{{Key: originProperty, Value: s.options.ClientID}}}
	if afterGap {
		properties.User = append(properties.User, packets.User{Key: "hark-gap", Value: "true"})
	}
	return &packets.Publish{Topic: topic, QoS: 1, Payload: n.AppendJSON(nil), Properties: properties}
}

// packetTooLarge is a reason code that some brokers also give for a single message.
const packetTooLarge = 0x95

// publish returns once the message is written. Paho's own either waits for the answer or discards it.
func (c *Connection) publish(ctx context.Context, message *packets.Publish) (<-chan packets.ControlPacket, error) {
	if c.maxPacketBytes > 0 {
		// The server would end the connection, which all channels share.
		if size, _ := message.WriteTo(io.Discard); size > int64(c.maxPacketBytes) {
			err := fmt.Errorf("a message has %d bytes, and the MQTT broker takes at most %d", size, c.maxPacketBytes)
			return nil, &deliver.Failure{Err: err, Fate: deliver.Bury, Status: packetTooLarge}
		}
	}
	within, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	answer, err := c.session.AddToSession(within, message)
	if err == nil {
		_, err = message.WriteTo(c.socket)
	}
	if err != nil && ctx.Err() == nil {
		return nil, c.giveUp()
	}
	return answer, err
}

func (c *Connection) await(ctx context.Context, answer <-chan packets.ControlPacket) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.Done():
	case <-time.After(exchangeTimeout):
	case packet := <-answer:
		if ack, ok := packet.Content.(*packets.Puback); ok {
			return failureOf(ack)
		}
	}
	return c.giveUp()
}

// giveUp ends a connection that is lost or does not answer, so that the next attempt has a new one.
func (c *Connection) giveUp() error {
	_ = c.socket.Close() // It may be closed already.
	<-c.Done()
	return c.Loss()
}

func failureOf(ack *packets.Puback) error {
	if ack.ReasonCode < firstRefusal {
		return nil
	}
	failure := &deliver.Failure{Status: int(ack.ReasonCode)}
	reason := ack.Reason()
	switch ack.ReasonCode {
	case packets.PubackTopicNameInvalid:
		failure.Fate = deliver.Stop
	case packets.PubackPayloadFormatInvalid:
		failure.Fate = deliver.Bury
	case packetTooLarge:
		failure.Fate, reason = deliver.Bury, "It is too large."
	}
	failure.Err = fmt.Errorf("the MQTT broker refuses a message: %s", reason)
	return failure
}
