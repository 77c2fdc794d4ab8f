package coding

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Result has the trials of the experiments that ran.
type Result struct {
	Config      Config        `json:"config"`
	Links       []LinkTrial   `json:"link,omitempty"`
	Fields      []FieldTrial  `json:"fields,omitempty"`
	Pulls       []GossipTrial `json:"pull,omitempty"`
	Gossip      []GossipTrial `json:"gossip,omitempty"`
	Reaches     []ReachTrial  `json:"reach,omitempty"`
	Chains      []RelayTrial  `json:"relays,omitempty"`
	Swaps       []RelayTrial  `json:"xor,omitempty"`
	Butterflies []RelayTrial  `json:"butterfly,omitempty"`
}

// Method says how the link mends losses.
func (t LinkTrial) Method() string {
	if t.IsCoded {
		return "coded"
	}
	return "retransmission"
}

// WriteTable writes the tables of each experiment.
func (r Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	c := r.Config
	list(&text, fmt.Sprintf("link: %d events of %d bytes a second for %d s, %v each way", linkRate, c.Size, c.Seconds, linkDelay),
		"mended by\tloss\tmean ms\tdeviation\tp99 ms\twire ÷ payload\tresent", r.Links, func(t LinkTrial) string {
			loss := percent(t.Loss)
			if t.Burst > 0 {
				loss += fmt.Sprintf(" in bursts of %v", t.Burst)
			}
			return fmt.Sprintf("%s\t%s\t%.1f\t%.1f\t%.1f\t%.2f\t%.1f%%", t.Method(), loss, t.Mean, t.Deviation, t.P99, t.WireRatio, t.Resent)
		})
	list(&text, fmt.Sprintf("fields: decoding %d packets from random combinations", c.Packets),
		"field\tnone wasted\tin theory\tmean wasted\tin theory", r.Fields, func(t FieldTrial) string {
			return fmt.Sprintf("GF(%d)\t%.3f\t%.3f\t%.3f\t%.3f", t.Field, t.Enough, t.EnoughInTheory, t.Extra, t.ExtraInTheory)
		})
	cross(&text, "pull: rounds to get so many packets from a node that has them all", r.Pulls, func(t GossipTrial) (string, string, string) {
		return t.Variant, fmt.Sprint(t.Packets), fmt.Sprintf("%.2f", t.Rounds)
	})
	for _, figure := range []struct {
		title string
		of    func(GossipTrial) float64
	}{
		{fmt.Sprintf("rounds until %d nodes have the %d packets of one", c.Nodes, c.Packets), func(t GossipTrial) float64 { return t.Rounds }},
		{"mean round in which a packet can be read in order", func(t GossipTrial) float64 { return t.Latency }},
		{"bytes sent for each byte needed", func(t GossipTrial) float64 { return t.WireRatio }},
		{"bytes from the busiest node, over the mean", func(t GossipTrial) float64 { return t.Busiest }},
	} {
		cross(&text, "gossip, by loss: "+figure.title, r.Gossip, func(t GossipTrial) (string, string, string) {
			return fmt.Sprintf("%s, %s", t.Style, t.Variant), percent(t.Loss), fmt.Sprintf("%.1f", figure.of(t))
		})
	}
	list(&text, fmt.Sprintf("reach: one packet pushed among %d nodes", c.Nodes),
		"dead\tfan-out\tforwards\treached\tin theory\tmean round", r.Reaches, func(t ReachTrial) string {
			return fmt.Sprintf("%.0f%%\t%d\t%d\t%.1f%%\t%.1f%%\t%.1f", t.Dead, t.Fanout, t.Forwards, t.Reached, t.ReachedInTheory, t.Latency)
		})
	relayCell := func(t RelayTrial) (string, string, string) {
		return t.Method, percent(t.Loss), fmt.Sprintf("%.2f", t.Mean)
	}
	cross(&text, fmt.Sprintf("relays, by loss: steps to carry %d packets over %d links in a row", c.Packets, chainLinks), r.Chains, relayCell)
	cross(&text, "xor, by loss: transmissions for two nodes to swap packets through a relay", r.Swaps, relayCell)
	cross(&text, fmt.Sprintf("butterfly, by loss: packets a step to both sinks, over %d packets", butterflyPackets), r.Butterflies, relayCell)
	text.WriteString("Time is simulated. Every packet was compared with what was sent.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func percent(loss float64) string { return fmt.Sprintf("%v%%", loss) }

// list writes a row for each trial.
func list[Trial any](text *strings.Builder, title, heading string, trials []Trial, row func(Trial) string) {
	if len(trials) == 0 {
		return
	}
	text.WriteString(title + "\n")
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  "+heading)
	for _, trial := range trials {
		fmt.Fprintln(table, "  "+row(trial))
	}
	_ = table.Flush() // A Builder does not fail.
	text.WriteString("\n")
}

// cross writes a cell for each trial.
func cross[Trial any](text *strings.Builder, title string, trials []Trial, cell func(Trial) (row, column, value string)) {
	var rows, columns []string
	values := map[[2]string]string{}
	for _, trial := range trials {
		row, column, value := cell(trial)
		if !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
		values[[2]string{row, column}] = value
	}
	list(text, title, "\t"+strings.Join(columns, "\t"), rows, func(row string) string {
		cells := []string{row}
		for _, column := range columns {
			cells = append(cells, values[[2]string{row, column}])
		}
		return strings.Join(cells, "\t")
	})
}
