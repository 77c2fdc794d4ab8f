package output

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rivo/uniseg"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
)

const (
	seqWidth    = 6
	scoreWidth  = 10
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

func (p *Printer) spellRow(event Event, line *Line) {
	t := &p.table
	topic := terminal.AppendPrintable(nil, []byte(event.Topic))
	topicWidth := uniseg.StringWidth(string(topic))
	t.topicWidth = max(t.topicWidth, min(topicWidth, widestPadding), len("TOPIC"))
	if t.idWidth == 0 {
		t.idWidth = max(min(p.layout.LongestID, widestPadding), len("SUBSCRIPTION"))
		p.buffer = fmt.Appendf(p.buffer, "%*s  %-*s  DEGREE  ", seqWidth, "SEQ", t.idWidth, "SUBSCRIPTION")
		p.buffer = fmt.Appendf(p.appendRanking(p.buffer, "RANK", "SCORE"), "%-*s  EVENT\n", t.topicWidth, "TOPIC")
	}
	rank, score, text := "", "", event.Data
	if note := line.Details; note != nil {
		if note.Rank != 0 {
			rank, score = strconv.Itoa(int(note.Rank)), scoreText(note.Score)
		}
		text = append(remarksOn(note), text...)
	}
	p.head = fmt.Appendf(p.head[:0], "%*d  ", seqWidth, event.Seq)
	p.tail = p.appendRanking(fmt.Appendf(p.tail[:0], "  %*.2f  ", degreeWidth, line.Degree), rank, score)
	used := len(p.head) + max(t.idWidth, p.layout.LongestID) + len(p.tail) + max(t.topicWidth, topicWidth) + len(gap)
	p.tail = append(appendSpaces(append(p.tail, topic...), t.topicWidth-topicWidth), gap...)
	if p.layout.Width == 0 {
		p.tail = terminal.AppendPrintable(p.tail, text)
	} else {
		p.tail = appendFitted(p.tail, text, max(p.layout.Width-used, narrowestEvent))
	}
	p.tail = append(p.tail, '\n')
}

func (p *Printer) appendRanking(dst []byte, rank, score string) []byte {
	if !p.layout.Ranks {
		return dst
	}
	return fmt.Appendf(dst, "%*s  %*s  ", len("RANK"), rank, scoreWidth, score)
}

// scoreText keeps all the digits of a price or a Unix time, and six of a fraction.
func scoreText(score float64) string {
	if size := math.Abs(score); size >= 1e5 && size < 1e10 {
		return strconv.FormatFloat(score, 'f', 0, 64)
	}
	return strconv.FormatFloat(score, 'g', 6, 64)
}

// remarksOn returns what stands before the event, such as "cleared ?people=61 ".
func remarksOn(note *engine.Notification) (remarks []byte) {
	if note.Cleared {
		remarks = append(remarks, "cleared "...)
	}
	bindings := jsontext.NewDecoder(strings.NewReader(note.Bindings), jsontext.AllowDuplicateNames(true))
	for _, err := bindings.ReadToken(); err == nil && bindings.PeekKind() == '"'; {
		name, _ := bindings.ReadToken() // After an error, the next read fails too.
		remarks = append(remarks, "?"+name.String()+"="...)
		var value jsontext.Value
		value, err = bindings.ReadValue()
		remarks = append(append(remarks, value...), ' ')
	}
	return remarks
}

// appendFitted appends as much of a text as fits some columns, with … for the rest.
func appendFitted(dst, text []byte, columns int) []byte {
	// No more is looked at, so that a large event costs no more than a small one.
	const mostBytesInColumn = 32
	start := text[:min(len(text), columns*mostBytesInColumn)]
	rest, cut := terminal.AppendPrintable(nil, start), len(start) < len(text)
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
