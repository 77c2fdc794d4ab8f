// Package testkit has the helpers that tests of every package share. The packages below it
// are input, plain models and stand-ins for tests and benchmarks. The binary links none of them.
package testkit

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen, on however slow a machine.
const Patience = 2 * time.Minute

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// Must is Check for a call with a result, as in Must(os.ReadFile(name))(t).
func Must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
		return result
	}
}

// Eventually waits for work in the background that nothing announces.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// Program returns the path of a program that goes by one of these names, or calls Lack.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Lack(t, names[0]+" is not installed")
	return ""
}

// Lack skips a test for want of something on the machine, or fails it if HARK_TEST_ALL is set.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HARK_TEST_ALL") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}
