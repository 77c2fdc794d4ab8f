package cli

import (
	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/experiment/sites"
)

func newBenchSitesCommand(env environment) *cobra.Command {
	config := sites.DefaultConfig()
	command := &cobra.Command{
		Use:   "sites",
		Short: "Compare ways to rank across sites by their messages an event",
		Long: "Simulate subscriptions to the k nearest of the last n points on the peers of a CAN overlay, with\n" +
			"the paper's PA and RAPF, with each site's own threshold, and with everything sent to one place.\n" +
			"The figures depend on the seed and not on the machine. It fails if an exact scheme errs.",
		Example: "  hark bench sites --peers 10 --subscriptions 1,20\n" +
			"  hark bench sites --peers 256 --subscriptions 400 --data clustered",
		Args: cobra.NoArgs,
	}
	runsExperiment(env, command, checking(&config), func() (benchResult, error) {
		return sites.Run(config, func(peers, subscriptions int) {
			env.terminal.Say("measuring with subscriptions: %d, peers: %d", subscriptions, peers)
		})
	})
	flags := command.Flags()
	flags.IntSliceVar(&config.Peers, "peers", config.Peers, "numbers of peers")
	flags.IntSliceVar(&config.Subscriptions, "subscriptions", config.Subscriptions, "numbers of subscriptions")
	flags.StringVar(&config.Data, "data", config.Data, "uniform or clustered points")
	flags.IntVar(&config.K, "k", config.K, "members of each subscription")
	flags.IntVar(&config.Window, "window", config.Window, "events in the window")
	flags.IntVar(&config.Windows, "windows", config.Windows, "windows to count, after one in which thresholds settle")
	flags.IntVar(&config.Resolution, "resolution", config.Resolution, "cells along each axis of the grid")
	flags.Uint64Var(&config.Seed, "seed", config.Seed, "seed of the points and their peers")
	choices(command, "data", sites.Distributions()...)
	return command
}
