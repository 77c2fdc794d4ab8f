package input

import (
	"strings"
	"testing"
)

func TestAStrayNumberLeavesADateColumnOne(t *testing.T) {
	reader := NewReader(strings.NewReader("id,Listed\n1,45322\n2,0\n3,45323\n"), Options{DateColumns: "listed"})
	for _, want := range []string{`{"id":1,"Listed":"2024-01-31"}`, `{"id":2,"Listed":0}`, `{"id":3,"Listed":"2024-02-01"}`} {
		if record, err := reader.Next(); err != nil || string(record.Data) != want {
			t.Errorf("got %s, %v; want %s", record.Data, err, want)
		}
	}
}
