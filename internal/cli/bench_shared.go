package cli

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment/shared"
)

func newSharedCommand(env environment) *cobra.Command {
	config := shared.DefaultConfig()
	var format string
	command := &cobra.Command{
		Use:   "shared",
		Short: "Compare the planners of costly calls by cost an event, beside a lower bound",
		Long: "Compare the planners of costly calls by cost an event, beside a lower bound.\n\n" +
			"Calls are simulated, and their costs counted. At the default sizes, each experiment takes some minutes.",
		Example: "  hark bench shared --experiments costs\n" +
			"  hark bench shared --subscriptions 1000 --predicates 500 --learn 200 --events 20",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if format != "table" && format != "json" {
				return fmt.Errorf("--format is table or json, not %q", format)
			}
			result, err := shared.Run(config, func(shape shared.Shape) {
				fmt.Fprintf(command.ErrOrStderr(), "%s: %d subscriptions of up to %d predicates, out of %d\n",
					shape.Name(), shape.Subscriptions, shape.Longest, shape.Predicates)
			})
			if err != nil {
				return err
			}
			if format == "json" {
				return env.failure(json.NewEncoder(env.console).Encode(result))
			}
			return env.failure(result.WriteTable(env.console))
		},
	}
	flags := command.Flags()
	flags.StringVar(&format, "format", "table", "table or json")
	flags.StringSliceVar(&config.Experiments, "experiments", config.Experiments, "which experiments to run")
	flags.IntVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "subscriptions; their sweep goes from a tenth to four times this")
	flags.IntVar(&config.Predicates, "predicates", config.Predicates, "distinct predicates; their sweep goes from a tenth to four times this")
	flags.IntVar(&config.Learn, "learn", config.Learn, "events from which the default planner learns before it is measured")
	flags.IntVar(&config.Events, "events", config.Events, "events that are measured")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the random subscriptions and events")
	choices(command, "format", "table", "json")
	choices(command, "experiments", shared.Experiments()...)
	return command
}
