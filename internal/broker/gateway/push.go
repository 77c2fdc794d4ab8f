package gateway

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
)

// The headers of a notification, besides its id as Nats-Msg-Id.
const (
	// gapHeader is on the first one after some were lost to retention.
	gapHeader = "Hark-Gap"
	// tooLargeHeader is on one that is sent without its body.
	tooLargeHeader = "Hark-Too-Large"
)

const (
	batchNotifications, batchBytes = 1024, 1 << 20
	// pushPlaces is high enough for many channels to share each write of their progress.
	pushPlaces = 256
	// headerRoom is more than the headers of a notification take.
	headerRoom = 256
)

var errNoListener = errors.New("nobody listens on the channel's subject")

// Sender returns what pushes nats channels. It may be used after Start.
func (g *Gateway) Sender() deliver.Sender { return sender{g} }

type sender struct{ *Gateway }

func (s sender) subjectOf(channel *broker.Channel) string {
	return s.outPrefix + word(channel.Owner) + "." + word(channel.ID)
}

func (sender) Settle(deliver.Request) (string, error) { return "{}", nil }
func (sender) Show(settings string) string            { return settings }
func (sender) Places() int                            { return pushPlaces }

func (s sender) Plan(channel *broker.Channel) deliver.Plan {
	plan := deliver.Plan{Notifications: batchNotifications, Bytes: batchBytes, Divisible: true}
	if s.listeners(s.subjectOf(channel), channel.Owner) == nil {
		plan.Hold, plan.Absent = errNoListener.Error(), true
	}
	return plan
}

// Send returns once the server has the batch. What goes wrong on the way there is no fault of a receiver's, and uses up no retries.
func (s sender) Send(ctx context.Context, batch *deliver.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	subject := s.subjectOf(&batch.Channel)
	failure := errNoListener
	for _, t := range s.listeners(subject, batch.Channel.Owner) {
		err := s.sendTo(ctx, t, subject, batch)
		if err == nil {
			failure = nil
		} else if t.session.Valid() == nil {
			if failure = err; s.complaints.allow() {
				s.logger.Warn("notifications will be sent again", "owner", batch.Channel.Owner, "channel", batch.Channel.ID, "error", err)
			}
			break
		}
	}
	if failure != nil {
		return &deliver.Failure{Err: failure, Fate: deliver.Wait}
	}
	return nil
}

func (s sender) sendTo(ctx context.Context, t *tenant, subject string, batch *deliver.Batch) error {
	grant, gap := t.session.Grant(), batch.Gap
	var line []byte
	for i := range batch.Notifications {
		notification := &batch.Notifications[i]
		if !grant.Covers(notification.Event.Topic) {
			continue
		}
		line = notification.AppendJSON(line[:0])
		message := nats.Msg{Subject: subject, Header: nats.Header{nats.MsgIdHdr: {notification.ID}}, Data: line}
		if gap {
			message.Header.Set(gapHeader, "true")
		}
		if gap = false; int64(len(line)+headerRoom) > t.connection.MaxPayload() {
			message.Header.Set(tooLargeHeader, "true")
			message.Data = nil
		}
		if err := t.connection.PublishMsg(&message); err != nil {
			return err
		}
		s.metrics.sent.Inc()
	}
	return t.connection.FlushWithContext(ctx)
}
