package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment/coding"
)

func newBenchCodingCommand(env environment) *cobra.Command {
	config := coding.DefaultConfig()
	command := &cobra.Command{
		Use:   "coding",
		Short: "Compare coded and plain links, gossip and relays by latency, overhead and rounds",
		Long: "Run the link, the gossip and the coder that join sites over simulated networks.\n" +
			"The figures depend on the seed and not on the machine. It fails if a packet decodes wrongly.",
		Example: "  hark bench coding --experiments link --losses 2,15\n" +
			"  hark bench coding --experiments gossip --nodes 128 --losses 0",
		Args: cobra.NoArgs,
	}
	runsExperiment(env, command, checking(&config), func() (benchResult, error) {
		return coding.Run(config, func(name string) { env.terminal.Say("measuring %s", name) })
	})
	flags := command.Flags()
	flags.StringSliceVar(&config.Experiments, "experiments", config.Experiments, "experiments to run")
	flags.Float64SliceVar(&config.Losses, "losses", config.Losses, "`percentages` of packets lost")
	flags.Lookup("losses").DefValue = strings.ReplaceAll(fmt.Sprint(config.Losses), " ", ",") // without six decimals
	flags.IntVar(&config.Packets, "packets", config.Packets, "packets in a generation")
	flags.IntVar(&config.Size, "size", config.Size, "bytes in a packet or event")
	flags.IntVar(&config.Nodes, "nodes", config.Nodes, "nodes that gossip")
	flags.IntVar(&config.Runs, "runs", config.Runs, "runs of which each gossip figure is the mean; cheaper trials run a multiple")
	flags.IntVar(&config.Seconds, "seconds", config.Seconds, "simulated seconds for which a link is measured")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the packets, losses and choices")
	choices(command, "experiments", coding.Experiments()...)
	return command
}
