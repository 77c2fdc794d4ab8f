package main

import (
	"io"
	"strings"
	"testing"
)

func TestSmallRankedRun(t *testing.T) {
	var out strings.Builder
	if err := measureRanked([]string{"-divide", "200"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"nearest, 2 subscriptions", "nearest, 500 subscriptions", "searches, 5000 subscriptions", "unranked"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
	if err := measureRanked([]string{"-cases", "other"}, io.Discard, io.Discard); err == nil {
		t.Error("an unknown case was run")
	}
}
