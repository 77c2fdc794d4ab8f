package promises

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hark/hark/internal/cli"
	"github.com/hark/hark/internal/server"
	"github.com/hark/hark/internal/testkit"
)

func TestCommandsAndFlags(t *testing.T) {
	root := cli.Commands(nil, nil)
	root.InitDefaultVersionFlag()
	root.InitDefaultCompletionCmd()
	holdTo(t, "commands.txt", listOf(listCommands(root)), lostLines)
}

func listCommands(command *cobra.Command) []string {
	if command.Hidden {
		return nil
	}
	path := command.CommandPath()
	lines := []string{path}
	for _, alias := range command.Aliases {
		lines = append(lines, path+" is also "+alias)
	}
	command.InheritedFlags() // This brings them into Flags.
	command.Flags().VisitAll(func(f *pflag.Flag) {
		// Which Go type holds a value is no concern of the user's.
		line := path + " --" + f.Name
		if f.Shorthand != "" {
			lines = append(lines, line+" is also -"+f.Shorthand)
		}
		if kind := f.Value.Type(); kind == "list" || strings.HasSuffix(kind, "Array") || strings.HasSuffix(kind, "Slice") {
			lines = append(lines, line+" may be repeated")
		}
		if f.NoOptDefVal == "" {
			line += " VALUE"
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			line += " (required)"
		}
		// The default of --threads is the machine's.
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) && f.Name != "threads" {
			line += " (default " + f.DefValue + ")"
		}
		lines = append(lines, line)
	})
	for _, below := range command.Commands() {
		lines = append(lines, listCommands(below)...)
	}
	return lines
}

func TestBreaksOfCommandsAreSeen(t *testing.T) {
	// A made-up command has its name, and then NAME:LETTER:DEFAULT for each flag.
	list := func(text string) string {
		words := strings.Fields(text)
		root, command := &cobra.Command{Use: "hark"}, &cobra.Command{Use: words[0]}
		for _, word := range words[1:] {
			switch parts := strings.Split(word, ":"); parts[2] {
			case "false":
				command.Flags().BoolP(parts[0], parts[1], false, "")
			case "[]":
				command.Flags().StringArrayP(parts[0], parts[1], nil, "")
			case "!":
				command.Flags().StringP(parts[0], parts[1], "", "")
				testkit.Check(t, command.MarkFlagRequired(parts[0]))
			default:
				command.Flags().StringP(parts[0], parts[1], parts[2], "")
			}
		}
		root.AddCommand(command)
		return listOf(listCommands(root))
	}
	tryChanges(t, "match query:q:[] sort::false format::json topic::", list, lostLines, []change{
		{"sort::false", "sort:s:false stats::false", ""},
		{"topic::", "topic::[]", ""},
		{"match", "find", "hark match"},
		{"sort::false", "", "--sort"},
		{"sort::false", "sort::", "--sort"},
		{":q:", "::", "is also -q"},
		{"[]", "", "may be repeated"},
		{"json", "table", "(default json)"},
		{"topic::", "topic::!", "--topic VALUE"},
	})
}

func TestSettings(t *testing.T) {
	var lines []string
	for _, s := range server.Settings() {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(s.Name, s.Variable(), s.Default)))
	}
	holdTo(t, "settings.txt", listOf(lines), lostLines)
}

// TestMetrics has every part of a server do something, as some series appear only then.
func TestMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	r.startLinked("--mqtt", "mqtt://"+silentListener(t), "--mqtt-topic", "sensors/#")
	r.ask(request{Do: "PUT /v1/channels/all", Body: `{"webhook": {"url": "WEBHOOK"}}`})
	r.ask(request{Do: "PUT /v1/subscriptions/all", Body: `{"query": "FROM listings", "channel": "all"}`})
	testkit.Must(r.nats.Request("hark.pub.listings", []byte(`{}`), testkit.Patience))(t)
	r.await(request{Do: "GET /v1/channels/all/deliveries"}, `{"sent": 1}`)
	r.await(request{Do: "GET /v1/sites"}, `{"links": [{"up": true}], "sites": [{"reachable": true}]}`)
	holdTo(t, "metrics.txt", listMetrics(r.ask(request{Do: "GET /metrics"}).(string)), lostLines)
}

var (
	metricType = regexp.MustCompile(`(?m)^# TYPE (hark_\w+) (\w+)$`)
	labelName  = regexp.MustCompile(`(\w+)="(?:[^"\\]|\\.)*"`)
)

// listMetrics has a metric's labels on one line, since a new one splits the series that queries know.
func listMetrics(exposition string) string {
	var lines []string
	for _, found := range metricType.FindAllStringSubmatch(exposition, -1) {
		var labels []string
		_, samples, _ := strings.Cut(exposition, found[0]+"\n")
		sample, _, _ := strings.Cut(samples, "\n")
		for _, label := range labelName.FindAllStringSubmatch(sample, -1) {
			labels = append(labels, label[1])
		}
		lines = append(lines, fmt.Sprintf("%s{%s} %s", found[1], strings.Join(labels, ","), found[2]))
	}
	return listOf(lines)
}

func TestBreaksOfMetricsAreSeen(t *testing.T) {
	tryChanges(t, "# TYPE go_threads gauge\ngo_threads 3\n# TYPE hark_sent counter\nhark_sent{kind=\"a\"} 1\n", listMetrics, lostLines, []change{
		{"go_threads gauge", "hark_threads gauge", ""},
		{`"a"} 1`, `"b"} 2`, ""},
		{"hark_sent", "hark_pushed", "hark_sent"},
		{"counter", "gauge", "hark_sent"},
		{"kind", "sort", "hark_sent{kind}"},
		{"kind", `code="1",kind`, "hark_sent{kind}"},
	})
}
