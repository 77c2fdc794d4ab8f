package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment/shared"
)

func newBenchSharedCommand(env environment) *cobra.Command {
	config := shared.DefaultConfig()
	command := &cobra.Command{
		Use:   "shared",
		Short: "Compare the planners of costly calls by cost an event, beside a lower bound",
		Long: "Compare the planners of costly calls by cost an event, beside a lower bound.\n\n" +
			"Calls are simulated, and their costs counted. At the default sizes, each experiment takes some minutes.",
		Example: "  hark bench shared --experiments costs\n" +
			"  hark bench shared --subscriptions 1000 --predicates 500 --learn 200 --events 20",
		Args: cobra.NoArgs,
	}
	runsExperiment(env, command, checking(&config), func() (benchResult, error) {
		return shared.Run(config, func(shape shared.Shape) {
			fmt.Fprintf(command.ErrOrStderr(), "%s: %d subscriptions of up to %d predicates, out of %d\n",
				shape.Name(), shape.Subscriptions, shape.Longest, shape.Predicates)
		})
	})
	flags := command.Flags()
	flags.StringSliceVar(&config.Experiments, "experiments", config.Experiments, "which experiments to run")
	flags.IntVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "subscriptions; their sweep goes from a tenth to four times this")
	flags.IntVar(&config.Predicates, "predicates", config.Predicates, "distinct predicates; their sweep goes from a tenth to four times this")
	flags.IntVar(&config.Learn, "learn", config.Learn, "events from which the default planner learns before it is measured")
	flags.IntVar(&config.Events, "events", config.Events, "events that are measured")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the random subscriptions and events")
	choices(command, "experiments", shared.Experiments()...)
	return command
}
