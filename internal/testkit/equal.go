package testkit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Equal ends the test if two values differ.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%.5000s", diff)
	}
}
