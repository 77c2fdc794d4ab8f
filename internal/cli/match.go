package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/cli/matches"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/spelling"
)

func newMatchCommand(env environment) *cobra.Command {
	var flags matchFlags
	m := matchRun{environment: env, flags: &flags}
	command := &cobra.Command{
		Use:   "match [--subs FILE]... [-q QUERY]... [FILE...]",
		Short: "Match events from files or standard input against subscriptions",
		Long: `Match events against subscriptions, and print each match as it is found.

Events come from the files in order, or from standard input: JSON Lines, a JSON
array, GeoJSON, CSV or TSV, gzipped or not. The exit status is 0; 1 if some input
was skipped or a function failed; 2 for a wrong call or query.`,
		Example: `  hark match -q "rent <= 1000 AND city = 'Lyon'" listings.csv
  hark match --subs searches.hark --format count sales.csv.gz
  tail -f app.log | hark match -q "level = 'error'" --topic-field service`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, paths []string) error {
			paths, m.hasMinDegree = orStandardInput(paths), command.Flags().Changed("min-degree")
			if err := m.readFlags(paths); err != nil {
				return err
			}
			return m.run(paths)
		},
	}
	flags.register(command)
	return command
}

func orStandardInput(paths []string) []string {
	if len(paths) == 0 {
		return []string{pipeline.StandardInput}
	}
	return paths
}

// A matchRun is one call of hark match, or of hark explain.
type matchRun struct {
	environment
	flags  *matchFlags
	format output.Format
	engine *engine.Engine
	// isEnding is set once a signal is ending the process, which makes calls fail.
	isEnding atomic.Bool
	config   pipeline.Config
	// hasMinDegree says that --min-degree was given.
	hasMinDegree bool
	// ids lists every subscription, if they are to be counted.
	ids []string
	// explainer is set for hark explain.
	explainer *explainer
}

// stats is the line that --stats prints.
type stats struct {
	Events        uint64  `json:"events"`
	Notifications uint64  `json:"notifications"`
	FunctionCalls uint64  `json:"function_calls"`
	LoadSeconds   float64 `json:"load_seconds"`
	MatchSeconds  float64 `json:"match_seconds"`
	HeapBytes     int64   `json:"heap_bytes"`
}

func (m *matchRun) readFlags(paths []string) (err error) {
	if err := m.flags.check(paths); err != nil {
		return err
	}
	if m.format, err = m.flags.outputFormat(m.terminal.Width() > 0); err != nil {
		return err
	}
	m.config = pipeline.Config{Sort: m.flags.sort, Workers: m.flags.threads, CountOnly: m.format == output.Count, Terminal: m.terminal}
	if m.config.Input, err = m.flags.inputOptions(); err != nil {
		return err
	}
	m.config.Labels, err = m.flags.labels(m.config.Input.DateOrder)
	return err
}

func (m *matchRun) run(paths []string) error {
	// Reading, printing and collecting garbage keep to the user's number of cores too.
	if cores := runtime.GOMAXPROCS(0); m.flags.threads < cores {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(m.flags.threads))
	}
	config, err := m.flags.engineConfig()
	if err != nil {
		return err
	}
	config.Report = m.reportTrouble
	if m.engine, err = engine.New(config); err != nil {
		return err
	}
	closeEngine := sync.OnceFunc(func() { _ = m.engine.Close() }) // All of its work has been reported by then.
	defer closeEngine()

	start := time.Now()
	if !m.prepare(paths) {
		return status(statusWrongCall)
	}
	figures := stats{LoadSeconds: time.Since(start).Seconds()}
	ctx, stop := watchSignals(func() {
		m.isEnding.Store(true)
		m.terminal.Mute()
		closeEngine()
	})
	defer stop()
	err = m.match(ctx, &figures)
	// Children may have last words, and the figures come last.
	if closeEngine(); m.isEnding.Load() {
		select {} // The exit status is the signal's.
	}
	if m.flags.stats {
		m.config, m.ids = pipeline.Config{}, nil
		figures.HeapBytes = experiment.LiveHeap()
		line, _ := json.Marshal(figures) // Finite numbers cannot fail.
		m.terminal.Say("%s", line)
	}
	return err
}

