package window

import (
	"strconv"
	"testing"
	"unique"
)

func TestAnEventKeepsManyKeys(t *testing.T) {
	const count = 200
	var kept Kept
	for i := range count {
		kept.SetKey(unique.Make(strconv.Itoa(i)), "first "+strconv.Itoa(i))
		kept.SetKey(unique.Make(strconv.Itoa(i/2)), "second")
	}
	for i := range count {
		if got := kept.Key(unique.Make(strconv.Itoa(i))); got != "first "+strconv.Itoa(i) {
			t.Fatalf("key %d is %q", i, got)
		}
	}
	if got := kept.Key(unique.Make("other")); got != "" || len(kept.labels.byName) != count {
		t.Errorf("a missing key is %q, and %d can be looked up", got, len(kept.labels.byName))
	}
}
