package gateway

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/testkit"
)

func answerDouble(request *nats.Msg) error {
	var n int
	if _, err := fmt.Sscanf(string(request.Data), `{"args":[%d]}`, &n); err != nil {
		return request.RespondMsg(&nats.Msg{Header: nats.Header{micro.ErrorHeader: {"not a number"}}})
	}
	return request.Respond(fmt.Appendf(nil, `{"result":%d}`, 2*n))
}

func serveDouble(c *client) {
	testkit.Must(c.Subscribe("maths.double", func(request *nats.Msg) { _ = answerDouble(request) }))(c.t)
	testkit.Check(c.t, c.Flush())
}

func TestCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	r.clientAs("", broker.Admin).listen(">") // One who only watches does not get in the way.
	serveDouble(r.clientAs("", broker.Admin))
	double := testkit.Must(r.gateway.function("maths.double"))(t)
	if got := testkit.Must(double.Call(t.Context(), []byte(`{"args":[21]}`)))(t); string(got) != `{"result":42}` {
		t.Errorf("got %s", got)
	}
	if _, err := double.Call(t.Context(), []byte(`{"args":["x"]}`)); !errors.As(err, new(function.BadReply)) {
		t.Errorf("an answered failure: %v", err)
	}
	for _, subject := range []string{"hark.pub.a", "$JS.API.INFO", "_INBOX.a"} {
		if _, err := r.PutFunction(t.Context(), "f(n) = nats('"+subject+"')"); !errors.Is(err, broker.ErrInvalid) {
			t.Errorf("a function on %s: %v", subject, err)
		}
	}
}

func TestCallWithNobodyServing(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	r.gateway.startTime = r.gateway.startTime.Add(-reconnectGrace)
	_, err := testkit.Must(r.gateway.function("maths.double"))(t).Call(t.Context(), []byte("{}"))
	if err == nil || errors.As(err, new(function.BadReply)) || err.Error() != "nobody serves the subject maths.double" {
		t.Errorf("got %v", err)
	}
}

func TestHangingFunctionHoldsUpOnlyItsCallers(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{Functions: []string{"double(n) = nats('maths.double') TIMEOUT 1m"}})
	r.channel("default", "calling", "double(n) > 0", true)
	r.channel("default", "plain", "n > 0", false)
	c := r.client("")
	unanswered, calling, plain := c.listen("maths.double"), c.listen("hark.out.default.calling"), c.listen("hark.out.default.plain")
	for n := 1; n <= 20; n++ {
		c.ask("t", string(numbered(n)), nil)
		if expect(t, plain, n, n); n == 1 {
			await(t, unanswered)
		}
	}
	if len(calling) > 0 {
		t.Fatal("a notification came without its function's answer")
	}

	// A stop in the midst of a call is no failure of the function, and neither is a server that takes a moment to come back.
	r.close()
	r.open()
	c = r.client("")
	calling = c.listen("hark.out.default.calling")
	serveDouble(c)
	expect(t, calling, 1, 20)
}

// BenchmarkBesideAFunction times an event from its request to its notification on a channel that calls nothing.
func BenchmarkBesideAFunction(b *testing.B) {
	for _, state := range []string{"answering", "hanging"} {
		b.Run(state, func(b *testing.B) {
			r := newRig(b, broker.Config{Functions: []string{"double(n) = nats('maths.double') TIMEOUT 1m"}})
			r.channel("default", "calling", "double(n) < 0", true)
			r.channel("default", "plain", "n > 0", false)
			c := r.client("")
			if state == "hanging" {
				c.listen("maths.double")
			} else {
				serveDouble(c)
			}
			plain := c.listen("hark.out.default.plain")
			var times []time.Duration
			for n := 1; b.Loop(); n++ {
				began := time.Now()
				testkit.Check(b, c.Publish("hark.pub.t", numbered(n)))
				expect(b, plain, n, n)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}
