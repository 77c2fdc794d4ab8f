package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/online"
)

func newStatusCommand(env environment) *cobra.Command {
	var server serverFlags
	var format string
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a broker's nodes, its partitions and their lag",
		Long: `Show a broker's nodes, its partitions and their lag, as the node that is asked sees them.
It needs an admin's token. The exit status is 1 while a partition has no node, or NATS does not answer.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if format != "table" && format != "json" {
				return fmt.Errorf("--format is table or json, not %q", format)
			}
			return server.use(env, func(ctx context.Context, from *online.Server) error {
				healthy, err := from.Status(ctx, format == "json")
				if err == nil && !healthy {
					return status(statusIncomplete)
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&format, "format", "table", "table or json")
	choices(command, "format", "table", "json")
	server.options.AddFlags(command)
	return command
}
