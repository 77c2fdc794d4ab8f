package index

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/hark/hark/internal/notice"
)

func (x *Index) isMerging() bool {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.merges > 0
}

func TestEventsAloneBringSegmentsTogether(t *testing.T) {
	index := New(nil)
	for i := range 20_000 {
		put(t, index, fmt.Sprint(i), fmt.Sprintf("x = %d", i))
	}
	if v := index.view.Load(); len(v.segments) < 3 || len(v.tail) == 0 {
		t.Fatalf("the load left %d segments and a tail of %d, so there is nothing to see", len(v.segments), len(v.tail))
	}
	var matches []notice.Notification
	for range 1_000_000 {
		if v := index.view.Load(); len(v.segments) == 1 && len(v.tail) == 0 {
			return
		}
		matches, _ = match(index, "", `{"x":7}`, matches[:0])
		// A running merge must not count against the number of events.
		for index.isMerging() {
			runtime.Gosched()
		}
	}
	t.Fatalf("%d segments remain", len(index.view.Load().segments))
}

func TestRemovedSubscriptionsLeaveTheSegments(t *testing.T) {
	index := New(nil)
	for i := range 5000 {
		put(t, index, fmt.Sprint(i), fmt.Sprintf("x = %d", i))
	}
	index.Compact()
	for i := range 4900 {
		index.Delete(fmt.Sprint(i))
		index.Settle()
	}
	slots := 0
	for _, s := range index.view.Load().segments {
		slots += len(s.Slots)
	}
	if slots < 100 || slots > 200 {
		t.Fatalf("%d slots hold 100 subscriptions", slots)
	}
}
