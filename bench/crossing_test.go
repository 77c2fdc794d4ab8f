package main

import (
	"io"
	"strings"
	"testing"
)

func TestSmallCrossingRun(t *testing.T) {
	var out strings.Builder
	if err := measureCrossing([]string{"-divide", "20", "-window", "200ms"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"5000 searches", "crossed, %", "over 10 sites", "without the first"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}
