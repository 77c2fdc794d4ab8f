package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hark/hark/internal/site/link"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/lossy"
)

const (
	anyPort  = "127.0.0.1:0"
	patience = time.Minute
)

var testKey = []byte(strings.Repeat("k", MinKey))

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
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
	e := testkit.Must(Open(config))(t)
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func accept(t *testing.T, e *Endpoint) *Conn {
	t.Helper()
	return testkit.Must(e.Accept(patient(t)))(t)
}

func relayTo(t *testing.T, e *Endpoint, config lossy.Config) *lossy.Relay {
	t.Helper()
	config.Target = e.Address()
	relay := testkit.Must(lossy.Start(config))(t)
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
		if got := testkit.Must(to.Receive(ctx))(t); !bytes.Equal(got, want) {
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
	if out.Send(t.Context(), make([]byte, MaxMessage+1)) == nil {
		t.Error("took too large a message")
	}
}

func TestHandshakesGetThroughLoss(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	const sites = 30
	for i := range sites {
		relay := relayTo(t, home, lossy.Config{Seed: uint64(i), Path: lossy.Path{Delay: time.Millisecond, Loss: 0.15, Duplicate: 0.1, Reorder: 0.2, Jitter: 5 * time.Millisecond}})
		open(t, Config{Site: fmt.Sprint("site ", i), Dial: []string{relay.Address()}})
	}
	seen := map[string]bool{}
	for range sites {
		seen[accept(t, home).Site()] = true
	}
	if stats := home.Stats(); len(seen) != sites || stats.Connections != sites || stats.Refusals[WrongKey]+stats.Refusals[Damaged]+stats.Refusals[Unfinished] > 0 {
		t.Errorf("%d sites, %+v", len(seen), stats)
	}
}

func TestClosingTellsThePeerWhoDialsAgain(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	away := open(t, Config{Site: "away", Dial: []string{home.Address()}})
	in, out := accept(t, home), accept(t, away)
	if err := errors.Join(in.Send(t.Context(), []byte("last words")), in.Flush(patient(t)), in.Close()); err != nil {
		t.Fatal(err)
	}
	<-out.Done()
	if got := testkit.Must(out.Receive(patient(t)))(t); string(got) != "last words" {
		t.Errorf("got %q", got)
	}
	if _, err := out.Receive(patient(t)); !errors.Is(err, ErrPeerClosed) {
		t.Errorf("the peer got %v", err)
	}
	if err := in.Send(t.Context(), nil); !errors.Is(err, ErrClosed) {
		t.Errorf("sending after Close: %v", err)
	}

	in, out = accept(t, home), accept(t, away)
	transfer(t, out, in, 10)
	if err := errors.Join(home.Close(), home.Close()); err != nil {
		t.Fatal(err)
	}
	<-out.Done()
	if _, err := home.Accept(t.Context()); !errors.Is(err, ErrClosed) || !errors.Is(in.Err(), ErrClosed) || home.Stats().Connections != 0 {
		t.Errorf("after Close: %v, %v, %+v", err, in.Err(), home.Stats())
	}
}

func TestAPeerThatRestartsUnannouncedIsFoundAgain(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	relay := relayTo(t, home, lossy.Config{})
	away := open(t, Config{Site: "away", Dial: []string{relay.Address()}, Timeout: MinTimeout})
	first := accept(t, away)
	relay.Cut()
	_ = home.Close()
	open(t, Config{Site: "home again", Listen: home.Address()})
	if <-first.Done(); !errors.Is(first.Err(), ErrSilent) && !errors.Is(first.Err(), ErrPeerClosed) {
		t.Errorf("ended with %v", first.Err())
	}
	relay.Heal()
	if site := accept(t, away).Site(); site != "home again" {
		t.Errorf("found %q", site)
	}
}

func TestSendWaitsForAFullQueue(t *testing.T) {
	t.Parallel()
	home := open(t, Config{Site: "home", Listen: anyPort})
	relay := relayTo(t, home, lossy.Config{})
	out, in := accept(t, open(t, Config{Site: "away", Dial: []string{relay.Address()}})), accept(t, home)
	relay.Cut()
	testkit.Check(t, out.Send(patient(t), make([]byte, link.MaxQueue*3/2)))
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := out.Send(brief, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Send gave %v", err)
	}
	relay.Heal()
	if err := out.Send(patient(t), []byte("next")); err != nil {
		t.Fatal(err)
	}
	if large, next := testkit.Must(in.Receive(patient(t)))(t), testkit.Must(in.Receive(patient(t)))(t); len(large) != link.MaxQueue*3/2 || string(next) != "next" {
		t.Errorf("got %d bytes and %q", len(large), next)
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	t.Parallel()
	taken := open(t, Config{Site: "home", Listen: anyPort}).Address()
	for want, config := range map[string]Config{
		"name":          {Key: testKey},
		"UTF-8":         {Key: testKey, Site: "\xff"},
		"at least 32":   {Site: "a", Key: []byte("secret")},
		"rate cap":      {Site: "a", Key: testKey, RateCap: -1},
		"timeout":       {Site: "a", Key: testKey, Timeout: time.Second},
		"host:port":     {Site: "a", Key: testKey, Dial: []string{"127.0.0.1"}},
		"cannot listen": {Site: "a", Key: testKey, Listen: taken},
	} {
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
