package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/published/topicindex"
	"github.com/hark/hark/internal/topic"
)

const (
	mostThreads = 1024
	auto        = "auto"
)

// matchFlags holds the flags of hark match as they were typed.
type matchFlags struct {
	subscriptionFiles, queries []string
	topic, topicField          string
	time, timeFormat           string
	format, topicIndex         string
	ranker, planner            string
	minDegree                  float64
	threads, callLimit         int
	sort, stats                bool

	input, delimiter, decimal, dateOrder, dateColumns, encoding string
}

// defaultFlags holds the defaults of the flags that hark explain lacks.
func defaultFlags() matchFlags {
	return matchFlags{
		threads: runtime.GOMAXPROCS(0), callLimit: function.DefaultLimit,
		topicIndex: published.DefaultTopicIndex, ranker: published.DefaultRanker, planner: published.DefaultPlanner,
	}
}

func (f *matchFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.subscriptionFiles, "subs", nil, "a `FILE` of subscriptions: statements, .jsonl or .json")
	flags.StringArrayVarP(&f.queries, "query", "q", nil, "a `QUERY`, named q1, q2, …")
	flags.StringVar(&f.time, "time", "", "the `PATHS` of the fields that hold each event's time, with commas between")
	flags.StringVar(&f.timeFormat, "time-format", "", "the strptime `LAYOUT` of those fields, such as '%d/%m/%Y %H:%M'")
	flags.BoolVar(&f.sort, "sort", false, "order the events by --time first")
	flags.StringVar(&f.format, "format", "", "the output's `FORMAT`: json, table, ids or count (default: table on a terminal, else json)")
	flags.IntVar(&f.threads, "threads", runtime.GOMAXPROCS(0), "match on `N` threads")
	flags.StringVar(&f.topicIndex, "topic-index", published.DefaultTopicIndex, "the `NAME` of a topic structure: "+strings.Join(topicindex.Names(), ", "))
	flags.StringVar(&f.ranker, "ranker", published.DefaultRanker, "the `NAME` of an algorithm for TOP: "+strings.Join(published.Rankers(), ", "))
	flags.StringVar(&f.planner, "planner", published.DefaultPlanner, "the `NAME` of an algorithm that orders calls: "+strings.Join(published.Planners(), ", "))
	flags.IntVar(&f.callLimit, "call-limit", function.DefaultLimit, "let a function without LIMIT have `N` calls at once")
	flags.BoolVar(&f.stats, "stats", false, "end with a line of figures, as JSON, on standard error")
	choices(command, "format", output.Formats()...)
	choices(command, "topic-index", published.TopicIndexes()...)
	choices(command, "ranker", published.Rankers()...)
	choices(command, "planner", published.Planners()...)
	f.registerShared(command)
}

// registerShared adds the flags that hark explain has too.
func (f *matchFlags) registerShared(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.topic, "topic", "", "the `NAME` of the events' topic (default: the file's name, or events)")
	flags.StringVar(&f.topicField, "topic-field", "", "the `PATH` of the field that holds each event's topic")
	flags.Float64Var(&f.minDegree, "min-degree", 0.5, "the `DEGREE` that a query without MIN DEGREE needs")
	flags.StringVar(&f.input, "input", auto, "the input's `FORMAT`: json, csv or tsv")
	flags.StringVar(&f.delimiter, "delimiter", auto, "the `CHARACTER` between a table's cells, or tab")
	flags.StringVar(&f.decimal, "decimal", auto, "the `MARK` before a table's decimals: point or comma")
	flags.StringVar(&f.dateOrder, "date-order", auto, "the `ORDER` of a date such as 03/04/2024: dmy or mdy")
	flags.StringVar(&f.dateColumns, "date-columns", "", "the `NAMES` of the columns in which a number such as 45322 is a spreadsheet's date, with commas between")
	flags.StringVar(&f.encoding, "encoding", auto, "the input's `CHARSET`, such as utf-16le or windows-1251")
	choices(command, "input", "json", "csv", "tsv")
	choices(command, "decimal", "point", "comma")
	choices(command, "date-order", "dmy", "mdy")
}

