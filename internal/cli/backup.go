package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/atomicfile"
	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/server"
)

func isStorage(setting server.Setting) bool { return setting.Storage }

func newBackupCommand(env environment) *cobra.Command {
	var remote client.Options
	command := &cobra.Command{
		Use:   "backup [--server URL | --data DIR | --config FILE] FILE",
		Short: "Copy all that a broker keeps to a file",
		Long: `Copy all that a broker keeps to a file: events, subscriptions, feeds, windows and tokens.
A running server is asked through its API, with an admin's token, and goes on working.
With --data or --config, a stopped server's folder is read instead.

FILE appears only once it is whole, and may replace only a backup. A FILE of - is standard output.`,
		Example: `  hark backup monday.backup
  hark backup --data /var/lib/hark/data monday.backup`,
		DisableFlagsInUseLine: true,
		Args:                  oneArgument("the file to write, as in hark backup monday.backup"),
		RunE: func(command *cobra.Command, paths []string) error {
			copyTo, err := backupSource(command, remote)
			if err != nil {
				return err
			}
			if paths[0] != "-" && holdsOtherData(paths[0]) {
				return fmt.Errorf("%s is not a backup, so it is not replaced; remove it, or name another file", paths[0])
			}
			ctx, stop := untilStopped()
			defer stop()
			switch {
			case paths[0] != "-":
				err = atomicfile.Write(paths[0], func(w io.Writer) error { return copyTo(ctx, w) })
			case env.terminal.Width() > 0:
				return errors.New("a backup is not text; name a file, or use a pipe")
			default:
				err = copyTo(ctx, command.OutOrStdout())
			}
			return env.fault(err)
		},
	}
	remote.AddFlags(command)
	addSettings(command, isStorage)
	command.MarkFlagsMutuallyExclusive("server", "data")
	command.MarkFlagsMutuallyExclusive("server", "config")
	return command
}

func holdsOtherData(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer func() { _ = file.Close() }()
	return !broker.StartsAsBackup(file)
}

func backupSource(command *cobra.Command, remote client.Options) (func(context.Context, io.Writer) error, error) {
	if flags := command.Flags(); flags.Changed("data") || flags.Changed("config") || flags.Changed("nats") {
		config, err := loadSettings(command)
		return func(ctx context.Context, to io.Writer) error { return server.Backup(ctx, config, to) }, err
	}
	api, err := client.New(remote)
	return func(ctx context.Context, to io.Writer) error {
		response, err := api.Do(ctx, client.Request{Method: http.MethodGet, Path: "/v1/backup"})
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		// A server that fails midway has already answered 200.
		if err := broker.CheckBackup(io.TeeReader(response.Body, to)); err != nil {
			return fmt.Errorf("the backup did not come whole: %w", err)
		}
		return nil
	}, err
}

// bearsOnRestore takes in the limits of windows, as a restore into other partitions replays the end of the log.
func bearsOnRestore(setting server.Setting) bool {
	return setting.Storage || slices.Contains([]string{"partitions", "call-partitions", "max-window-events", "max-window-size", "max-repeat-keys"}, setting.Name)
}

func newRestoreCommand(env environment) *cobra.Command {
	var startOver bool
	command := &cobra.Command{
		Use:   "restore [--data DIR | --config FILE] [--nats URL] [--partitions N] [--call-partitions N] FILE",
		Short: "Fill an empty folder, or a NATS cluster, from a backup",
		Long: `Fill an empty folder, or with --nats a cluster, from a backup, for hark serve. Notifications keep
their ids, and a cursor from after the backup is told of a gap. A FILE of - is standard input.

The broker keeps its numbers of partitions, unless --partitions or --call-partitions name others.`,
		Example: `  hark restore --data hark-data monday.backup
  hark restore --nats nats://nats-1:4222 --partitions 6 monday.backup`,
		DisableFlagsInUseLine: true,
		Args:                  oneArgument("the backup to read, as in hark restore monday.backup"),
		RunE: func(command *cobra.Command, paths []string) error {
			config, err := loadSettings(command)
			if err != nil {
				return err
			}
			from := env.stdin
			if paths[0] != "-" {
				if from, err = os.Open(paths[0]); err != nil {
					return err
				}
				defer func() { _ = from.Close() }()
			}
			if startOver {
				if err := broker.ClearUnfinishedRestore(context.Background(), config.Broker); err != nil {
					return env.fault(err)
				}
			}
			// A signal ends the process, and leaves something that no server takes for whole.
			if err := broker.Restore(context.Background(), config.Broker, from); err != nil {
				return env.fault(err)
			}
			if storage := config.Broker.Storage; storage.URL != "" {
				env.terminal.Say("restored into NATS, with the prefix %s", storage.Prefix)
			} else {
				env.terminal.Say("restored into %s", storage.Dir)
			}
			return nil
		},
	}
	addSettings(command, bearsOnRestore)
	command.Flags().Lookup("partitions").Usage = "spread the channels over `N` partitions (default: as in the backup)"
	command.Flags().Lookup("call-partitions").Usage = "and those that call functions over `N` more (default: as in the backup)"
	command.Flags().BoolVar(&startOver, "start-over", false, "with nats, first remove what a restore that did not finish has left there")
	return command
}
