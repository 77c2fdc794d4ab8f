package shared

import (
	"fmt"
	"io"
	"strings"

	"github.com/hark/hark/internal/published"
)

// Result is the outcome of the experiments.
type Result struct {
	Config      Config       `json:"config"`
	Experiments []Experiment `json:"experiments"`
}

// An Experiment is a series of workloads.
type Experiment struct {
	Name   string  `json:"name"`
	Trials []Trial `json:"trials"`
}

// A Trial compares the planners on the same subscriptions and events.
type Trial struct {
	Shape
	Matches      int           `json:"matches"`      // of all measured events together
	Bound        float64       `json:"bound"`        // on the mean cost of an event
	Measurements []Measurement `json:"measurements"` // in the order of published.Planners
}

// Cost returns a planner's mean cost of an event, or 0 if it was not measured.
func (t Trial) Cost(name string) float64 {
	for _, m := range t.Measurements {
		if m.Planner == name {
			return m.Cost
		}
	}
	return 0
}

// A Measurement is one planner's figures for an event: the mean cost and calls, and the median time.
type Measurement struct {
	Planner                string  `json:"planner"`
	Cost                   float64 `json:"cost"`
	Calls                  float64 `json:"calls"`
	BookkeepingNanoseconds int64   `json:"bookkeeping_ns"`
}

// WriteTable writes two tables for each experiment: of costs, and of times.
func (r Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	for _, e := range r.Experiments {
		fmt.Fprintf(&text, "%s: cost an event, and times the lower bound\n", e.Name)
		e.writeRows(&text, "bound", func(t Trial) string { return fmt.Sprintf("%.0f", t.Bound) },
			func(t Trial, m Measurement) string { return fmt.Sprintf("%.0f %5.2f", m.Cost, m.Cost/t.Bound) })
		fmt.Fprintf(&text, "%s: bookkeeping, ms an event\n", e.Name)
		e.writeRows(&text, "matches", func(t Trial) string {
			return fmt.Sprintf("%.2f%%", 100*float64(t.Matches)/float64(t.Subscriptions)/float64(r.Config.Events))
		}, func(_ Trial, m Measurement) string { return fmt.Sprintf("%.2f", float64(m.BookkeepingNanoseconds)/1e6) })
	}
	fmt.Fprintf(&text, "Figures are of %d events. The %s planner learned pass rates and costs from %d earlier ones;\n"+
		"the others were given them. Sub-Order's time leaves out its plan. The bound assumes hindsight.\n"+
		"Every planner gave the right answer for every subscription.\n", r.Config.Events, published.DefaultPlanner, r.Config.Learn)
	_, err := io.WriteString(w, text.String())
	return err
}

func (e Experiment) writeRows(text *strings.Builder, heading string, first func(Trial) string, cell func(Trial, Measurement) string) {
	const start, column = "  %-28s %13v %10v %6v %7s", " %13s"
	fmt.Fprintf(text, start, "workload", "subscriptions", "predicates", "length", heading)
	for _, name := range published.Planners() {
		fmt.Fprintf(text, column, name)
	}
	for _, t := range e.Trials {
		fmt.Fprintf(text, "\n"+start, t.Name(), t.Subscriptions, t.Predicates, fmt.Sprintf("%d-%d", shortest, t.Longest), first(t))
		for _, m := range t.Measurements {
			fmt.Fprintf(text, column, cell(t, m))
		}
	}
	text.WriteString("\n\n")
}
