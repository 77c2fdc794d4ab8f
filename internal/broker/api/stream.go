package api

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
)

// untilStop returns the request's context, which also ends when the server begins to stop.
func (c *call) untilStop() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(c.context())
	unhook := context.AfterFunc(c.Stopping, func() { cancel(stopping()) })
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

func stopping() *Problem { return refuse(http.StatusServiceUnavailable, "the server is stopping") }

// A delivery is what a stream sends at one go. With nothing in it, that is a heartbeat.
type delivery struct {
	// preface is whole server-sent events, to go before the notifications.
	preface       []byte
	notifications []broker.Notification
}

// stream answers with server-sent events: the first delivery, and then each that next waits for.
// The notifications get SSE ids if resumable. An error of next ends it with a problem event.
func (c *call) stream(first delivery, resumable bool, next func(context.Context) (delivery, error)) error {
	ctx, end := c.untilStop()
	defer end()
	c.writer.Header().Set("X-Accel-Buffering", "no") // Or nginx holds the events back.
	c.begin(http.StatusOK, typeStream)
	if c.request.Method == http.MethodHead {
		return nil
	}
	c.streaming = true
	c.metrics.streams.Inc()
	defer c.metrics.streams.Dec()

	for d, last := first, false; ; {
		if err := c.deliver(d, resumable); err != nil || last {
			if errors.Is(err, os.ErrDeadlineExceeded) {
				c.metrics.stalled.Inc()
			}
			return err
		}
		if count := len(d.notifications); count > 0 && count < streamPage {
			c.linger()
		}
		var err error
		if d, err = next(ctx); ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if last = err != nil; last {
			d = delivery{preface: appendEvent(nil, "problem", c.problemOf(err))}
		}
	}
}

// linger lets a busy stream's notifications gather. A read and a write cost far more than one more
// notification in them, so the pause grows with the number of busy streams, which keeps all
// together to about 20,000 writes a second. A stream that has been quiet sends at once.
func (s *server) linger() {
	const perStream, longest = 50 * time.Microsecond, 500 * time.Millisecond
	time.Sleep(min(time.Duration(s.lingering.Add(1))*perStream, longest))
	s.lingering.Add(-1)
}

func (c *call) deliver(d delivery, resumable bool) error {
	if len(d.preface)+len(d.notifications) == 0 {
		d.preface = []byte(":\n\n")
	}
	if _, err := c.Write(d.preface); err != nil {
		return err
	}
	err := c.writeEach(len(d.notifications), func(dst []byte, i int) []byte {
		n := &d.notifications[i]
		if resumable {
			dst = append(append(append(dst, "id: "...), n.ID...), '\n')
		}
		// A function's result may be laid out on several lines. In JSON those breaks are mere space.
		n.Bindings = strings.ReplaceAll(strings.ReplaceAll(n.Bindings, "\n", " "), "\r", " ")
		return append(n.AppendJSON(append(dst, "data: "...)), "\n\n"...)
	})
	if err != nil {
		return err
	}
	c.metrics.streamed.Add(float64(len(d.notifications)))
	return c.flush()
}

// appendEvent appends a named server-sent event. JSON keeps its data on one line.
func appendEvent(dst []byte, name string, data any) []byte {
	line, _ := json.Marshal(data, asSpelled) // It is given only text and whole numbers.
	return append(append(append(dst, "event: "+name+"\ndata: "...), line...), "\n\n"...)
}
