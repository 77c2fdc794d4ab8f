package lang_test

import (
	"strings"
	"testing"

	"github.com/hark/hark/internal/lang"
)

func TestMessagesForRankingsAndRepeats(t *testing.T) {
	var out strings.Builder
	for line := range strings.Lines(read(t, "ranking.txt")) {
		if strings.HasPrefix(line, "###") {
			out.WriteString("\n" + line)
		} else if _, err := lang.ParseQuery(strings.TrimSpace(line), nil); err != nil {
			out.WriteString("error " + err.Error() + "\n")
		} else {
			out.WriteString("fine: " + line)
		}
	}
	compareWithGolden(t, "ranking.golden", out.String())
}
