package online

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/nudge"
	"github.com/hark/hark/internal/spelling"
)

const (
	// A batch is full with so many events, or so many bytes.
	batchEvents, batchBytes = 5000, 1 << 20
	// batchInterval is the least time between batches that are not full. A server keeps each
	// request's idempotency key for a day, so a busy pipe must not spend one on every event.
	batchInterval = 50 * time.Millisecond
)

// Labels says how the server finds the events' topics and times.
type Labels struct {
	// Topic is for the events without a TopicField.
	Topic, TopicField string
	// Time, unless empty, makes a backfill, which only backtests see.
	Time, TimeFormat, DateOrder string
}

// Published is what a Publisher has done.
type Published struct {
	Stored, Refused uint64
	// LastSeq is the server's number of the last event stored.
	LastSeq uint64
}

// A Publisher sends events in order, with one request under way and one batch waiting.
type Publisher struct {
	server *Server
	topic  string
	query  url.Values
	// arrived and filled wake the sender, and taken wakes Add.
	arrived, filled, taken nudge.Nudge
	closed, done           chan struct{}

	mutex        sync.Mutex
	waiting      []outgoing
	waitingBytes int

	// These are the sender's until done is closed.
	result Published
	err    error
}

type outgoing struct {
	data []byte
	// number is the event's position in the input.
	number uint64
}

// Publish checks that the server would take events, and returns a Publisher that must be closed.
// If sending fails for good it calls failed.
func (s *Server) Publish(ctx context.Context, labels Labels, failed func()) (*Publisher, error) {
	p := &Publisher{
		server: s, topic: labels.Topic, query: url.Values{"input": {"json"}, "encoding": {"utf-8"}, "topic_field": {labels.TopicField}},
		arrived: nudge.New(), filled: nudge.New(), taken: nudge.New(),
		closed: make(chan struct{}), done: make(chan struct{}),
	}
	if labels.Time != "" {
		maps.Copy(p.query, url.Values{"quiet": {"true"}, "time": {labels.Time}, "time_format": {labels.TimeFormat}, "date_order": {labels.DateOrder}})
	}
	// Otherwise a wrong address or token would show only at a pipe's first event.
	if _, err := p.post(ctx, nil, []byte("[]")); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.done)
		// What has been read is sent after an interrupt too.
		if p.err = p.run(context.WithoutCancel(ctx)); p.err != nil {
			failed()
		}
	}()
	return p, nil
}

// Aliases returns the other spellings under which the server's subscriptions look for a table's columns.
func (s *Server) Aliases(ctx context.Context, header []string) ([]string, error) {
	body, _ := json.Marshal(api.Header{Names: header}, lenient) // It holds only text.
	var aliases api.Header
	err := s.ask(ctx, call{method: http.MethodPost, path: "/v1/columns", body: body}, &aliases)
	return aliases.Names, err
}

// Add queues a copy of a valid event, and waits while the batch is full.
func (p *Publisher) Add(data []byte, number uint64) error {
	p.mutex.Lock()
	p.waiting, p.waitingBytes = append(p.waiting, outgoing{bytes.Clone(data), number}), p.waitingBytes+len(data)
	p.mutex.Unlock()
	for p.arrived.Send(); p.isFull(); {
		p.filled.Send()
		select {
		case <-p.taken:
		case <-p.done:
			return p.err
		}
	}
	return nil
}

func (p *Publisher) isFull() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.waiting) >= batchEvents || p.waitingBytes >= batchBytes
}

// Close sends what is waiting. It follows the last Add.
func (p *Publisher) Close() (Published, error) {
	close(p.closed)
	<-p.done
	return p.result, p.err
}

func (p *Publisher) run(ctx context.Context) error {
	for isLast := false; !isLast; {
		select {
		case <-p.arrived:
		case <-p.closed:
			isLast = true
		}
		rested := time.After(batchInterval)
		if err := p.send(ctx, p.take()); err != nil {
			return err
		}
		select {
		case <-rested:
		case <-p.filled:
		case <-p.closed:
		}
	}
	return nil
}

func (p *Publisher) take() (batch []outgoing) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	batch, p.waiting, p.waitingBytes = p.waiting, nil, 0
	p.taken.Send()
	return batch
}

// send stores events, but for those that the server names as bad.
func (p *Publisher) send(ctx context.Context, events []outgoing) error {
	for len(events) > 0 {
		var body []byte
		for _, e := range events {
			body = append(append(body, e.data...), '\n')
		}
		receipt, err := p.post(ctx, http.Header{"Idempotency-Key": {rand.Text()}}, body)
		switch mistakes := mistakesIn(err); {
		case err == nil:
			p.result.Stored, p.result.LastSeq = p.result.Stored+uint64(receipt.Accepted), receipt.LastSeq
			return nil
		case errors.Is(err, errGaveUp):
			return fmt.Errorf("%w; the server may or may not have stored %s more", err, spelling.Count(len(events), "event"))
		case len(mistakes) == 0 || mistakes[0].Line > len(events):
			return err
		default:
			at := mistakes[0].Line - 1
			p.server.Terminal.Say("event %d: %s", events[at].number, mistakes[0].Message)
			events, p.result.Refused = slices.Delete(events, at, at+1), p.result.Refused+1
		}
	}
	return nil
}

func (p *Publisher) post(ctx context.Context, header http.Header, body []byte) (receipt api.Receipt, err error) {
	err = p.server.ask(ctx, call{http.MethodPost, "/v1/topics/" + segment(p.topic) + "/events", p.query, header, body}, &receipt)
	return receipt, err
}
