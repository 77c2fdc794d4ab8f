package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/online"
)

func newExportCommand(env environment) *cobra.Command {
	var server serverFlags
	var channel string
	command := &cobra.Command{
		Use:   "export",
		Short: "Print a server's subscriptions, as hark apply reads them",
		Long: `Print an owner's subscriptions and channels as JSON Lines, which hark apply reads back.
An admin's export has the settings, terms and functions too. It holds the secrets of webhooks.`,
		Example: `  hark export > saved.jsonl
  hark export --owner alice | hark apply --owner bob -`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return server.use(env, func(ctx context.Context, from *online.Server) error { return from.Export(ctx, channel) })
		},
	}
	command.Flags().StringVar(&channel, "channel", "", "only the channel `ID` and its subscriptions")
	server.register(command)
	return command
}
