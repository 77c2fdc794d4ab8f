package broker

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// A gate is a function whose calls wait until it opens.
type gate struct {
	opened  chan struct{}
	waiting atomic.Int64
}

func (g *gate) call(ctx context.Context, _ string) (any, error) {
	g.waiting.Add(1)
	select {
	case <-g.opened:
		return true, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestHangingFunctionHoldsUpOnlyItsOwn(t *testing.T) {
	t.Parallel()
	g := &gate{opened: make(chan struct{})}
	r := newRig(t, Config{NATSFunction: callee(g.call).open, RetentionBytes: 64 << 10, UpkeepInterval: 10 * time.Millisecond, Patience: 100 * time.Millisecond})
	testkit.Must(r.PutFunction(t.Context(), "slow(x) = nats('slow') TIMEOUT 1h"))(t)
	r.subscribe("calling", "FROM a WHERE slow(x)")
	r.subscribe("plain", "FROM a")
	for i := range 3 {
		r.publish("a", fmt.Sprintf(`{"x":%d}`, i))
	}
	testkit.Eventually(t, "the calls to overlap", func() bool { return g.waiting.Load() == 3 })
	testkit.Equal(t, brief(testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "plain", Settle: time.Minute}))(t).Notifications), "plain:1 plain:2 plain:3")

	// The log cannot be trimmed past the calls, so in the end it is full.
	filler := eventsOn("b", `{"x":"`+strings.Repeat("x", 8000)+`"}`)
	var err error
	for sent := 0; err == nil && sent < 100; sent++ {
		_, err = r.Publish(t.Context(), filler, PublishOptions{})
	}
	refused(t, err, ErrFull)
	r.config.Patience = time.Minute
	r.restart()
	close(g.opened)
	testkit.Equal(t, brief(r.read("calling", "").Notifications), "calling:1 calling:2 calling:3")
	testkit.Must(r.Publish(t.Context(), filler, PublishOptions{}))(t)
}

func TestRulesOfFunctions(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{NATSFunction: steady.open}), t.Context()
	refused(t, errorOf(r.PutFunction(ctx, "f(x) = exec('cat')")), ErrForbidden)
	refused(t, errorOf(r.PutFunction(ctx, "f(x) = http('nowhere')")), ErrInvalid)
	testkit.Must(r.PutFunction(ctx, "f(x) = nats('f')"))(t)
	r.subscribe("plain", "x")
	refused(t, errorOf(r.PutSubscription(ctx, SubscriptionSpec{ID: "plain", Query: "f(x)"})), ErrConflict)
	refused(t, errorOf(r.PutSubscription(ctx, SubscriptionSpec{ID: "s", Query: "f(x)", Channel: "unmade"})), ErrConflict)
	_, _, err := r.PutChannel(ctx, ChannelSpec{ID: "plain", Calls: new(true)})
	refused(t, err, ErrConflict)
	r.subscribe("calling", "f(x) > abs(y)")
	refused(t, r.DeleteFunction(ctx, "f"), ErrConflict)
	refused(t, errorOf(r.PutFunction(ctx, "f(x, y) = nats('f')")), ErrConflict)
	refused(t, errorOf(r.PutFunction(ctx, "abs(x) = nats('f')")), ErrConflict)
	subscriber, _ := r.token(Grant{Role: Subscriber})
	testkit.Equal(t, testkit.Must(subscriber.Function("f"))(t), Function{Name: "f", Arguments: 1})
}

func TestProgramsRunOnlyWhileConfigured(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	r := newRig(t, Config{Functions: []string{`yes(x) = exec('sh', '-c', 'while read line; do echo "{\"result\":true}"; done')`}})
	r.subscribe("s", "yes(x)")
	r.publish("a", `{"x":1}`)
	testkit.Equal(t, brief(r.read("s", "").Notifications), "s:1")
	refused(t, errorOf(r.PutFunction(t.Context(), "yes(x) = http('http://127.0.0.1/')")), ErrConflict)
	r.config.Functions = nil
	r.restart()
	r.publish("a", `{"x":2}`)
	testkit.Equal(t, brief(r.read("s", "").Notifications), "s:1")
	testkit.Check(t, r.DeleteSubscription(t.Context(), "s"))
	r.restart()
	refused(t, errorOf(r.Function("yes")), ErrNotFound)
}
