package hark_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hark/hark"
)

func ExampleWithFunction() {
	crowd := func(_ context.Context, args []json.RawMessage) (any, error) {
		fmt.Printf("counting the people in %s\n", args[0])
		return 64, nil // An image model would go here.
	}
	engine := hark.New(hark.WithFunction("crowd", crowd, hark.CallCost(40*time.Millisecond)))
	defer func() { _ = engine.Close() }()

	for id, query := range map[string]string{
		"busy": "district = 'centre' AND crowd(frame) AS ?people AND ?people > 50",
		"full": "district = 'centre' AND crowd(frame) > 500",
	} {
		if err := engine.Subscribe(id, query); err != nil {
			log.Panic(err)
		}
	}
	// The first event needs no call, and the second needs one for both subscriptions.
	for _, data := range []string{`{"district": "harbour", "frame": "1.jpg"}`, `{"district": "centre", "frame": "2.jpg"}`} {
		notes, err := engine.Publish(context.Background(), hark.Event{Data: []byte(data)}, nil)
		if err != nil {
			log.Panic(err)
		}
		for _, note := range notes {
			fmt.Println(note.Subscription, note.Bindings)
		}
	}
	// Output:
	// counting the people in "2.jpg"
	// busy {"people":64}
}

func alwaysReturning(result any) hark.Function {
	return func(context.Context, []json.RawMessage) (any, error) { return result, nil }
}

func setFunction(t *testing.T, engine *hark.Engine, name string, result any) {
	t.Helper()
	if err := engine.SetFunction(name, alwaysReturning(result)); err != nil {
		t.Fatal(err)
	}
}

func TestSetAndDeleteFunction(t *testing.T) {
	engine := newEngine(t)
	wantDeletion := func(found bool, err error) {
		t.Helper()
		if gotFound, gotErr := engine.DeleteFunction("size"); gotFound != found || !errors.Is(gotErr, err) {
			t.Errorf("got %v, %v; want %v, %v", gotFound, gotErr, found, err)
		}
	}
	wantDeletion(false, nil)
	setFunction(t, engine, "size", 1)
	queryError(t, "Size(x) = 2", engine.Subscribe("a", "Size(x) = 2"))
	subscribe(t, engine, "a", "size(x) = 2")
	wantMatches(t, engine, `{"x":0}`, map[string]float64{})
	setFunction(t, engine, "size", 2)
	wantMatches(t, engine, `{"x":0}`, map[string]float64{"a": 1})
	for _, query := range []string{"x = coalesce(1, size(x))", "TOP 1 BY size(x) PER 1h", "x = 1 ONCE PER x UNTIL size(x)"} {
		subscribe(t, engine, "a", query)
		wantDeletion(true, hark.ErrInUse)
	}
	engine.Unsubscribe("a")
	wantDeletion(true, nil)
	queryError(t, "size(x) = 2", engine.Subscribe("a", "size(x) = 2"))
	if stats := engine.Stats(); stats.FunctionCalls != 2 {
		t.Errorf("got %+v, want the calls of functions that have gone", stats)
	}
}

func TestFunctionShadowsBuiltInForLaterQueries(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "earlier", "length(x) ~= 4 +- 2")
	setFunction(t, engine, "length", 9)
	subscribe(t, engine, "later", "length(x) = 9 AND LENGTH(x) = 3")
	subscribe(t, engine, "unused", "x ~= 1 AND x = coalesce(1, length(x, x))")
	var saved bytes.Buffer
	restored := newEngine(t, hark.WithFunction("length", alwaysReturning(9)))
	if err := errors.Join(engine.SetMinDegree(0.1), engine.Save(&saved)); err != nil {
		t.Fatal(err)
	}
	if err := newEngine(t).Restore(bytes.NewReader(saved.Bytes())); err == nil || !strings.Contains(err.Error(), "there is no function length") {
		t.Errorf("restoring without the function gave %v", err)
	}
	if err := restored.Restore(&saved); err != nil {
		t.Fatal(err)
	}
	for _, engine := range []*hark.Engine{engine, restored} {
		wantMatches(t, engine, `{"x":"abc"}`, map[string]float64{"earlier": 0.5, "later": 1})
	}
}

type closingTransport struct{ closed chan struct{} }

func (closingTransport) Call(context.Context, []byte) ([]byte, error) {
	return []byte(`{"result":true}`), nil
}

func (c closingTransport) Close() error {
	c.closed <- struct{}{}
	return nil
}

func TestEveryTransportIsClosedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, transport := hark.New(), closingTransport{make(chan struct{}, 100)}
		expect := func(what string, err error, fails bool, closed int) {
			t.Helper()
			if (err != nil) != fails || len(transport.closed) != closed {
				t.Errorf("%s: got %v, and %d are closed, want %d", what, err, len(transport.closed), closed)
			}
			for len(transport.closed) > 0 {
				<-transport.closed
			}
		}
		for _, name := range []string{"", "two words", "a.b", "not", "?a", "f(x)", " f", "5"} {
			expect("the name "+name, engine.SetRemoteFunction(name, transport), true, 1)
		}
		for _, option := range []hark.CallOption{hark.CallCost(-1), hark.CallTimeout(-1), hark.CallCache(1 << 62), hark.CallLimit(-1), hark.CallLimit(1025)} {
			expect("a bad option", engine.SetRemoteFunction("f", transport, option), true, 1)
		}
		expect("nil", errors.Join(engine.SetRemoteFunction("f", nil), engine.SetFunction("f", nil)), true, 0)
		expect("the first", engine.SetRemoteFunction("f", transport), false, 0)
		expect("the second, while events may still use the first", engine.SetRemoteFunction("f", transport, hark.CallTimeout(90*365*24*time.Hour)), false, 0)
		expect("the third", engine.SetRemoteFunction("f", transport), false, 0)
		time.Sleep(time.Hour)
		expect("later, while only the second's calls can still run", nil, false, 1)
		expect("Close", errors.Join(engine.Close(), engine.Close()), false, 2)
		expect("after Close", engine.SetRemoteFunction("f", transport), true, 1)
	})
}
