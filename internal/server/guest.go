package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/hark/hark/internal/broker"
)

// A Guest is a program that runs inside a server, as the demo does.
type Guest interface {
	// Handler returns what is served in place of the API.
	Handler(api http.Handler) http.Handler
	// Run is called once the server answers at url, and works until ctx is done. An earlier error stops the server.
	Run(ctx context.Context, b *broker.Broker, url string) error
}

func (s *server) withGuest(api http.Handler) http.Handler {
	if s.guest == nil {
		return api
	}
	return s.guest.Handler(api)
}

func (s *server) startGuest(ctx context.Context) (failed <-chan error, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	failure := make(chan error, 1)
	var running sync.WaitGroup
	if s.guest != nil {
		running.Go(func() {
			if err := s.guest.Run(ctx, s.broker, s.front.url); err != nil && ctx.Err() == nil {
				failure <- err
			}
		})
	}
	return failure, func() {
		cancel()
		running.Wait()
	}
}
