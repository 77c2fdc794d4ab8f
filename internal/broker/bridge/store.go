package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/mqtt"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/topic"
)

const (
	// maxBatchBytes ends a batch, after the message that passes it.
	maxBatchBytes = 1 << 20
	// lastWriteTime lets a write finish at a stop, so that its messages are acknowledged and do not come again.
	lastWriteTime = 2 * time.Second
)

// storeAll stores what has come meanwhile with one sync, and then acknowledges it, until arrivals is closed or ctx is done.
func (br *Bridge) storeAll(ctx context.Context, arrivals <-chan *paho.Publish, acknowledge func([]*paho.Publish)) error {
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWriteTime, abandon) })()
	for ctx.Err() == nil {
		messages := nextBatch(ctx, arrivals)
		if messages == nil {
			break
		}
		var events []broker.Event
		for _, m := range messages {
			if e, ok := br.eventOf(m); ok {
				events = append(events, e)
			}
		}
		if err := br.store(writing, events); err != nil {
			return err
		}
		br.metrics.messages.WithLabelValues(stored).Add(float64(len(events)))
		acknowledge(messages)
	}
	return context.Cause(ctx)
}

// nextBatch waits only for its first message, and is nil if none will come.
func nextBatch(ctx context.Context, arrivals <-chan *paho.Publish) (messages []*paho.Publish) {
	for bytes := 0; messages == nil || len(arrivals) > 0 && len(messages) < mqtt.Window && bytes < maxBatchBytes; {
		select {
		case m, open := <-arrivals:
			if !open {
				return messages
			}
			messages, bytes = append(messages, m), bytes+len(m.Payload)
		case <-ctx.Done():
			return messages
		}
	}
	return messages
}

// eventOf counts and reports a message that is not to be stored.
func (br *Bridge) eventOf(m *paho.Publish) (e broker.Event, ok bool) {
	if br.options.IsOutput(m) {
		br.metrics.messages.WithLabelValues(ownOutput).Inc()
		return e, false
	}
	e = broker.Event{Topic: topicOf(m.Topic), Data: br.dataOf(m)}
	outcome, err := badTopic, topic.Check(e.Topic)
	if err == nil {
		if outcome, err = notJSON, event.Validate(e.Data); len(e.Data) > event.MaxBytes {
			outcome, err = tooLarge, event.ErrTooLarge
		}
	}
	if err != nil {
		br.metrics.messages.WithLabelValues(outcome).Inc()
		br.refusals.Do(func() {
			br.logger.Warn("an MQTT message is not stored; hark_mqtt_messages_total counts all such",
				"topic", m.Topic[:min(len(m.Topic), topic.MaxBytes)], "outcome", outcome, "error", err)
		})
	}
	return e, err == nil
}

// store waits for as long as the log is busy, full or away. Meanwhile the MQTT broker keeps the rest.
func (br *Bridge) store(ctx context.Context, events []broker.Event) error {
	var options broker.PublishOptions
	for pause := leastPause; ; pause = min(2*pause, time.Second) {
		_, err := br.publish(ctx, events, options)
		if _, passing := broker.RetryAfter(err); !passing || ctx.Err() != nil {
			return err
		}
		// A key for every batch would use up those of other publishers. This way a batch is stored at most twice.
		if errors.Is(err, broker.ErrUnavailable) && options.IdempotencyKey == "" {
			options.IdempotencyKey = "mqtt-" + rand.Text()
		}
		br.metrics.waits.Inc()
		br.delays.Do(func() { br.logger.Warn("the MQTT bridge waits for the log", "error", err) })
		sleep(ctx, pause)
	}
}
