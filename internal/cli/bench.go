package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

func newBenchCommand(env environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "bench NAME",
		Short: "Repeat a published experiment on this machine",
		// Without this, cobra answers an unknown name with help and success.
		RunE: func(command *cobra.Command, names []string) error {
			var known []string
			for _, experiment := range command.Commands() {
				known = append(known, experiment.Name())
			}
			if len(names) == 0 {
				return fmt.Errorf("name an experiment: %s", strings.Join(known, ", "))
			}
			return fmt.Errorf("there is no experiment %q; there are: %s", names[0], strings.Join(known, ", "))
		},
	}
	command.AddCommand(newBenchTopicsCommand(env), newBenchTopKCommand(env), newBenchSharedCommand(env), newBenchCodingCommand(env), newBenchSitesCommand(env))
	return command
}

type benchResult interface{ WriteTable(io.Writer) error }

// checking checks a configuration once the flags have filled it in. Its method alone would hold a copy.
func checking(config interface{ Check() error }) func() error { return config.Check }

// runsExperiment makes a command run an experiment, and print its result as --format says.
// An error of check is a wrong call, and one of run a failure.
func runsExperiment(env environment, command *cobra.Command, check func() error, run func() (benchResult, error)) {
	format := command.Flags().String("format", "table", "table or json")
	choices(command, "format", "table", "json")
	command.RunE = func(*cobra.Command, []string) error {
		if *format != "table" && *format != "json" {
			return fmt.Errorf("--format is table or json, not %q", *format)
		}
		if err := check(); err != nil {
			return err
		}
		result, err := run()
		if err != nil {
			return env.failure(err)
		}
		if *format == "json" {
			return env.failure(json.NewEncoder(env.terminal).Encode(result))
		}
		return env.failure(result.WriteTable(env.terminal))
	}
}
