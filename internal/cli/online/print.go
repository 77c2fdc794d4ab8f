package online

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
)

func (f *Follower) print(notifications []jsontext.Value) error {
	if len(notifications) == 0 {
		return nil
	}
	if f.printed += uint64(len(notifications)); f.Format == output.Table {
		return f.printRows(notifications)
	}
	var lines []byte
	onTerminal := f.Server.Terminal.Width() > 0
	for _, n := range notifications {
		lines = appendLine(lines, n, onTerminal)
	}
	_, err := f.Server.Terminal.Write(lines)
	return err
}

// appendLine appends JSON on one line. Its line breaks can only stand between tokens.
func appendLine(dst, text []byte, onTerminal bool) []byte {
	for i, c := range text {
		if c == '\n' || c == '\r' {
			text[i] = ' '
		}
	}
	if onTerminal {
		return append(terminal.AppendPrintable(dst, text), '\n')
	}
	return append(append(dst, text...), '\n')
}

func (f *Follower) printRows(notifications []jsontext.Value) error {
	rows, layout := make([]api.Notification, len(notifications)), f.layout
	for i := range rows {
		n := &rows[i]
		if err := json.Unmarshal(notifications[i], n, lenient); err != nil {
			return fmt.Errorf("a notification cannot be read: %w", err)
		}
		n.Subscription = string(terminal.AppendPrintable(nil, []byte(cmp.Or(n.Subscription, "query"))))
		layout.LongestID, layout.Ranks = max(layout.LongestID, len(n.Subscription), len("SUBSCRIPTION")), layout.Ranks || n.Rank > 0
	}
	// What a feed holds is not known ahead, so other columns get another header.
	if layout.Width = f.Server.Terminal.Width(); layout != f.layout {
		f.table, f.layout = output.NewPrinter(f.Server.Terminal, output.Table, layout), layout
	}
	for _, n := range rows {
		details := engine.Notification{Rank: int32(n.Rank), Cleared: n.Cleared, Bindings: string(n.Bindings)}
		if n.Score != nil {
			details.Score = *n.Score
		}
		f.table.Print(output.Event{Seq: n.Seq, Topic: n.Topic, Data: n.Event}, []output.Line{{Subscription: n.Subscription, Degree: n.Degree, Details: &details}})
	}
	return f.table.Flush()
}
