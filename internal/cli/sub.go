package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/cli/online"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/lang"
)

type subFlags struct {
	server              serverFlags
	query, from, format string
	limit               uint64
	toEnd, calls        bool
}

func newSubCommand(env environment) *cobra.Command {
	var f subFlags
	command := &cobra.Command{
		Use:   "sub (CHANNEL | -q QUERY)",
		Short: "Print a channel's notifications, or a query's matches, as they come",
		Long: `Follow a channel's feed. After a broken connection or a restart it goes on exactly
where it was. With -q, watch a query that is stored nowhere, from now on.

The exit status is 0; 1 if the server failed, or notifications may have been missed;
2 for a wrong call or query; 130 after Ctrl-C.`,
		Example: `  hark sub cheap
  hark sub cheap --to-end > so-far.jsonl
  hark sub -q "FROM listings WHERE rent <= 1000"`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, channels []string) error {
			if err := f.check(command, channels); err != nil {
				return err
			}
			return f.server.use(env, func(ctx context.Context, server *online.Server) error { return f.follow(ctx, server, channels) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.from, "from", "oldest", "start at the `PLACE` oldest or now, or after a cursor or a notification's id")
	flags.BoolVar(&f.toEnd, "to-end", false, "stop on reaching the end of the feed")
	flags.Uint64VarP(&f.limit, "limit", "n", 0, "stop after `N` notifications")
	flags.StringVarP(&f.query, "query", "q", "", "watch a `QUERY` in place of a channel")
	flags.BoolVar(&f.calls, "calls", false, "let that query call functions")
	flags.StringVar(&f.format, "format", "", "the output's `FORMAT`: json or table (default: table on a terminal, else json)")
	choices(command, "from", "oldest", "now")
	choices(command, "format", string(output.JSON), string(output.Table))
	f.server.register(command)
	return command
}

func (f *subFlags) check(command *cobra.Command, channels []string) error {
	switch given := command.Flags().Changed; {
	case len(channels) > 1 || (len(channels) == 1) == (f.query != ""):
		return errors.New("name one channel, or give a query with -q")
	case f.query != "" && (given("from") || f.toEnd):
		return errors.New("--from and --to-end are for a channel; -q sees only what comes from now on")
	case f.query == "" && f.calls:
		return errors.New("--calls is for -q")
	case given("limit") && f.limit == 0:
		return errors.New("--limit is at least 1")
	}
	for _, channel := range channels {
		if err := lang.CheckID(channel); err != nil {
			return fmt.Errorf("the channel: %w; a query goes after -q", err)
		}
	}
	if f.format == "" {
		return nil
	}
	return checkChoice("--format", f.format, []string{string(output.JSON), string(output.Table)})
}

func (f *subFlags) follow(ctx context.Context, server *online.Server, channels []string) error {
	format, err := (&matchFlags{format: f.format}).outputFormat(server.Terminal.Width() > 0)
	if err != nil {
		return err
	}
	follower := online.Follower{Server: server, Format: format, Limit: f.limit, Cursor: f.from}
	switch f.from {
	case "oldest":
		follower.Cursor = ""
	case "now":
		follower.Cursor = online.Now
	}
	if start := follower.Cursor; f.query != "" {
		err = follower.Watch(ctx, f.query, f.calls)
	} else if err = follower.Follow(ctx, channels[0], f.toEnd); follower.Cursor != start && !isClosedPipe(err) {
		server.Terminal.Say("hark: go on with --from %s", follower.Cursor)
	}
	if err == nil && follower.Missed {
		return status(statusIncomplete)
	}
	return err
}
