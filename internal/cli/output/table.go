package output

import (
	"fmt"

	"github.com/rivo/uniseg"

	"github.com/hark/hark/internal/cli/console"
)

const (
	seqWidth    = 6
	degreeWidth = len("DEGREE")
	// widestPadding keeps one long id or topic from pushing every event off the screen.
	widestPadding  = 32
	narrowestEvent = 20
	gap            = "  "
)

// A table is printed as it goes, so its columns cannot fit what is yet to come:
// a longer topic widens its column from that row on.
type table struct {
	// Both are 0 before the header.
	idWidth, topicWidth int
}

func (p *Printer) spellRow(event Event, degree float64) {
	t := &p.table
	topic := console.AppendPrintable(nil, []byte(event.Topic))
	topicWidth := uniseg.StringWidth(string(topic))
	t.topicWidth = max(t.topicWidth, min(topicWidth, widestPadding), len("TOPIC"))
	if t.idWidth == 0 {
		t.idWidth = max(min(p.layout.LongestID, widestPadding), len("SUBSCRIPTION"))
		p.buffer = fmt.Appendf(p.buffer, "%*s  %-*s  DEGREE  %-*s  EVENT\n", seqWidth, "SEQ", t.idWidth, "SUBSCRIPTION", t.topicWidth, "TOPIC")
	}
	p.head = fmt.Appendf(p.head[:0], "%*d  ", seqWidth, event.Seq)
	p.tail = fmt.Appendf(p.tail[:0], "  %*.2f  %s", degreeWidth, degree, topic)
	p.tail = append(appendSpaces(p.tail, t.topicWidth-topicWidth), gap...)
	if p.layout.Width == 0 {
		p.tail = console.AppendPrintable(p.tail, event.Data)
	} else {
		used := len(p.head) + max(t.idWidth, p.layout.LongestID) + degreeWidth + max(t.topicWidth, topicWidth) + 3*len(gap)
		p.tail = appendFitted(p.tail, event.Data, max(p.layout.Width-used, narrowestEvent))
	}
	p.tail = append(p.tail, '\n')
}

// appendFitted appends as much of a text as fits some columns, with … for the rest.
func appendFitted(dst, text []byte, columns int) []byte {
	// No more is looked at, so that a large event costs no more than a small one.
	const mostBytesInColumn = 32
	start := text[:min(len(text), columns*mostBytesInColumn)]
	rest, cut := console.AppendPrintable(nil, start), len(start) < len(text)
	for state := -1; len(rest) > 0; {
		var cluster []byte
		var width int
		cluster, rest, width, state = uniseg.FirstGraphemeCluster(rest, state)
		if columns -= width; columns < 0 || columns == 0 && (len(rest) > 0 || cut) {
			cut = true
			break
		}
		dst = append(dst, cluster...)
	}
	if cut {
		dst = append(dst, "…"...)
	}
	return dst
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}
