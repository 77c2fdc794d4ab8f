package prefetch

import (
	"runtime"
	"slices"
	"testing"
)

func TestGrowingKeepsTheItems(t *testing.T) {
	for _, more := range []int{0, 100, leastMapped} {
		var scratch Scratch
		items := Grow(&scratch, []uint32{1, 2, 3}, more)
		if !slices.Equal(items, []uint32{1, 2, 3}) || cap(items) < 3+more {
			t.Fatalf("with room for %d more: %v, and a capacity of %d", more, items, cap(items))
		}
		items = items[:cap(items)]
		items[len(items)-1] = 7
		items = append(items, 8)
		if lent, want := scratch.Free(), more == leastMapped && runtime.GOOS == "linux"; lent != want {
			t.Errorf("with room for %d more, Free gives %v", more, lent)
		}
		if !slices.Equal(items[len(items)-2:], []uint32{7, 8}) || scratch.Free() {
			t.Errorf("with room for %d more, what outgrew its array does not outlast it", more)
		}
	}
}
