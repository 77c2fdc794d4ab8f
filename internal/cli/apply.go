package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/online"
	"github.com/hark/hark/internal/lang"
)

type applyFlags struct {
	server        serverFlags
	channel       string
	dryRun, prune bool
}

func newApplyCommand(env environment) *cobra.Command {
	var f applyFlags
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Put subscriptions, terms and functions from files on a server",
		Long: `Put the statements or JSON Lines of some files on a server. All are checked first, and
after a mistake nothing is changed. Changes are stored 1,000 at a time: if the run is cut
short, those so far stay, and applying again makes the rest. A FILE of - is standard
input. The exit status is 0; 1 if the server failed; 2 for a wrong call or a mistake in the files.`,
		Example: `  hark apply --dry-run --prune alerts.hark
  hark apply --channel on-call alerts.hark`,
		DisableFlagsInUseLine: true,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name a subscription file, or - for standard input")
			}
			if err := lang.CheckID(f.channel); f.channel != "" && err != nil {
				return fmt.Errorf("--channel: %w", err)
			}
			sources, failures := env.readSources(nil, paths)
			if failures > 0 {
				return status(statusWrongCall)
			}
			return f.server.use(env, func(ctx context.Context, server *online.Server) error {
				plan, err := server.Plan(ctx, sources, f.channel, f.prune)
				if err != nil {
					return err
				}
				return f.carryOut(ctx, env, plan)
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be added, changed, kept and deleted, and change nothing")
	flags.BoolVar(&f.prune, "prune", false, "delete the subscriptions that the files do not name")
	flags.StringVar(&f.channel, "channel", "", "the `ID` of the channel for subscriptions that name none; --prune keeps to it")
	f.server.register(command)
	return command
}

func (f *applyFlags) carryOut(ctx context.Context, env environment, plan *online.Plan) error {
	if f.dryRun {
		_, err := env.terminal.Write(fmt.Appendf(plan.AppendList(nil), "dry run: %s\n", plan.Summary()))
		return err
	}
	if err := plan.Apply(ctx); err != nil {
		if failure := env.failure(err); ctx.Err() == nil {
			return failure
		}
		return ctx.Err()
	}
	_, err := fmt.Fprintln(env.terminal, plan.Summary())
	return err
}