// check finds the wrong calls that no other method does.
func (f *matchFlags) check(paths []string) error {
	switch {
	case len(f.subscriptionFiles)+len(f.queries) == 0:
		return errors.New("give subscriptions with --subs FILE or -q QUERY")
	case slices.Contains(f.subscriptionFiles, pipeline.StandardInput) && slices.Contains(paths, pipeline.StandardInput):
		return errors.New("standard input cannot hold both the subscriptions and the events; name a file of events")
	case f.threads < 1 || f.threads > mostThreads:
		return fmt.Errorf("--threads is from 1 to %d, not %d", mostThreads, f.threads)
	case f.callLimit < 1 || f.callLimit > lang.MaxCallsAtOnce:
		return fmt.Errorf("--call-limit is from 1 to %d, not %d", lang.MaxCallsAtOnce, f.callLimit)
	case f.sort && f.time == "":
		return errors.New("--sort needs --time, which names the field to sort by")
	case f.timeFormat != "" && f.time == "":
		return errors.New("--time-format needs --time, which names the field that it describes")
	}
	return nil
}

func (f *matchFlags) engineConfig() (engine.Config, error) {
	if engine.CheckDegree(f.minDegree) != nil {
		return engine.Config{}, fmt.Errorf("--min-degree is from 0 to 1, not %v", f.minDegree)
	}
	if err := cmp.Or(checkChoice("--topic-index", f.topicIndex, published.TopicIndexes()),
		checkChoice("--ranker", f.ranker, published.Rankers()), checkChoice("--planner", f.planner, published.Planners())); err != nil {
		return engine.Config{}, err
	}
	return engine.Config{
		MinDegree: f.minDegree, TopicIndex: published.TopicIndex(f.topicIndex), Ranker: published.Ranker(f.ranker), Planner: published.Planner(f.planner),
	}, nil
}

func checkChoice(flag, name string, names []string) error {
	if !slices.Contains(names, name) {
		return fmt.Errorf("%s is one of %s, not %q", flag, strings.Join(names, ", "), name)
	}
	return nil
}

func (f *matchFlags) outputFormat(onTerminal bool) (output.Format, error) {
	switch {
	case f.format != "":
		return output.ParseFormat(f.format)
	case onTerminal:
		return output.Table, nil
	}
	return output.JSON, nil
}

func (f *matchFlags) inputOptions() (input.Options, error) {
	options := input.Options{TimeFormat: f.timeFormat, DateColumns: f.dateColumns}
	var errs [5]error
	options.Format, errs[0] = input.ParseFormat(f.input)
	options.Delimiter, errs[1] = input.ParseDelimiter(f.delimiter)
	options.Decimal, errs[2] = input.ParseDecimal(f.decimal)
	options.DateOrder, errs[3] = input.ParseDateOrder(f.dateOrder)
	options.Encoding, errs[4] = input.ParseEncoding(f.encoding)
	return options, errors.Join(errs[:]...)
}

func (f *matchFlags) labels(order input.DateOrder) (labels pipeline.Labels, err error) {
	if labels.Topic = f.topic; f.topic != "" {
		if err := topic.Check(f.topic); err != nil {
			return labels, fmt.Errorf("--topic: %w", err)
		}
	}
	if f.topicField != "" {
		if labels.TopicField, err = parsePath("--topic-field", f.topicField); err != nil {
			return labels, err
		}
	}
	if f.time == "" {
		return labels, nil
	}
	for _, text := range splitPaths(f.time) {
		path, err := parsePath("--time", text)
		if err != nil {
			return labels, err
		}
		labels.TimeFields = append(labels.TimeFields, path)
	}
	if labels.Clock, err = input.NewClock(f.timeFormat, len(labels.TimeFields)); err == nil {
		labels.Clock.DateOrder = order
	}
	return labels, err
}

// splitPaths splits at the commas outside backticks.
func splitPaths(list string) []string {
	var paths []string
	start, quoted := 0, false
	for at, r := range list {
		if quoted = quoted != (r == '`'); r == ',' && !quoted {
			paths, start = append(paths, list[start:at]), at+1
		}
	}
	return append(paths, list[start:])
}

// parsePath also takes a name such as "Sale Date" or detail-type without its
// backticks: in a flag it can mean nothing else, and a shell would run them.
func parsePath(flag, text string) (event.Path, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, fmt.Errorf("%s: a field's name is missing", flag)
	}
	path, err := lang.ParsePath(text)
	// In a query, -- starts a comment.
	if (err != nil || strings.Contains(text, "--")) && !strings.Contains(text, "`") {
		path, err = lang.ParsePath("`" + strings.ReplaceAll(text, ".", "`.`") + "`")
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", flag, err)
	}
	return path, nil
}
