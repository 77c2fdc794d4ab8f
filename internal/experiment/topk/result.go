package topk

import (
	"fmt"
	"io"
	"strings"
)

// Result is the outcome of the experiment on several streams.
type Result struct {
	Config      Config       `json:"config"`
	Experiments []Experiment `json:"experiments"`
}

// Experiment compares rankers on one stream.
type Experiment struct {
	Data       string `json:"data"`
	Dimensions int    `json:"dimensions"`
	Events     int    `json:"events"`
	// Skipped counts the records of a file that gave no point.
	Skipped int `json:"skipped,omitempty"`
	// Ranked is what an exact ranker delivers. Later is the part of its mean that comes after arrival.
	Ranked Spread  `json:"ranked"`
	Later  float64 `json:"ranked_later"`
	// Boolean is what subscriptions to all points within Radius get.
	Boolean      Spread        `json:"boolean"`
	Radius       float64       `json:"boolean_radius"`
	Measurements []Measurement `json:"measurements"`
}

// A Spread is of the deliveries that each subscription gets in a window's length.
// The first window does not count, unless the stream is shorter than two.
type Spread struct {
	Least float64 `json:"least"`
	Mean  float64 `json:"mean"`
	Most  float64 `json:"most"`
}

// Measurement is one ranker's figures for the whole stream and all subscriptions.
type Measurement struct {
	Ranker  string  `json:"ranker"`
	HasGrid bool    `json:"grid"`
	IsExact bool    `json:"exact"`
	Seconds float64 `json:"seconds"`
	// HeapBytes is what it holds after the last event, its copies of events included.
	HeapBytes  int64 `json:"heap_bytes"`
	Deliveries int   `json:"deliveries"`
	Later      int   `json:"later"`
	// Missed counts the right deliveries that it never made, and False those that it should not have.
	Missed int `json:"missed"`
	False  int `json:"false"`
}

// Label names the ranker, and the grid if it has one.
func (m Measurement) Label() string {
	if m.HasGrid {
		return m.Ranker + " + grid"
	}
	return m.Ranker
}

// Errors returns the missed and the false deliveries, in percent of the right ones.
func (m Measurement) Errors() (missed, added float64) {
	right := float64(max(m.Deliveries-m.False+m.Missed, 1))
	return 100 * float64(m.Missed) / right, 100 * float64(m.False) / right
}

// WriteTable writes a table for each stream.
func (r Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%d subscriptions, each to the %d nearest of the last %d events\n\n", r.Config.Subscriptions, r.Config.K, r.Config.Window)
	for _, e := range r.Experiments {
		e.writeTable(&text)
	}
	text.WriteString("The rankers are measured bare, from points to deliveries. Memory is what one holds at the end, with its\n" +
		"copies of events. The Boolean radius would give k deliveries a window on evenly spread points.\n" +
		"Rates leave out the first window, unless the stream is shorter than two.\n" +
		"Every exact ranker made the same deliveries, at the same steps and ranks.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func (e Experiment) writeTable(text *strings.Builder) {
	fmt.Fprintf(text, "%s: %d events, %d dimensions", e.Data, e.Events, e.Dimensions)
	if e.Skipped > 0 {
		fmt.Fprintf(text, "; records skipped for want of a number: %d", e.Skipped)
	}
	fmt.Fprintf(text, "\n  %-12s %9s %12s %11s %11s %9s\n", "ranker", "seconds", "ns an event", "memory KiB", "on arrival", "later")
	for _, m := range e.Measurements {
		fmt.Fprintf(text, "  %-12s %9.3f %12.0f %11d %11d %9d", m.Label(), m.Seconds, m.Seconds*1e9/float64(e.Events),
			m.HeapBytes/1024, m.Deliveries-m.Later, m.Later)
		if !m.IsExact {
			missed, added := m.Errors()
			fmt.Fprintf(text, "  missed %d (%.2f%%), false %d (%.2f%%)", m.Missed, missed, m.False, added)
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(text, "  Deliveries to a subscription in a window:\n    ranked   %s; %.2f of them later\n    Boolean  %s; radius %.3g\n\n",
		e.Ranked, e.Later, e.Boolean, e.Radius)
}

func (s Spread) String() string {
	return fmt.Sprintf("%.2f, from %.2f to %.2f", s.Mean, s.Least, s.Most)
}
