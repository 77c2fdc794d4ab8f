package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

func (r report) writeTables(out io.Writer) error {
	// A line without tabs ends a table's columns, so one writer serves them all.
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s %s, %d cores. %s\nMedians of %d rounds over %d events, seed %d.\n",
		r.Machine.Go, r.Machine.Platform, r.Machine.Cores, r.Machine.Processor, r.Rounds, r.Events, r.Seed)
	for _, c := range r.Cases {
		c.writeTable(w)
	}
	r.writeNotes(w)
	if r.Structures != nil {
		fmt.Fprintln(w)
		if err := r.Structures.WriteTable(w); err != nil {
			return err
		}
	}
	if h := r.HotTopics; h != nil {
		fmt.Fprintf(w, "\n%d hot topics, %d patterns: %s matches an event\n", h.Topics, h.Patterns, figure(h.MatchesAnEvent))
		row(w, "lookup", "ns")
		row(w, "hark, to a list of ids", figure(h.HarkNanoseconds))
		row(w, "cached Sublist, to a list of ids", figure(h.SublistNanoseconds))
		row(w, "cached Sublist, bare Match", figure(h.BareSublistNanoseconds))
	}
	r.writeTargets(w)
	return w.Flush()
}

func (c caseResult) writeTable(w io.Writer) {
	fmt.Fprintf(w, "\n%s, %d subscriptions: %s matches an event, D = %s µs\n",
		c.Workload, c.Subscriptions, figure(c.MatchesAnEvent), figure(c.DNanoseconds/1000))
	row(w, "matcher", "µs/event", "D/event", "× hark", "allocs/event", "µs/subscribe", "D/subscribe", "bytes/subscription", "events checked")
	for _, m := range c.matchers() {
		row(w, m.Name, figure(m.EventNanoseconds/1000), figure(m.EventD), figure(m.EventNanoseconds/c.Hark.EventNanoseconds),
			figure(m.Allocations), figure(m.SubscribeNanoseconds/1000), figure(m.SubscribeD), figure(m.HeapBytes),
			strconv.Itoa(m.EventsChecked))
	}
	for _, absent := range c.LeftOut {
		fmt.Fprintf(w, "  %s is left out: %s\n", absent.Name, absent.Reason)
	}
	if c.Load != nil {
		fmt.Fprintf(w, "  hark on two cores: %s times one. With %s replacements a second: %s times the time an event\n",
			figure(c.Load.TwoCoreGain), figure(c.Load.ChurnRate), figure(c.Load.ChurnSlowdown))
	}
}

func (r report) writeNotes(w io.Writer) {
	if len(r.Cases) > 0 {
		fmt.Fprintln(w, "\nhark is checked against plain evaluation of every query, and each peer against hark. All agreed.")
	}
	for _, p := range peers {
		if slices.ContainsFunc(r.Cases, func(c caseResult) bool { _, measured := c.matcher(p.name); return measured }) {
			fmt.Fprintf(w, "%s: %s\n", p.name, p.note)
		}
	}
}

func (r report) writeTargets(w io.Writer) {
	if len(r.Targets) == 0 {
		fmt.Fprintln(w, "\nNo target is set for these sizes.")
		return
	}
	fmt.Fprintln(w, "\nTargets")
	for _, v := range r.Targets {
		outcome := "MISSED"
		if v.Met {
			outcome = "met"
		}
		row(w, v.Workload, v.Measure, figure(v.Figure), fmt.Sprint(v.Relation, " ", v.Target), outcome)
	}
}

func row(w io.Writer, cells ...string) { fmt.Fprintln(w, "  "+strings.Join(cells, "\t")) }

// figure gives three significant digits, or all of the whole ones, and never an exponent.
func figure(value float64) string {
	if value == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(value))))
	return strconv.FormatFloat(value, 'f', min(max(decimals, 0), 5), 64)
}
