package sites

import (
	"fmt"
	"io"
	"strings"
)

// Result has the trials by subscriptions, and then by peers.
type Result struct {
	Config Config  `json:"config"`
	Trials []Trial `json:"trials"`
}

// A Trial has each scheme's figures on the same events and the same overlay.
type Trial struct {
	Peers         int `json:"peers"`
	Subscriptions int `json:"subscriptions"`
	// Deliveries counts those of one exact ranker, over the whole stream.
	Deliveries   int           `json:"deliveries"`
	Measurements []Measurement `json:"measurements"`
}

// A Measurement counts a message for each hop, and gives them by the event.
type Measurement struct {
	Scheme   string  `json:"scheme"`
	Messages float64 `json:"messages"`
	// Control is the part of Messages that announces thresholds.
	Control float64 `json:"control"`
	// Busiest is the most that one peer receives, to keep or to pass on.
	Busiest float64 `json:"busiest"`
	// Missed counts the right deliveries that were not made at their step, and False all others that were.
	Missed int `json:"missed"`
	False  int `json:"false"`
}

// WriteTable writes a row for each trial, in two tables.
func (r Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Subscriptions to the %d nearest of the last %d %s points, counted over %d events\n",
		r.Config.K, r.Config.Window, r.Config.Data, r.Config.Windows*r.Config.Window)
	r.writeFigure(&text, "messages an event, one for each hop", func(m Measurement) float64 { return m.Messages })
	r.writeFigure(&text, "messages an event at the busiest peer", func(m Measurement) float64 { return m.Busiest })
	var deliveries, missed, added int
	for _, t := range r.Trials {
		deliveries += t.Deliveries
		for _, m := range t.Measurements {
			missed, added = missed+m.Missed, added+m.False
		}
	}
	fmt.Fprintf(&text, "\nOf the %d deliveries of one exact ranker, PA missed %d and added %d. The others made exactly those.\n", deliveries, missed, added)
	text.WriteString("Subscribing, sequence numbers and watermarks are not counted.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Result) writeFigure(text *strings.Builder, title string, figure func(Measurement) float64) {
	fmt.Fprintf(text, "\n%s\n  subscriptions  peers", title)
	for _, m := range r.Trials[0].Measurements {
		fmt.Fprintf(text, " %15s", m.Scheme)
	}
	for _, t := range r.Trials {
		fmt.Fprintf(text, "\n  %13d %6d", t.Subscriptions, t.Peers)
		for _, m := range t.Measurements {
			fmt.Fprintf(text, " %15.4f", figure(m))
		}
	}
	text.WriteString("\n")
}
