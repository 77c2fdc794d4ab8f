package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/pipeline"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/experiment/topk"
	"github.com/hark/hark/internal/input"
)

type benchTopK struct {
	environment
	config                topk.Config
	file                  string
	distributions, fields []string
}

func newBenchTopKCommand(env environment) *cobra.Command {
	b := benchTopK{environment: env, config: topk.DefaultConfig()}
	command := &cobra.Command{
		Use:   "topk",
		Short: "Compare the sliding-window rankers by time, memory and deliveries",
		Long: "Compare the sliding-window rankers on subscriptions to the k nearest of the last n points.\n" +
			"The defaults are the paper's, and take some minutes. It fails if exact rankers disagree.",
		Example: "  hark bench topk --events 100000 --data uniform --rankers sa,pa,auto\n" +
			"  hark bench topk --file air.csv.gz --fields PM2.5,NO2,O3,TEMP",
		Args: cobra.NoArgs,
	}
	check := func() error {
		if b.file != "" && !command.Flags().Changed("data") {
			b.distributions = nil
		}
		return b.check()
	}
	runsExperiment(env, command, check, func() (benchResult, error) { return b.run() })
	flags, config := command.Flags(), &b.config
	flags.StringSliceVar(&b.distributions, "data", topk.Distributions(), "made-up streams; with --file, only those that are named")
	flags.StringVar(&b.file, "file", "", "take points from this `file`, or - for standard input")
	flags.StringSliceVar(&b.fields, "fields", nil, "the file's top-level numeric fields, each of which is scaled to run from 0 to 1")
	flags.StringSliceVar(&config.Rankers, "rankers", config.Rankers, "rankers to measure")
	flags.StringVar(&config.Grid, "grid", config.Grid, "on, off or both, for the rankers that can use the grid")
	flags.IntVar(&config.Events, "events", config.Events, "events in a stream, and the most to read from a file")
	flags.IntVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "subscriptions")
	flags.IntVar(&config.K, "k", config.K, "members of each subscription")
	flags.IntVar(&config.Window, "window", config.Window, "events in the window")
	flags.IntVar(&config.Dimensions, "dimensions", config.Dimensions, "dimensions of the made-up streams")
	flags.IntVar(&config.Options.Resolution, "resolution", config.Options.Resolution, "cells along each axis of the grid")
	flags.Float64Var(&config.Options.Buffer, "buffer", config.Options.Buffer, "share of the window in the recent buffer")
	flags.Float64Var(&config.Options.Gamma, "gamma", config.Options.Gamma, "share by which a relaxed skyband grows before it is pruned")
	flags.Float64Var(&config.Options.Sigma, "sigma", config.Options.Sigma, "chance of being needed below which a queue lets an event go")
	flags.IntVar(&config.Rounds, "rounds", config.Rounds, "runs of which each time is the median")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the random points")
	choices(command, "data", topk.Distributions()...)
	choices(command, "rankers", topk.Rankers()...)
	choices(command, "grid", "on", "off", "both")
	return command
}

func (b *benchTopK) check() error {
	switch {
	case (b.file == "") != (len(b.fields) == 0):
		return errors.New("--file and --fields go together")
	case b.file == "" && len(b.distributions) == 0:
		return errors.New("name a stream with --data or --file")
	}
	if err := experiment.CheckChoices("data", b.distributions, topk.Distributions()); err != nil {
		return err
	}
	return b.config.Check()
}

func (b *benchTopK) run() (result topk.Result, err error) {
	// The file is read first, so that a mistake in it is known before the wait.
	var fromFile *topk.Data
	if b.file != "" {
		if fromFile, err = b.readFile(); err != nil {
			return result, fmt.Errorf("%s: %w", b.file, terminal.Cause(err))
		}
	}
	result.Config = b.config
	measure := func(name string, data *topk.Data) error {
		b.terminal.Say("measuring on %s", name)
		measured, err := topk.Run(b.config, data)
		result.Experiments = append(result.Experiments, measured)
		return err
	}
	for _, name := range b.distributions {
		if err := measure(name+" data", topk.Generate(name, b.config)); err != nil {
			return result, err
		}
	}
	if fromFile != nil {
		err = measure(b.file, fromFile)
	}
	return result, err
}

func (b *benchTopK) readFile() (*topk.Data, error) {
	source, name := b.stdin, "stdin"
	if b.file != pipeline.StandardInput {
		var err error
		if source, err = os.Open(b.file); err != nil {
			return nil, err
		}
		defer func() { _ = source.Close() }() // Nothing was written to it.
		name, _, _ = strings.Cut(strings.TrimLeft(filepath.Base(b.file), "."), ".")
	}
	warn := func(line int, message string) { b.terminal.Say("%s:%d: %s", b.file, line, message) }
	reader := input.NewReader(source, input.Options{Fields: b.fields, Complete: true, Warn: warn})
	next := func() ([]byte, error) {
		record, err := reader.Next()
		if bad, ok := errors.AsType[*input.LineError](err); ok {
			warn(bad.Line, bad.Cause)
			return nil, nil
		}
		return record.Data, err
	}
	return topk.Read(string(terminal.AppendPrintable(nil, []byte(name))), next, b.fields, b.config)
}
