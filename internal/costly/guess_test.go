package costly_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/hark/hark"
)

func TestFunctionNeverMeasuredIsNotTakenAsFree(t *testing.T) {
	answer := func(result bool) hark.Function {
		return func(context.Context, []json.RawMessage) (any, error) { return result, nil }
	}
	engine := hark.New(hark.WithFunction("gate", answer(false), hark.CallCost(time.Millisecond)), hark.WithFunction("slow", answer(true)))
	for i := range 200 {
		if err := engine.Subscribe(fmt.Sprint(i), fmt.Sprintf("slow(x, %d) AND gate(x)", i)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := engine.Publish(t.Context(), hark.Event{Data: []byte(`{"x":1}`)}, nil); err != nil {
		t.Fatal(err)
	}
	if calls := engine.Stats().FunctionCalls; calls != 1 {
		t.Errorf("the first event made %d calls, want the gate's alone", calls)
	}
}
