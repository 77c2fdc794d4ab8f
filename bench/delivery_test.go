package main

import (
	"io"
	"strings"
	"testing"
)

func TestSmallDeliveryRun(t *testing.T) {
	var out strings.Builder
	if err := measureDelivery([]string{"-divide", "100"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"100 webhook channels", "after kill -9", "while they are sent", "once they are put"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}
