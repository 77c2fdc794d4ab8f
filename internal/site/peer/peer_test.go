package peer

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/site/lossy"
)

const (
	anyPort  = "127.0.0.1:0"
	patience = time.Minute
)

var testKey = []byte(strings.Repeat("k", MinKey))

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// open fills in the key, and a timeout that a busy machine cannot cause.
func open(t *testing.T, config Config) *Endpoint {
	t.Helper()
	if config.Key == nil {
		config.Key = testKey
	}
	if config.Timeout == 0 {
		config.Timeout = patience
	}
	e := must(Open(config))(t)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func accept(t *testing.T, e *Endpoint) *Conn {
	t.Helper()
	return must(e.Accept(patient(t)))(t)
}

func relayTo(t *testing.T, e *Endpoint, config lossy.Config) *lossy.Relay {
	t.Helper()
	config.Target = e.Address()
	relay := must(lossy.Start(config))(t)
	t.Cleanup(relay.Close)
	return relay
}

// transfer checks that random messages of these sizes arrive whole and in order.
func transfer(t *testing.T, from, to *Conn, sizes ...int) {
	t.Helper()
	ctx, source := patient(t), rand.NewChaCha8([32]byte{})
	messages := make([][]byte, len(sizes))
	for i, size := range sizes {
		messages[i] = make([]byte, size)
		_, _ = source.Read(messages[i])
	}
	sent := make(chan error, 1)
	go func() {
		var err error
		for _, message := range messages {
			err = errors.Join(err, from.Send(ctx, message))
		}
		sent <- errors.Join(err, from.Flush(ctx))
	}()
	for i, want := range messages {
		if got := must(to.Receive(ctx))(t); !bytes.Equal(got, want) {
			t.Fatalf("message %d differs: %d bytes for %d", i, len(got), len(want))
		}
	}
	if err := <-sent; err != nil {
		t.Fatal(err)
	}
}

func TestMessagesCrossABadNetwork(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	relay := relayTo(t, home, lossy.Config{Seed: 1, Path: lossy.Path{Delay: 2 * time.Millisecond, Loss: 0.1, Reorder: 0.1, Jitter: 3 * time.Millisecond}})
	away := open(t, Config{Site: "away", Dial: []string{relay.Address()}})
	in, out := accept(t, home), accept(t, away)
	if in.Site() != "away" || in.Dialled() || out.Site() != "home" || !out.Dialled() || out.Address() != relay.Address() {
		t.Fatalf("connected to %q and to %q at %s", in.Site(), out.Site(), out.Address())
	}
	transfer(t, out, in, 0, 1, 400, 300_000, 5, 1200)
	transfer(t, in, out, 70_000, 0, 9)
	if stats := out.Stats(); stats.Loss == 0 || stats.Repairs == 0 || stats.RoundTrip < 4*time.Millisecond || stats.BytesSent < 300_000 {
		t.Errorf("stats: %+v", stats)
	}
}

func TestLargestMessage(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	out := accept(t, open(t, Config{Site: "away", Dial: []string{home.Address()}}))
	transfer(t, out, accept(t, home), MaxMessage, 1)
	if tooLarge := make([]byte, MaxMessage+1); out.Send(t.Context(), tooLarge) == nil || out.TrySend(tooLarge) {
		t.Error("took too large a message")
	}
}
