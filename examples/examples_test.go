package examples

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBestFlats(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "run", "../cmd/hark",
		"match", "--subs", "best_flats.hark", "--format", "ids", "listings.jsonl").CombinedOutput()
	// Flat 7 is the largest only once flat 3 has left, and the digests come after flats 5 and 10.
	const want = "1 first_cheap 1 largest 2 largest 3 largest 3 best_value 5 best_value " +
		"6 first_cheap 7 largest 9 first_cheap 7 best_value 10 best_value 10 largest"
	if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
