package main

import (
	"io"
	"strings"
	"testing"
)

func TestShapesAgreeWithThePlainEvaluator(t *testing.T) {
	var out strings.Builder
	if err := measureShapes([]string{"-subscriptions", "300", "-sizes", "1", "-round", "1us"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, s := range shapes {
		if !strings.Contains(out.String(), s.name) {
			t.Errorf("no row for %s in\n%s", s.name, &out)
		}
	}
}
