package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/server"
)

func newServeCommand(env environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "serve [--listen ADDR] [--data DIR] [--nats-listen ADDR | --nats URL] [--config FILE]",
		Short: "Run the broker",
		Long: `Run the broker until SIGTERM or Ctrl-C. It needs no set-up.

Each flag is also a variable, as HARK_NATS_LISTEN is for --nats-listen, and a key of
the TOML file. A flag comes before a variable, and a variable before the file.

Without tokens it listens only on loopback. To listen elsewhere, give it a first
admin's token with --admin-token-file or HARK_ADMIN_TOKEN.`,
		Example: `  hark serve
  hark serve --listen :7070 --admin-token-file admin.token`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := loadSettings(command)
			if err != nil {
				return err
			}
			ctx, stop := untilStopped()
			defer stop()
			go server.PaceCollector(ctx)
			if err = server.Run(ctx, config); err != nil && config.LogFormat == "json" {
				config.Broker.Logger.Error("stopped", "error", err)
				return status(statusIncomplete)
			} else if err != nil {
				return env.fault(err)
			}
			config.Broker.Logger.Info("stopped")
			return nil
		},
	}
	addSettings(command, func(server.Setting) bool { return true })
	choices(command, "log-level", "debug", "info", "warn", "error")
	choices(command, "log-format", "text", "json")
	return command
}

// fault is failure for work that must not be cut short, even by a closed pipe.
func (env environment) fault(err error) error {
	if err == nil {
		return nil
	}
	env.terminal.Say("hark: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
	return status(statusIncomplete)
}

// addSettings gives a command --config, and a flag for each of the server's settings that it wants.
func addSettings(command *cobra.Command, wants func(server.Setting) bool) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.String("config", "", "read settings and functions from the TOML `FILE`")
	for _, setting := range server.Settings() {
		if help := setting.Help; wants(setting) && !setting.Secret {
			if setting.Default != "" {
				help += " (default " + setting.Default + ")"
			}
			if setting.List {
				flags.Var(new(listFlag), setting.Name, help)
			} else {
				flags.String(setting.Name, "", help)
			}
		}
	}
}

// A listFlag joins its values with commas.
type listFlag []string

func (l *listFlag) String() string { return strings.Join(*l, ",") }
func (l *listFlag) Type() string   { return "list" }

func (l *listFlag) Set(value string) error {
	*l = append(*l, value)
	return nil
}

func loadSettings(command *cobra.Command) (*server.Config, error) {
	return configure(command, givenSettings(command), os.Getenv)
}

// givenSettings has the values of the flags, by name.
func givenSettings(command *cobra.Command) map[string]string {
	given := make(map[string]string)
	for _, setting := range server.Settings() {
		if flag := command.Flags().Lookup(setting.Name); flag != nil {
			given[setting.Name] = flag.Value.String()
		}
	}
	return given
}

func configure(command *cobra.Command, given map[string]string, getenv func(string) string) (*server.Config, error) {
	config, err := server.Load(command.Flag("config").Value.String(), given, getenv)
	if err != nil {
		return nil, err
	}
	config.Version = version()
	config.LogTo(command.ErrOrStderr())
	return config, nil
}

// untilStopped returns a context that ends at the first signal to stop. A second one ends the process.
func untilStopped() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