// prepare finds the files and loads the subscriptions. It reports all that is
// wrong with either, and then returns false.
func (m *matchRun) prepare(paths []string) bool {
	sources, failures := m.readSources(m.flags.queries, m.flags.subscriptionFiles)
	for _, path := range paths {
		file, err := pipeline.Find(path, m.stdin)
		if err != nil {
			m.terminal.Say("%s: %s", file.Name, err)
			failures++
		}
		m.config.Files = append(m.config.Files, file)
	}
	l := loader{env: m.environment, engine: m.engine, audit: audit.New(), keepsIDs: m.config.CountOnly, mistakes: failures, explainer: m.explainer}
	l.keepsMinDegree = m.hasMinDegree
	l.functions = functionSet{engine: m.engine, terminal: m.terminal, defaultLimit: m.flags.callLimit, unused: make(map[string]int)}
	if !l.load(sources, m.flags.threads) || !m.hasTimesFor(l.timed) {
		return false
	}
	if m.explainer != nil {
		if err := m.explainer.start(m.engine); err != nil {
			m.terminal.Say("hark: %s", err)
			return false
		}
	} else if l.count == 0 {
		m.terminal.Say("warning: there are no subscriptions, so nothing can match")
	}
	m.ids, m.config.Engine, m.config.Audit, m.config.Needs = l.ids, m.engine, l.audit, l.needs()
	m.config.Printer = output.NewPrinter(m.terminal, m.format, output.Layout{Width: m.terminal.Width(), LongestID: l.longestID, Ranks: l.ranks})
	m.nameColumns()
	return true
}

// hasTimesFor refuses a file without times to a subscription that needs them, if there is one.
func (m *matchRun) hasTimesFor(timed subscriptions.Subscription) bool {
	at := slices.IndexFunc(m.config.Files, func(file pipeline.File) bool { return !file.IsStream() })
	if timed.ID == "" || m.config.Labels.Clock != nil || at < 0 {
		return true
	}
	m.report(problemWith(timed, fmt.Sprintf("a time window, HALF LIFE or FOR needs each event's time, and %s is a file; "+
		"name the field that holds it with --time", m.config.Files[at].Name)))
	return false
}

// reportTrouble tells of a call that failed, or a limit that was reached.
func (m *matchRun) reportTrouble(err error) {
	if _, failed := errors.AsType[function.Failure](err); failed {
		m.terminal.Say("%s", err)
	} else {
		m.terminal.Say("warning: %s", err)
	}
}

// nameColumns tells the reader of tables which columns matter.
func (m *matchRun) nameColumns() {
	options, labels := &m.config.Input, m.config.Labels
	options.Fields, options.DateFields, options.TextFields = m.config.Audit.Columns()
	for _, path := range labels.TimeFields {
		options.TimeFields = append(options.TimeFields, audit.ColumnsOf(path)...)
	}
	options.Fields = append(options.Fields, options.TimeFields...)
	if labels.TopicField != nil {
		options.Fields = append(options.Fields, audit.ColumnsOf(labels.TopicField)...)
	}
}

func (m *matchRun) match(ctx context.Context, figures *stats) error {
	start := time.Now()
	result, err := pipeline.Run(ctx, m.config)
	figures.Events, figures.Notifications, figures.MatchSeconds = result.Events, result.Notifications, time.Since(start).Seconds()
	if err == nil && m.config.CountOnly {
		m.config.Printer.PrintCounts(matches.Totals(m.ids, result.Tallies))
		err = m.config.Printer.Flush()
	}
	counts := m.engine.Stats()
	if figures.FunctionCalls = counts.FunctionCalls; err == nil {
		m.warn(result)
	}
	m.reportLosses(counts)
	switch err := m.failure(err); {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return interruption(ctx)
	case result.Skipped > 0 || counts.FunctionFailures > 0:
		return status(statusIncomplete)
	}
	return nil
}

func (m *matchRun) warn(result pipeline.Result) {
	if result.Abandoned > 0 {
		m.terminal.Say("warning: the interrupt left %s unmatched, whose calls would have taken over %v more", spelling.Count(result.Abandoned, "event"), pipeline.Grace)
	}
	if result.Events+result.Abandoned == 0 {
		m.terminal.Say("warning: no event was read")
	}
	if result.Events == 0 {
		return
	}
	if result.Late > 0 {
		m.terminal.Say("warning: %s had an earlier time than an event before; --sort orders them first", spelling.Count(result.Late, "late event"))
	}
	if doubt := result.TimeDoubts.Warning(); doubt != "" {
		m.terminal.Say("warning: --time %s: %s", m.flags.time, doubt)
	}
	for _, warning := range m.config.Audit.Warnings() {
		m.terminal.Say("warning: %s", warning)
	}
}

func (m *matchRun) reportLosses(counts engine.Stats) {
	if counts.DroppedEvents > 0 {
		m.terminal.Say("warning: windows at their limit gave up %s in all", spelling.Count(counts.DroppedEvents, "waiting event"))
	}
	if counts.ForgottenKeys > 0 {
		m.terminal.Say("warning: ONCE PER at its limit forgot %s in all", spelling.Count(counts.ForgottenKeys, "key"))
	}
	for f := range m.engine.Functions() {
		if failures := f.Stats().Failures; failures > 0 {
			m.terminal.Say("hark: %s of %s failed, so matches may be missing", spelling.Count(failures, "call"), f.Name())
		}
	}
}
