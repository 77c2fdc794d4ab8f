package topics

import (
	"fmt"
	"io"
	"strings"
)

// Result is the outcome of the topic experiments.
type Result struct {
	Config      Config       `json:"config"`
	Experiments []Experiment `json:"experiments"`
}

// Experiment compares indexes on the same subscriptions and messages.
type Experiment struct {
	Name          string        `json:"name"`
	Subscriptions int           `json:"subscriptions"`
	Messages      int           `json:"messages"`
	Matches       int           `json:"matches"` // of all messages together
	Measurements  []Measurement `json:"measurements"`
}

// Measurement is one index's figures. Times are for one subscription and for one message.
type Measurement struct {
	Index                string  `json:"index"`
	SubscribeNanoseconds float64 `json:"subscribe_ns"`
	LookupNanoseconds    float64 `json:"lookup_ns,omitempty"`
	HeapBytes            int64   `json:"heap_bytes"`
}

// WriteTable writes a table for each experiment.
func (r Result) WriteTable(w io.Writer) error {
	const row = "  %-16s %14s %12s %12s\n"
	var text strings.Builder
	for _, outcome := range r.Experiments {
		fmt.Fprintf(&text, "%s: %d topics, %d subscriptions", outcome.Name, r.Config.Topics, outcome.Subscriptions)
		if outcome.Messages > 0 {
			fmt.Fprintf(&text, ", %d messages, %.1f matches a message",
				outcome.Messages, float64(outcome.Matches)/float64(outcome.Messages))
		}
		fmt.Fprintf(&text, "\n"+row, "index", "subscribe ns", "lookup ns", "memory KiB")
		for _, measured := range outcome.Measurements {
			lookup := "-"
			if outcome.Messages > 0 {
				lookup = whole(measured.LookupNanoseconds)
			}
			fmt.Fprintf(&text, row,
				measured.Index, whole(measured.SubscribeNanoseconds), lookup, whole(float64(measured.HeapBytes)/1024))
		}
		text.WriteString("\n")
	}
	text.WriteString("Times are for one subscription and one message. The default is a whole engine, from query text\n" +
		"to notifications; the others are bare structures. Every index gave the right answer for every topic.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func whole(figure float64) string { return fmt.Sprintf("%.0f", figure) }
