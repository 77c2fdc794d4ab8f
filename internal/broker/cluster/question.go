package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
)

const (
	// patience bounds a question whose context has no sooner end.
	patience = 5 * time.Second
	// maxAnswering bounds the questions that a node works on at once.
	maxAnswering = 4096
)

// reasons are those that an error keeps between nodes. Their order is part of the protocol.
var reasons = []error{
	refusal.ErrUnavailable, refusal.ErrInvalid, refusal.ErrTooLarge, refusal.ErrUnauthorized, refusal.ErrForbidden, refusal.ErrQuota,
	refusal.ErrNotFound, refusal.ErrGone, refusal.ErrConflict, refusal.ErrKeyReused, refusal.ErrBusy, refusal.ErrFull,
}

type request struct {
	Name      string
	Partition int
	Patience  time.Duration
	Body      []byte
}

type reply struct {
	// Problem is "" for an answer.
	Problem string
	Reason  int
	Body    []byte
}

type answerer func(ctx context.Context, partition int, question []byte) ([]byte, error)

// A box lets gob take a nil pointer.
type box[T any] struct{ Value T }

func encode[T any](value T) ([]byte, error) {
	var data bytes.Buffer
	if _, empty := any(value).(struct{}); empty {
		return nil, nil
	}
	err := gob.NewEncoder(&data).Encode(box[T]{value})
	return data.Bytes(), err
}

func decode[T any](data []byte) (T, error) {
	var b box[T]
	if len(data) == 0 {
		return b.Value, nil
	}
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&b)
	return b.Value, err
}

// NewQuestion returns a function that has answer run by the holder of a partition.
func NewQuestion[Q, A any](m *Member, name string, answer func(context.Context, int, Q) (A, error)) func(context.Context, int, Q) (A, error) {
	m.answerers.Store(name, answerer(func(ctx context.Context, partition int, data []byte) ([]byte, error) {
		question, err := decode[Q](data)
		if err != nil {
			return nil, err
		}
		result, err := answer(ctx, partition, question)
		if err != nil {
			return nil, err
		}
		return encode(result)
	}))
	return func(ctx context.Context, partition int, question Q) (zero A, err error) {
		if m.Holds(partition) {
			return answer(ctx, partition, question)
		}
		data, err := encode(question)
		if err == nil {
			data, err = m.ask(ctx, request{Name: name, Partition: partition, Body: data})
		}
		if err != nil {
			return zero, err
		}
		return decode[A](data)
	}
}

// Started says that this node has all the questions that it will ever answer.
func (m *Member) Started() { m.started.Store(true) }

func moving(partition int) error {
	return refusal.New(refusal.ErrUnavailable, "partition %d is moving to another node", partition)
}

func (m *Member) ask(caller context.Context, r request) ([]byte, error) {
	holder, found := m.Roster().Holder(r.Partition)
	if !found {
		return nil, moving(r.Partition)
	}
	// A caller with a deadline may be waiting for something on purpose.
	r.Patience = patience
	if deadline, bounded := caller.Deadline(); bounded {
		r.Patience = time.Until(deadline)
	}
	ctx, cancel := context.WithTimeout(caller, r.Patience)
	defer cancel()
	data, err := encode(r)
	if err == nil {
		data, err = m.journal.Ask(ctx, holder.Run, data)
	}
	switch {
	case errors.Is(err, refusal.ErrTooLarge):
		return nil, err
	case err != nil:
		return nil, refusal.New(refusal.ErrUnavailable, "the node %s, which holds partition %d, does not answer (%w)", holder.Name, r.Partition, err)
	}
	answer, err := decode[reply](data)
	if err == nil && answer.Problem != "" {
		err = refusal.New(reasons[min(answer.Reason, len(reasons)-1)], "%s", answer.Problem)
	}
	return answer.Body, err
}

func (m *Member) hear(data []byte, send func([]byte)) {
	finish := func(body []byte, err error) {
		if len(body) > journal.MaxTalkBytes-1<<10 {
			err = refusal.New(refusal.ErrTooLarge, "the answer is over %d MiB; ask the node that holds the partition", journal.MaxTalkBytes>>20)
		}
		answer := reply{Body: body}
		if err != nil {
			answer = reply{Problem: err.Error(), Reason: max(0, slices.IndexFunc(reasons, func(reason error) bool { return errors.Is(err, reason) }))}
		}
		encoded, _ := encode(answer) // Gob takes any reply.
		send(encoded)
	}
	select {
	case m.answering <- struct{}{}:
		go func() {
			finish(m.answer(data))
			<-m.answering
		}()
	default:
		finish(nil, refusal.New(refusal.ErrBusy, "the node that holds the partition has too many questions to answer"))
	}
}

func (m *Member) answer(data []byte) ([]byte, error) {
	r, err := decode[request](data)
	if err != nil {
		return nil, err
	}
	if r.Partition < 0 || r.Partition >= len(m.seats) {
		return nil, moving(r.Partition)
	}
	life, held := m.Turn(r.Partition)
	if !held {
		return nil, moving(r.Partition)
	}
	found, known := m.answerers.Load(r.Name)
	switch {
	case !known && m.started.Load():
		return nil, refusal.New(refusal.ErrUnavailable, "the node %s, which holds partition %d, runs without the settings for %s", m.options.Node.Name, r.Partition, r.Name)
	case !known:
		return nil, refusal.New(refusal.ErrUnavailable, "the node %s, which holds partition %d, is still starting", m.options.Node.Name, r.Partition)
	}
	ctx, cancel := context.WithTimeout(life, r.Patience)
	defer cancel()
	return found.(answerer)(ctx, r.Partition, r.Body)
}
