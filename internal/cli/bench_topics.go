package cli

import (
	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment/topics"
)

func newBenchTopicsCommand(env environment) *cobra.Command {
	config := topics.DefaultConfig()
	command := &cobra.Command{
		Use:   "topics",
		Short: "Compare the topic structures by subscribe time, lookup time and memory",
		Args:  cobra.NoArgs,
	}
	runsExperiment(env, command, checking(&config), func() (benchResult, error) { return topics.Run(config) })
	flags := command.Flags()
	flags.IntVar(&config.Topics, "topics", config.Topics, "distinct topics")
	flags.IntVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "subscriptions in an experiment")
	flags.IntVar(&config.Messages, "messages", config.Messages, "lookups in an experiment")
	flags.IntVar(&config.Rounds, "rounds", config.Rounds, "runs of which each figure is the median")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the random topics and patterns")
	return command
}
