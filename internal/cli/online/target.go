package online

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark/internal/gen"
)

// topicsAtOnce bounds the requests for one batch of events, since a request has one topic.
const topicsAtOnce = 64

// A Target is a server for hark gen to drive.
type Target struct {
	Server *Server
	// Channel is that of all subscriptions, or "" to give each its own.
	Channel string
}

// Define adds or replaces terms.
func (t Target) Define(ctx context.Context, terms []gen.Term) error {
	return putStatements(ctx, t, terms, gen.Term.AppendStatement)
}

// Subscribe adds or replaces subscriptions.
func (t Target) Subscribe(ctx context.Context, batch []gen.Subscription) error {
	return putStatements(ctx, t, batch, gen.Subscription.AppendStatement)
}

func putStatements[T any](ctx context.Context, t Target, items []T, appendStatement func(T, []byte) []byte) error {
	var body []byte
	for _, item := range items {
		body = appendStatement(item, body)
	}
	return t.Server.ask(ctx, call{method: http.MethodPost, path: "/v1/subscriptions", query: url.Values{"channel": {t.Channel}}, body: body}, nil)
}

// Unsubscribe deletes those of the subscriptions that are there.
func (t Target) Unsubscribe(ctx context.Context, ids []string) error {
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(deletionsAtOnce)
	for _, id := range ids {
		deleting.Go(func() error {
			if err := t.Server.ask(ctx, call{method: http.MethodDelete, path: "/v1/subscriptions/" + segment(id)}, nil); !isNotFound(err) {
				return err
			}
			return nil
		})
	}
	return deleting.Wait()
}

// Publish stores each event once, and those of one topic in order.
func (t Target) Publish(ctx context.Context, batch []gen.Event) error {
	bodies := make(map[string][]byte)
	for _, event := range batch {
		bodies[event.Topic] = append(append(bodies[event.Topic], event.Data...), '\n')
	}
	sending, ctx := errgroup.WithContext(ctx)
	sending.SetLimit(topicsAtOnce)
	for topic, body := range bodies {
		sending.Go(func() error {
			return t.Server.ask(ctx, call{
				http.MethodPost, "/v1/topics/" + segment(topic) + "/events",
				url.Values{"input": {"json"}, "encoding": {"utf-8"}}, http.Header{"Idempotency-Key": {rand.Text()}}, body,
			}, nil)
		})
	}
	return sending.Wait()
}
