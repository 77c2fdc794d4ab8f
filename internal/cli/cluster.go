package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/localcluster"
)

func newClusterCommand(env environment) *cobra.Command {
	options := localcluster.Options{Say: env.terminal.Say}
	command := &cobra.Command{
		Use:   "cluster [--nodes N] [--port N] [--data DIR] [-- FLAGS OF SERVE]",
		Short: "Run three NATS servers and three nodes on this machine, to try a cluster",
		Long: `Run three NATS servers and three nodes on loopback, each as a process of its own, until Ctrl-C.
Kill any of them to see the others take over: it is started again after a rest.

Without --data, all is kept in a temporary folder and removed at the end.`,
		Example: `  hark cluster
  hark status --server http://127.0.0.1:7071`,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, flags []string) (err error) {
			if len(flags) > 0 && command.ArgsLenAtDash() != 0 {
				return errors.New("flags for hark serve come after --")
			}
			options.Flags = flags
			return env.fault(runCluster(env, options))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&options.Nodes, "nodes", 3, "run `N` nodes")
	flags.IntVar(&options.Port, "port", 7071, "the first node listens on `PORT`, and the others on the next; 0 picks free ones")
	flags.StringVar(&options.Dir, "data", "", "keep the data and the logs in `DIR`")
	flags.StringVar(&options.NATSServer, "nats-server", "", "run this `PROGRAM` (default: the nats-server that is built into hark)")
	flags.DurationVar(&options.Rest, "rest", 15*time.Second, "start a process again `TIME` after it has ended")
	return command
}

func runCluster(env environment, options localcluster.Options) (err error) {
	if options.Hark, err = os.Executable(); err != nil {
		return err
	}
	if options.Dir == "" {
		if options.Dir, err = os.MkdirTemp("", "hark-cluster"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()
	}
	ctx, stop := untilStopped()
	defer stop()
	env.terminal.Say("starting in %s", options.Dir)
	cluster, err := localcluster.Start(ctx, options)
	if ctx.Err() != nil && err != nil {
		return nil // The start was cut short on request.
	} else if err != nil {
		return err
	}
	defer cluster.Stop()
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tPROCESS\tURL\tLOG") // A buffer takes all.
	for _, p := range cluster.All() {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", p.Name, p.PID(), p.URL, p.Log)
	}
	_ = table.Flush()
	if _, err := env.terminal.Write(text.Bytes()); err != nil {
		return err
	}
	env.terminal.Say("ready; try: hark status --server %s", cluster.Nodes[0].URL)
	<-ctx.Done()
	return nil
}

func newNATSCommand(env environment) *cobra.Command {
	var config string
	command := &cobra.Command{
		Use: localcluster.NATSCommand + " -c FILE", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			ctx, stop := untilStopped()
			defer stop()
			return env.fault(localcluster.RunNATS(ctx, config))
		},
	}
	command.Flags().StringVarP(&config, "config", "c", "", "the server's configuration `FILE`")
	return command
}
