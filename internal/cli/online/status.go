package online

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/spelling"
)

// Status prints the nodes and the partitions, as tables or as JSON. It reports whether all is well.
func (s *Server) Status(ctx context.Context, asJSON bool) (healthy bool, err error) {
	var status api.Status
	if err := s.ask(ctx, call{method: http.MethodGet, path: "/v1/status"}, &status); err != nil {
		return false, err
	}
	text := statusTables(&status)
	if asJSON {
		if text, err = json.Marshal(status); err != nil {
			return false, err
		}
		text = appendLine(nil, text, s.Terminal.Width() > 0)
	}
	_, err = s.Terminal.Write(text)
	return status.Healthy, err
}

func statusTables(status *api.Status) []byte {
	var text bytes.Buffer
	printable := func(name string) []byte { return terminal.AppendPrintable(nil, []byte(name)) }
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, cells ...any) { _, _ = fmt.Fprintf(table, format+"\n", cells...) } // A buffer takes all.
	row("%s, %s, %s so far", spelling.Count(len(status.Nodes), "node"), spelling.Count(status.Subscriptions, "subscription"), spelling.Count(status.LastSeq, "event"))
	row("\nNODE\tURL\tVERSION\tSUBSCRIPTIONS\tPARTITIONS")
	for _, n := range status.Nodes {
		row("%s\t%s\t%s\t%d\t%s", printable(n.Name), printable(n.URL), printable(n.Version), n.Subscriptions, strings.Trim(fmt.Sprint(n.Partitions), "[]"))
	}
	row("\nPARTITION\tNODE\tSUBSCRIPTIONS\tEVENTS BEHIND\tBYTES BEHIND")
	for _, p := range status.Partitions {
		kind := ""
		if p.Calls {
			kind = " (calls)"
		}
		row("%d%s\t%s\t%d\t%d\t%d", p.Number, kind, printable(cmp.Or(p.Node, "(moving)")), p.Subscriptions, p.LagEvents, p.LagBytes)
	}
	for _, warning := range status.Warnings {
		row("\nwarning: %s", printable(warning))
	}
	_ = table.Flush() // A buffer takes all.
	return text.Bytes()
}
