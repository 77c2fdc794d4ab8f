package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker/refusal"
)

const (
	// MaxTalkBytes bounds a question or an answer. It may span messages, each with the size of the whole in sizeHeader.
	MaxTalkBytes = 48 << 20
	sizeHeader   = "Hark-Size"
	// assemblyTime is how long the rest of a question is waited for.
	assemblyTime = time.Minute
)

// Announce tells the other nodes something short. They may miss it.
func (j *Journal) Announce(topic string, data []byte) {
	if j.Shared() {
		_ = j.connection.Publish(j.subject("talk", topic), data) // Whatever is announced is said again later.
	}
}

// Hear has a function called, one call at a time, with what any node announces on a topic, this one too.
func (j *Journal) Hear(topic string, hear func([]byte)) error {
	if !j.Shared() {
		return nil
	}
	_, err := j.connection.Subscribe(j.subject("talk", topic), func(m *nats.Msg) { hear(m.Data) })
	return unavailable(err)
}

// Ask sends a question to the node that answers under a name.
func (j *Journal) Ask(ctx context.Context, name string, question []byte) (answer []byte, err error) {
	replies, err := j.connection.SubscribeSync(j.connection.NewInbox())
	if err != nil {
		return nil, unavailable(err)
	}
	defer func() { _ = replies.Unsubscribe() }() // It fails only if the connection is closed.
	if err := j.say(j.subject("ask", name), replies.Subject, question); err != nil {
		return nil, err
	}
	for {
		piece, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if answer = append(answer, piece.Data...); isWhole(answer, piece) {
			return answer, nil
		}
	}
}

func isWhole(data []byte, piece *nats.Msg) bool {
	return strconv.Itoa(len(data)) == piece.Header.Get(sizeHeader)
}

var errTalkTooLarge = refusal.New(refusal.ErrTooLarge, "one node can pass at most %d MiB to another", MaxTalkBytes>>20)

func (j *Journal) say(subject, reply string, data []byte) error {
	if len(data) > MaxTalkBytes {
		return errTalkTooLarge
	}
	header := nats.Header{sizeHeader: {strconv.Itoa(len(data))}}
	for most := j.pieceBytes(); ; data = data[most:] {
		if most <= 0 {
			return unavailable(errors.New("there is no connection"))
		}
		err := j.connection.PublishMsg(&nats.Msg{Subject: subject, Reply: reply, Header: header, Data: data[:min(most, len(data))]})
		if err != nil || len(data) <= most {
			return unavailable(err)
		}
	}
}

// Answer has a function called with each question under a name. It must not block, and may reply from any goroutine.
func (j *Journal) Answer(name string, hear func(question []byte, reply func([]byte))) error {
	type assembly struct {
		data  []byte
		began time.Time
	}
	open := make(map[string]assembly)
	_, err := j.connection.Subscribe(j.subject("ask", name), func(piece *nats.Msg) {
		maps.DeleteFunc(open, func(_ string, a assembly) bool { return time.Since(a.began) > assemblyTime })
		a := open[piece.Reply]
		a.data, a.began = append(a.data, piece.Data...), time.Now()
		if delete(open, piece.Reply); isWhole(a.data, piece) {
			// The asker tells of an answer that does not come.
			hear(a.data, func(answer []byte) { _ = j.say(piece.Reply, "", answer) })
		} else if len(a.data) < MaxTalkBytes {
			open[piece.Reply] = a
		}
	})
	if err != nil {
		return unavailable(fmt.Errorf("listening to other nodes: %w", err))
	}
	return nil
}
