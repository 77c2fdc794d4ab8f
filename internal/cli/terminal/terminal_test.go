package terminal

import (
	"strings"
	"testing"
)

func TestMessagesStayText(t *testing.T) {
	var stderr strings.Builder
	New(nil, &stderr).SayWithExcerpt("a\x1b[2J\nb\r\x7f\u0085\u202e\xff\té", "c\a\n^")
	if want := `a\u001b[2J\u000ab\u000d\u007f\u0085\u202e` + "\ufffd é\n" + `c\u0007` + "\n^\n"; stderr.String() != want {
		t.Errorf("got %q, want %q", stderr.String(), want)
	}
}
