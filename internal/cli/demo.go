package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hark/hark/internal/demo"
	"github.com/hark/hark/internal/demo/inbox"
	"github.com/hark/hark/internal/server"
	"github.com/hark/hark/internal/spelling"
)

const mostSearches, leastListingRate, mostListingRate = 10_000_000, 0.1, 1000

// demoDefaults differ from those of hark serve.
var demoDefaults = map[string]string{"log-level": "warn", "retention-age": "1d", "retention-size": "1GiB"}

// demoVariables are the settings that the demo takes from the environment, beside the passwords of
// servers that its flags name. The others may well lead to a real broker's data, mail or sites.
var demoVariables = []string{"listen", "admin-token", "admin-token-file", "log-level", "log-format"}

func newDemoCommand(env environment) *cobra.Command {
	var options demo.Options
	command := &cobra.Command{
		Use:   "demo [--listen ADDR]",
		Short: "Run a throwaway server with a live apartment market",
		Long: `Run a server with generated searches and a steady stream of generated listings, in an
invented town. Open the address that it prints, save a search, and see what matches and why.

It takes the flags of hark serve. Without --data its data is removed at the end. Without
--smtp its e-mail goes to an inbox on the page, and never leaves this machine.`,
		DisableFlagsInUseLine: true,
		Args:                  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Searches < 0 || options.Searches > mostSearches {
				return fmt.Errorf("--searches is from 0 to %d", mostSearches)
			} else if inRange := options.Rate >= leastListingRate && options.Rate <= mostListingRate; !inRange {
				return fmt.Errorf("--rate is from %v to %v", leastListingRate, mostListingRate)
			}
			return env.runDemo(command, options)
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Searches, "searches", demo.DefaultSearches, "generate `N` saved searches")
	flags.Float64Var(&options.Rate, "rate", demo.DefaultRate, "generate `N` listings a second")
	addSettings(command, func(server.Setting) bool { return true })
	for name, value := range demoDefaults {
		help, _, _ := strings.Cut(command.Flag(name).Usage, " (default ")
		command.Flag(name).Usage = help + " (default " + value + ")"
	}
	command.Flag("data").Usage = "keep everything in `DIR`, and not in a folder that is removed at the end"
	return command
}

func (env environment) runDemo(command *cobra.Command, options demo.Options) (err error) {
	ctx, stop := untilStopped()
	defer stop()
	given := givenSettings(command)
	getenv := demoEnvironment(given)
	farewell := "Ctrl-C stops it."
	if given["data"] == "" {
		folder, failure := os.MkdirTemp("", "hark-demo-")
		if failure != nil {
			return env.fault(failure)
		}
		defer func() { err = errors.Join(err, env.fault(os.RemoveAll(folder))) }()
		given["data"], farewell = folder, "Ctrl-C stops it, and removes its data."
	}
	if given["smtp"] == "" {
		if options.Inbox, err = inbox.Open(); err != nil {
			return env.fault(err)
		}
		defer options.Inbox.Close()
		given["smtp"] = "smtp+plain://" + options.Inbox.Address()
		given["mail-from"] = cmp.Or(given["mail-from"], "Harkford flats <alerts@harkford.example>")
	}
	config, err := configure(command, given, getenv)
	if err != nil {
		return err
	}
	options.Announce = func(page, consolePage string) {
		fmt.Fprintf(env.terminal, "Open %s\n\n  Its listings (%v a second) and its %s are generated.\n  The console is at %s\n  %s\n",
			page, options.Rate, spelling.Count(options.Searches, "subscription"), consolePage, farewell)
	}
	market, err := demo.New(options)
	if err != nil {
		return env.fault(err)
	}
	go server.PaceCollector(ctx)
	return env.fault(server.RunWith(ctx, config, market))
}

// demoEnvironment stands in for os.Getenv.
func demoEnvironment(given map[string]string) func(string) string {
	values := make(map[string]string)
	for _, setting := range server.Settings() {
		value := demoDefaults[setting.Name]
		if slices.Contains(demoVariables, setting.Name) || setting.Secret && given[strings.TrimSuffix(setting.Name, "-password")] != "" {
			value = cmp.Or(os.Getenv(setting.Variable()), value)
		}
		values[setting.Variable()] = value
	}
	return func(name string) string { return values[name] }
}
