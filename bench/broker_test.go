package main

import (
	"io"
	"strings"
	"testing"
)

func TestSmallBrokerRun(t *testing.T) {
	var out strings.Builder
	if err := measureBroker([]string{"-divide", "100"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"1000 subscriptions on 100 channels", "single events", "function that hangs", "100 open streams", "restart after"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
	if err := measureBroker([]string{"-cases", "other"}, io.Discard, io.Discard); err == nil {
		t.Error("an unknown case was run")
	}
}
