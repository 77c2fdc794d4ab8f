package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment"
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
	command.AddCommand(newBenchTopicsCommand(env))
	command.AddCommand(newBenchTopKCommand(env))
	command.AddCommand(newSharedCommand(env))
	command.AddCommand(newBenchCodingCommand(env))
	command.AddCommand(newBenchSitesCommand(env))
	return command
}

type benchResult interface{ WriteTable(io.Writer) error }

// runsExperiment makes a command run an experiment, and print its result as --format says.
func runsExperiment(env environment, command *cobra.Command, run func() (benchResult, error)) {
	format := command.Flags().String("format", "table", "table or json")
	choices(command, "format", "table", "json")
	command.RunE = func(*cobra.Command, []string) error {
		if *format != "table" && *format != "json" {
			return fmt.Errorf("--format is table or json, not %q", *format)
		}
		result, err := run()
		if err != nil {
			return err
		}
		if *format == "json" {
			return env.failure(json.NewEncoder(env.console).Encode(result))
		}
		return env.failure(result.WriteTable(env.console))
	}
}

func newBenchTopicsCommand(env environment) *cobra.Command {
	config := experiment.DefaultConfig()
	command := &cobra.Command{
		Use:   "topics",
		Short: "Compare the topic structures by subscribe time, lookup time and memory",
		Args:  cobra.NoArgs,
	}
	runsExperiment(env, command, func() (benchResult, error) { return experiment.Topics(config) })
	flags := command.Flags()
	flags.IntVar(&config.Topics, "topics", config.Topics, "distinct topics")
	flags.IntVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "subscriptions in an experiment")
	flags.IntVar(&config.Messages, "messages", config.Messages, "lookups in an experiment")
	flags.IntVar(&config.Rounds, "rounds", config.Rounds, "runs of which each figure is the median")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the random topics and patterns")
	return command
}
