package costly_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hark/hark"
)

// A rig is an engine that logs the calls of its functions.
type rig struct {
	*hark.Engine
	t     testing.TB
	mutex sync.Mutex
	calls []string
}

// newRig declares f, g and h, which return their first argument, and broken.
func newRig(t testing.TB, options ...hark.Option) *rig {
	r := &rig{Engine: hark.New(options...), t: t}
	t.Cleanup(func() { must(0, r.Close()) })
	for _, name := range []string{"f", "g", "h"} {
		r.declare(name)
	}
	must(0, r.SetFunction("broken", func(context.Context, []json.RawMessage) (any, error) { return nil, errors.New("out of order") }))
	return r
}

func first(_ context.Context, args []json.RawMessage) (any, error) {
	if len(args) == 0 {
		return true, nil
	}
	return args[0], nil
}

func (r *rig) declare(name string, options ...hark.CallOption) {
	must(0, r.SetFunction(name, func(ctx context.Context, args []json.RawMessage) (any, error) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.calls = append(r.calls, fmt.Sprintf("%s%.200s", name, args))
		return first(ctx, args)
	}, options...))
}

// subscribe numbers the queries from 0.
func (r *rig) subscribe(queries ...string) *rig {
	r.t.Helper()
	for i, query := range queries {
		if err := r.Subscribe(fmt.Sprint(i), query); err != nil {
			r.t.Fatal(err)
		}
	}
	return r
}

// publish returns the notifications as ids and bindings, in order.
func (r *rig) publish(event hark.Event) string {
	r.t.Helper()
	notes, err := r.Publish(r.t.Context(), event, nil)
	if err != nil {
		r.t.Error(err)
	}
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = note.Subscription + note.Bindings
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func (r *rig) expect(event hark.Event, notes, calls string) {
	r.t.Helper()
	r.calls = nil
	got := r.publish(event)
	if slices.Sort(r.calls); got != notes || strings.Join(r.calls, " ") != calls {
		r.t.Errorf("event %.200s\ngot  %.300q by %.300s\nwant %q by %s", event.Data, got, strings.Join(r.calls, " "), notes, calls)
	}
}

func eventOf(data string) hark.Event { return hark.Event{Data: []byte(data)} }

// series joins the format filled with each position and the one after.
func series(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.NewReplacer("#+1", fmt.Sprint(i+1), "#", fmt.Sprint(i)).Replace(format)
	}
	return strings.Join(items, separator)
}
